/* Keeps the earlier look from repeating the later one's host stacks. */
#pragma once

#include "schema/dump/facts.h"

/* Removes the frames of each thread that has just the same ones in LATER. */
void drop_repeated_frames(struct facts *earlier, const struct facts *later);
