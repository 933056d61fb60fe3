/* Tells a loop that can never end from one that is only long. */
#pragma once

#include "schema/replay/sandbox.h"

/* Whether the started wave comes back to the same PC, registers and memory without polling, reading
 * the clock or meeting a barrier. False too if that takes long, or needs much memory to be read. */
bool loops_for_ever(struct sandbox *sandbox);
