/* What `memory --list` shows: a snapshot's names for memory, and the ranges that its dump holds. */
#pragma once

#include "analyze/commands/inspect/choice.h"

void print_memory_list(struct job *job, const struct chosen_snapshot *snapshot);
