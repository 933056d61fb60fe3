/* One thread's reading of a core file. Private to this folder. */
#pragma once

#include "analyze/dump/core_file.h"

struct cached_block {
	uint64_t offset;
	size_t size; /* 0 if it is empty */
	uint8_t *data;
};

/* All zeros is an unused one. Its buffers outlive the file, for the next one. */
struct core_cache {
	struct core_file *file;
	uint64_t serial;
	int fd;
	bool has_fd;
	uint8_t *stored;
	VEC(struct cached_block) blocks; /* the most recently used first */
	size_t block_limit;
	VEC(bool) was_loaded; /* by frame */
};

/* FILE may be NULL. */
void core_cache_use(struct core_cache *cache, struct core_file *file);
/* Returns how many leading bytes are intact. */
size_t core_cache_read(struct core_cache *cache, uint64_t offset, void *out, size_t size);
void core_cache_verify(struct core_cache *cache);
void core_cache_deinit(struct core_cache *cache);
