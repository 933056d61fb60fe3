/* The commands that look at the raw state of snapshots. */
#pragma once

#include "analyze/commands/command.h"

extern const struct command wave_command, memory_command, compare_command, extract_command;
