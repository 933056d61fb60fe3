/* Groups captures by time. A job's ranks are often captured by several commands, one for each host
 * or rank, and then again later. A sweep is a series of captures that holds no PE twice.
 *
 * If PEs 0, 1, 2, 0, 1 are captured in that order, the second sweep starts at the second PE 0. But
 * if a long pause came before PE 2, it starts there. */
#pragma once

#include "analyze/db/database.h"

/* Sets `processes.sweep`, which rises by job and then by time. */
void find_sweeps(struct db *db);
