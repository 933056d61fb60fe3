/* Ranks run the same code, which can be most of each dump. This holds the compressed frames of
 * large code objects for all threads of a process and for the processes that it forks, so that each
 * object is compressed once and each dump is still whole. */
#pragma once

#include "schema/base/cursor.h"
#include "schema/dump/format.h"

enum { FRAME_CACHE_BYTES = 256 << 20 };

struct frame_cache;

/* NULL if the address space is not to be had. It takes memory only as it fills. */
struct frame_cache *frame_cache_create(void);
/* Accepts NULL. */
void frame_cache_destroy(struct frame_cache *cache);

/* The bytes stored under KEY. The first to ask has WRITE produce them, while the others wait. The
 * result has failed if they do not fit. It lasts as long as the cache. */
struct cursor frame_cache_get(struct frame_cache *cache, uint64_t key,
			      struct error *(*write)(void *context, struct sink *sink),
			      void *context);
