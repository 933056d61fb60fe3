/* The commands that look at the raw state of snapshots. */
#pragma once

#include "analyze/commands/command.h"

extern const struct command wave_command, memory_command, compare_command, extract_command;

/* Options that mean the same in each. A command numbers its others from OPTION_FIRST_OWN. */
enum {
	OPTION_PE = OPTION_FIRST_FREE,
	OPTION_SNAPSHOT,
	OPTION_SHAPE,
	OPTION_FORCE,
	OPTION_FIRST_OWN,
};
