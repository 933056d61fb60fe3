/* SQL functions that read registers, LDS, scratch and memory from the dumps. */
#pragma once

#include "analyze/db/load/job.h"

void add_raw_state(struct job *job);
