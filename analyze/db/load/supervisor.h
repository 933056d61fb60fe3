/* Inputs come from strangers. A small file can make the loader, libdw or SQLite crash, or take any
 * amount of memory or time. So the command goes on in a child process, which its parent kills at a
 * limit. If the child fails, each input is tried in a child of its own, and the command starts
 * again without those that fail alone. */
#pragma once

#include "analyze/db/load/options.h"
#include "analyze/input/inputs.h"

/* Like fork(), this may return several times. Each child returns NULL, with INPUTS cut down to
 * those that it is to load, and must write nothing before supervisor_end(). The parent returns
 * only if every attempt failed, and otherwise exits as the last child does. No other thread may
 * be running. */
MUST_CHECK struct error *supervisor_begin(struct inputs *inputs, struct job_options *options);

/* Takes WARNING, and prints it if this attempt succeeds. */
void supervisor_warn(struct error *warning);

/* Ends the attempt: from here on the child may write, and is never started again. Only the limit of
 * memory stays, and for the user's own queries not even that. It does not return in the trial of
 * one input, nor with an ERROR, which is one that an input may have caused. */
void supervisor_end(struct error *error);
