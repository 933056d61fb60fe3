/* Symbolizes a dump's host frames again, with debug files that the capture lacked. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/modules.h"

/* Copies FACTS to RENAMED. If SEARCH offers anything, a frame changes where a file with its
 * module's build id gives it a name or a line that it lacks. */
void host_rename_frames(struct cursor facts, const struct file_search *search,
			struct facts *renamed);
