/* A process's mappings, classed by what may be read and what may be kept. */
#pragma once

#include <sys/types.h>

#include "schema/base/error.h"
#include "schema/base/memory.h"

enum { PAGE_BYTES = 4096 };

enum mapping_kind {
	/* A reservation, whose zeros would pass for data, or a device, where a read has effects. */
	MAPPING_OFF_LIMITS,
	MAPPING_PRIVATE, /* may hold the host's stacks, heap or variables */
	MAPPING_SHARED,	 /* a shared file or segment */
	MAPPING_GPU,	 /* the GPU runtime's, on the device or pinned on the host */
};

struct mapping {
	struct address_range range;
	enum mapping_kind kind;
	uint32_t flags; /* PF_R, PF_W and PF_X */
	bool is_anonymous;
	const char *path;
};

struct mappings {
	VEC(struct mapping) list; /* in rising order */
	char *text;
};

/* Takes TEXT, from /proc/PID/maps or smaps. Only smaps shows which host memory is pinned, and
 * which devices lie outside /dev, but reading it takes time in proportion to the process's size. */
struct mappings mappings_parse(char *text);
/* False, with errno set, if the file cannot be read. */
bool mappings_read(pid_t pid, const char *file, struct mappings *mappings);
/* Takes what an earlier smaps showed of the mappings that have not changed since. */
void mappings_inherit(struct mappings *mappings, const struct mappings *earlier);
void mappings_deinit(struct mappings *mappings);

/* The first mapping that ends after ADDRESS, or NULL. */
const struct mapping *mappings_from(const struct mappings *mappings, uint64_t address);
/* NULL if ADDRESS is not mapped. */
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
enum mapping_kind mappings_kind_at(const struct mappings *mappings, uint64_t address);
bool mappings_use_gpu(const struct mappings *mappings);

static inline uint64_t range_end(struct address_range range)
{
	return range.size > UINT64_MAX - range.start ? UINT64_MAX : range.start + range.size;
}

/* Its size is 0 if they do not meet. */
static inline struct address_range range_overlap(struct address_range a, struct address_range b)
{
	uint64_t start = a.start > b.start ? a.start : b.start;
	uint64_t end = range_end(a) < range_end(b) ? range_end(a) : range_end(b);

	return (struct address_range){ start, end > start ? end - start : 0 };
}
