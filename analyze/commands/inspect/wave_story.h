/* Prints what the tables say of a wave. */
#pragma once

#include "analyze/db/load/job.h"

/* Its PE and coordinates, its state, and why it stopped. */
void print_wave_heading(struct job *job, int64_t wave_id);
void print_backtrace(struct db *db, int64_t wave_id);
void print_waits(struct db *db, int64_t wave_id);
