#include "schema/dump/frame_cache.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum { ENTRY_LIMIT = 256 };

struct cache_entry {
	uint64_t key;
	size_t start, end;
};

/* An entry is counted only once it is whole, so a writer that is killed spoils nothing. */
struct frame_cache {
	pthread_mutex_t lock;
	_Atomic size_t entry_count;
	struct cache_entry entries[ENTRY_LIMIT];
	uint8_t bytes[FRAME_CACHE_BYTES];
};

struct cache_sink {
	struct sink sink;
	uint8_t *bytes;
	size_t end;
};

struct frame_cache *frame_cache_create(void)
{
	struct frame_cache *cache = mmap(NULL, sizeof(*cache), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	pthread_mutexattr_t attributes;

	if (cache == MAP_FAILED)
		return NULL;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&cache->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	return cache;
}

void frame_cache_destroy(struct frame_cache *cache)
{
	if (cache)
		munmap(cache, sizeof(*cache));
}

static struct error *append(struct sink *sink, const void *data, size_t size)
{
	struct cache_sink *own = CONTAINER_OF(sink, struct cache_sink, sink);

	if (size > FRAME_CACHE_BYTES - own->end)
		return error_new("the cache is full");
	memcpy(own->bytes + own->end, data, size);
	own->end += size;
	return NULL;
}

struct cursor frame_cache_get(struct frame_cache *cache, uint64_t key,
			      struct error *(*write)(void *context, struct sink *sink),
			      void *context)
{
	size_t index = 0;

	if (pthread_mutex_lock(&cache->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&cache->lock);
	while (index < cache->entry_count && cache->entries[index].key != key)
		index++;
	if (index == cache->entry_count && index < ENTRY_LIMIT) {
		size_t start = index ? cache->entries[index - 1].end : 0;
		struct cache_sink sink = { { append }, cache->bytes, start };
		CLEANUP(error_destroy_at) struct error *error = write(context, &sink.sink);

		cache->entries[index] = (struct cache_entry){ key, start, sink.end };
		cache->entry_count += !error;
	}

	const struct cache_entry *entry =
		index < cache->entry_count ? &cache->entries[index] : NULL;

	pthread_mutex_unlock(&cache->lock);
	return entry ? cursor_over(cache->bytes + entry->start, entry->end - entry->start) :
		       (struct cursor){ .failed = true };
}
