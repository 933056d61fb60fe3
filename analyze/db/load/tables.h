/* Takes a job from its inputs to its findings, so that one bad file costs only itself. */
#pragma once

#include "analyze/db/load/loader.h"
#include "analyze/db/load/options.h"

/* Runs LOADER, then a site's rules, the hints and checks, and the options' own queries. If those
 * queries fail, the files that make them fail alone become failures of INPUTS, which must be the
 * loader's, and the rest are loaded again. */
MUST_CHECK struct error *tables_fill(struct loader *loader, struct inputs *inputs,
				     const struct job_options *options);
