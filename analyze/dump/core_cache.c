#include "analyze/dump/core_cache.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "analyze/dump/decompressor.h"
#include "schema/base/bits.h"
#include "schema/base/parallel.h"

enum {
	/* A plain core is read in small blocks, since most of each wave is never looked at. */
	PLAIN_BLOCK_SIZE = 4096,
	PLAIN_BLOCK_COUNT = 32,
	/* The cache of frames starts small, so that sequential reads stay in the CPU's cache. It
	 * grows whenever an evicted frame is read again, up to a total for all threads. */
	FIRST_FRAME_COUNT = 8,
	ALL_THREADS_FRAME_COUNT = (256 << 20) / FRAME_SIZE,
};

void core_cache_use(struct core_cache *cache, struct core_file *file)
{
	uint64_t serial = file ? file->serial : 0;

	if (serial == cache->serial)
		return;
	if (cache->has_fd)
		close_at(&cache->fd);
	cache->has_fd = false;
	cache->file = file;
	cache->serial = serial;
	vec_each(block, &cache->blocks)
		block->size = 0;
	if (!file)
		return;
	cache->block_limit = file->frames.count ? FIRST_FRAME_COUNT : PLAIN_BLOCK_COUNT;
	cache->was_loaded.count = 0;
	memset(vec_extend(&cache->was_loaded, file->frames.count), 0, file->frames.count);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static void reopen(struct core_cache *cache)
{
	struct core_file *file = cache->file;
	struct stat status;

	cache->has_fd = true;
	cache->fd = -1;

	CLEANUP(error_destroy_at)
	struct error *error = open_regular_file(file->path, &cache->fd, &status);

	if (!error && is_same_file(&status, &file->status))
		return;
	file->read_errno = error && error->code ? error->code : ESTALE;
	close_at(&cache->fd);
	cache->fd = -1;
}

static bool read_stored(struct core_cache *cache, uint64_t offset, void *out, size_t size)
{
	if (cache->file->path && !cache->has_fd)
		reopen(cache);
	return core_file_read_stored(cache->file, cache->fd, offset, out, size);
}

static size_t index_of(const struct core_cache *cache, const struct frame *frame)
{
	return (size_t)(frame - cache->file->frames.items);
}

static bool decompress(struct core_cache *cache, const struct frame *frame, void *out)
{
	atomic_uchar *state = &cache->file->frame_states[index_of(cache, frame)];

	cache->stored = cache->stored ?: xmalloc(STORED_FRAME_SIZE);

	bool intact = *state != FRAME_DAMAGED &&
		      read_stored(cache, frame->stored_at, cache->stored, frame->stored_size) &&
		      ZSTD_decompressDCtx(thread_decompressor(), out, frame->size, cache->stored,
					  frame->stored_size) == frame->size;

	*state = intact ? FRAME_INTACT : FRAME_DAMAGED;
	return intact;
}

static struct cached_block *move_to_front(struct core_cache *cache, size_t index)
{
	struct cached_block *blocks = cache->blocks.items, block = blocks[index];

	if (index) {
		memmove(blocks + 1, blocks, index * sizeof(block));
		blocks[0] = block;
	}
	return blocks;
}

static struct cached_block *find_block(struct core_cache *cache, uint64_t offset)
{
	for (size_t i = 0; i < MIN(cache->blocks.count, cache->block_limit); i++)
		if (offset - cache->blocks.items[i].offset < cache->blocks.items[i].size)
			return move_to_front(cache, i);
	return NULL;
}

static struct cached_block *claim_block(struct core_cache *cache)
{
	if (cache->blocks.count < cache->block_limit)
		vec_push(&cache->blocks, { .data = xmalloc(FRAME_SIZE) });

	struct cached_block *block =
		move_to_front(cache, MIN(cache->blocks.count, cache->block_limit) - 1);

	block->size = 0;
	return block;
}

static size_t copy_from(const struct cached_block *block, uint64_t offset, void *out, size_t size)
{
	size_t skip = offset - block->offset, part = MIN(size, block->size - skip);

	memcpy(out, block->data + skip, part);
	return part;
}

static size_t load_plain(struct core_cache *cache, uint64_t offset, void *out, size_t size)
{
	uint64_t end = cache->file->plain_size, start = align_down(offset, PLAIN_BLOCK_SIZE);

	size = MIN(size, end - offset);
	if (!cache->file->path || size >= PLAIN_BLOCK_SIZE)
		return read_stored(cache, offset, out, size) ? size : 0;

	struct cached_block *block = claim_block(cache);
	size_t block_size = MIN(PLAIN_BLOCK_SIZE, end - start);

	if (!read_stored(cache, start, block->data, block_size))
		return 0;
	block->offset = start;
	block->size = block_size;
	return copy_from(block, offset, out, size);
}

static size_t load_frame(struct core_cache *cache, uint64_t offset, void *out, size_t size)
{
	const struct frame *frame = core_file_find_frame(cache->file, offset);

	if (!frame || cache->file->frame_states[index_of(cache, frame)] == FRAME_DAMAGED)
		return 0;
	if (offset == frame->offset && size >= frame->size)
		return decompress(cache, frame, out) ? frame->size : 0;

	bool *was_loaded = &cache->was_loaded.items[index_of(cache, frame)];

	if (*was_loaded && cache->block_limit < ALL_THREADS_FRAME_COUNT / parallel_workers())
		cache->block_limit++;
	*was_loaded = true;

	struct cached_block *block = claim_block(cache);

	if (!decompress(cache, frame, block->data))
		return 0;
	block->offset = frame->offset;
	block->size = frame->size;
	return copy_from(block, offset, out, size);
}

size_t core_cache_read(struct core_cache *cache, uint64_t offset, void *out, size_t size)
{
	size_t done = 0;

	for (size_t part = 1; part && done < size; done += part, offset += part) {
		const struct cached_block *block = find_block(cache, offset);
		uint8_t *next = (uint8_t *)out + done;

		if (block)
			part = copy_from(block, offset, next, size - done);
		else if (offset < cache->file->plain_size)
			part = load_plain(cache, offset, next, size - done);
		else
			part = load_frame(cache, offset, next, size - done);
	}
	return done;
}

void core_cache_verify(struct core_cache *cache)
{
	struct core_file *file = cache->file;
	struct cached_block *spare = NULL;

	for (size_t index; (index = file->next_to_verify++) < file->end_to_verify;) {
		if (file->frame_states[index] != FRAME_UNREAD)
			continue;
		if (!spare)
			spare = claim_block(cache);
		decompress(cache, &file->frames.items[index], spare->data);
	}
}

void core_cache_deinit(struct core_cache *cache)
{
	core_cache_use(cache, NULL);
	vec_each(block, &cache->blocks)
		free(block->data);
	free(cache->blocks.items);
	free(cache->was_loaded.items);
	free(cache->stored);
	*cache = (struct core_cache){ 0 };
}
