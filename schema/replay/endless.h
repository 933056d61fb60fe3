/* Tells a loop that can never end from one that is only long. */
#pragma once

#include "schema/replay/sandbox.h"

/* Whether the started wave is in a loop whose registers repeat, and that changes no memory and has
 * no poll, LDS access, clock or barrier in it. False too if that takes long, or needs much memory
 * to be read. */
bool loops_for_ever(struct sandbox *sandbox);
