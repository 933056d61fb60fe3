#include "analyze/db/allocator.h"

#include <sqlite3.h>
#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

/* Small blocks, a page of the database among them, are cut from chunks and never given back. */
enum { GRAIN = 32, SMALL_LIMIT = 8192 };

struct block {
	size_t size;
	struct block *next_free; /* where the contents start */
};

#define HEADER_SIZE offsetof(struct block, next_free)

static struct block *free_blocks[SMALL_LIMIT / GRAIN + 1];
static char *chunk;
static size_t chunk_left;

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

	if (MIN(size, block_of(contents)->size) > SMALL_LIMIT)
		return contents_of(realloc(block_of(contents), size), size);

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
