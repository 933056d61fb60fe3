/* What a dump lacks and why, for its `problems` facts and for the user. */
#pragma once

#include "capture/snapshot/snapshot.h"

struct problems {
	struct facts *facts;
	struct snapshot_summary *summary;
};

/* Each takes ERROR, and accepts NULL. A failure makes the exit status 1. */
void problem_fail(const struct problems *problems, const char *part, struct error *error);
void problem_advise(const struct problems *problems, const char *part, struct error *error);
/* For the user alone. */
void summary_fail(struct snapshot_summary *summary, const char *failure);
void summary_advise(struct snapshot_summary *summary, const char *advice);
