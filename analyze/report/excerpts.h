/* The source lines around a culprit's frame.
 *
 * Dumps hold no checksum of the source, so a file is taken to match on other evidence: its line
 * names the function that the frame calls or, where there is none to name, the frame's own function
 * appears above that line. A file that is not in --source-dir must also be older than the job, and
 * one whose line does not name the call must lie at its recorded path. */
#pragma once

#include "analyze/input/sources.h"
#include "analyze/report/document.h"

/* Gives each group of waves or threads a `source`, from the first of its `_sites` that matches. A
 * site has a `file`, `line`, `function` and `callee`, and the `host` and `start_time_ms` of its
 * process. A compiled one has the `program`, which must be newer than its source. Python's has the
 * `call` that it made, since its callee may be a decorator. SEARCHES_UNASKED also looks under the
 * current folder, and at the recorded path. */
void add_excerpts(struct node *document, struct sources *offered, bool searches_unasked);
