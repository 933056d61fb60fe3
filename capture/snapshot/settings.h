/* What goes into a dump. Every command that captures takes these options. */
#pragma once

#include "schema/dump/frame_cache.h"
#include "schema/options/options.h"

enum memory_level { MEMORY_MINIMAL, MEMORY_STACKS, MEMORY_HEAP, MEMORY_ALL };

/* One --include: SIZE bytes from an address, or from a symbol. */
struct inclusion {
	char *symbol; /* NULL for an address */
	uint64_t address;
	uint64_t size; /* 0 is the symbol's own */
};

struct capture_settings {
	enum memory_level memory;
	uint64_t timeout_ns; /* 0 is no limit */
	bool attaches_cuda;
	VEC(struct inclusion) inclusions;
	struct frame_cache *frame_cache; /* for all dumps of the command; may be NULL */
};

/* --memory, --include, --timeout and --attach-cuda, over a struct capture_settings. */
extern const struct option_spec capture_options[];

/* The defaults. Fails if ROCSHMEM_GDB_TIMEOUT is not a duration. */
MUST_CHECK struct error *capture_settings_init(struct capture_settings *settings);
void capture_settings_deinit(struct capture_settings *settings);
const char *memory_level_name(enum memory_level level);
