/* How to show a row of `arguments`. */
#pragma once

/* Whether the value holds the bits of a float (4) or of a double (8); otherwise 0. */
unsigned argument_float_size(const char *kind, const char *type);
