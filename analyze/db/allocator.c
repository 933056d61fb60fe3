#include "analyze/db/allocator.h"

#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

/* Small blocks, a page of the database among them, are cut from chunks and never given back.
 * Sanitizers need to see each block. */
#ifdef SHMEM_SANITIZED
enum { GRAIN = 8, SMALL_LIMIT = 0 };
#else
enum { GRAIN = 32, SMALL_LIMIT = 8192 };
#endif

struct block {
	size_t size;
	struct block *next_free; /* where the contents start */
};

#define HEADER_SIZE offsetof(struct block, next_free)

static struct block *free_blocks[SMALL_LIMIT / GRAIN + 1];
static char *chunk;
static size_t chunk_left, bytes_used;
static struct memory_limit *limit;

static struct block *block_of(void *contents)
{
	return CONTAINER_OF(contents, struct block, next_free);
}

static int round_size(int size)
{
	return (int)(align_up((size_t)size + HEADER_SIZE, GRAIN) - HEADER_SIZE);
}

static int size_of(void *contents)
{
	return (int)(block_of(contents)->size - HEADER_SIZE);
}

static struct block *take_small(size_t size)
{
	struct block *block = free_blocks[size / GRAIN];

	if (block) {
		free_blocks[size / GRAIN] = block->next_free;
		return block;
	}
	if (chunk_left < size) {
		chunk = xmalloc_huge(HUGE_PAGE_SIZE);
		chunk_left = HUGE_PAGE_SIZE;
	}
	chunk_left -= size;
	return (struct block *)(chunk + chunk_left);
}

static void *contents_of(struct block *block, size_t size)
{
	if (!block)
		return NULL;
	block->size = size;
	bytes_used += size;
	if (limit && bytes_used > limit->bytes) {
		limit->is_passed = true;
		sqlite3_interrupt(limit->handle);
	}
	return &block->next_free;
}

static void *allocate(int wanted)
{
	size_t size = (size_t)round_size(wanted) + HEADER_SIZE;

	return contents_of(size > SMALL_LIMIT ? malloc(size) : take_small(size), size);
}

static void release(void *contents)
{
	struct block *block = block_of(contents);

	bytes_used -= block->size;
	if (block->size > SMALL_LIMIT) {
		free(block);
		return;
	}
	block->next_free = free_blocks[block->size / GRAIN];
	free_blocks[block->size / GRAIN] = block;
}

static void *resize(void *contents, int wanted)
{
	size_t size = (size_t)round_size(wanted) + HEADER_SIZE;

	if (MIN(size, block_of(contents)->size) > SMALL_LIMIT) {
		struct block *block = realloc(block_of(contents), size);

		bytes_used -= block ? block->size : 0;
		return contents_of(block, size);
	}

	void *moved = allocate(wanted);

	if (moved) {
		memcpy(moved, contents, (size_t)MIN(wanted, size_of(contents)));
		release(contents);
	}
	return moved;
}

static int start(__attribute__((unused)) void *context)
{
	return SQLITE_OK;
}

void allocator_install(void)
{
	static sqlite3_mem_methods methods = { allocate, release,    resize,
					       size_of,	 round_size, .xInit = start };

	sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
}

void allocator_limit(struct memory_limit *new_limit, sqlite3 *handle, size_t more)
{
	*new_limit = (struct memory_limit){ handle, bytes_used + more, false };
	limit = new_limit;
}

void allocator_lift(const struct memory_limit *old_limit)
{
	if (limit == old_limit)
		limit = NULL;
}
