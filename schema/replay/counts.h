/* Finds whether a polling loop has a second way out, on something that it computes itself. */
#pragma once

#include "schema/replay/exits.h"

/* True for work that polls an abort word, and for a wait that gives up after so many turns: a
 * snapshot cannot tell those apart. A count that leads straight to a trap is only the latter. */
bool loop_ends_on_a_count(const struct loop *loop);
