/* Which of a job's dumps go into a bundle, and what to tell its sender and its reader. */
#pragma once

#include "analyze/db/load/job.h"

struct bundle_contents {
	VEC(const struct input *) dumps; /* the most telling first */
	VEC(int64_t) snapshot_ids;	 /* one for each */
	size_t telling_count;		 /* how many of the first are telling */
	size_t kept_count;
	bool quotes_source;
	bool used_local_files;	/* names came from binaries that its reader will lack */
	bool has_database;	/* a saved database makes up for those, or for missing dumps */
	struct spooled archive; /* the .tar.zst */
};

/* Keeps every dump if all fit in SIZE_LIMIT bytes. Otherwise it keeps the telling ones that fit,
 * and always the first. A limit of 0 keeps none. */
MUST_CHECK struct error *bundle_contents_pack(struct job *job, uint64_t size_limit,
					      struct bundle_contents *contents);
/* Says what is in the bundle, and what that reveals. */
void bundle_contents_describe(struct job *job, const struct bundle_contents *contents, FILE *out);
void bundle_contents_deinit(struct bundle_contents *contents);
