/* SQLite 3.26 may be built without its JSON functions. */
#pragma once

#include <stdio.h>

/* With its quotes. Bytes that are not printable UTF-8 read back as \xNN. */
void json_print_string(FILE *out, const char *text);
