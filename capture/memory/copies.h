/* The pages copied out of a stopped process, and which of their bytes the dump will keep. A page is
 * read once, so that all who look at it see the same, though peers go on writing to the process. */
#pragma once

#include <pthread.h>

#include "capture/memory/live.h"
#include "schema/dump/writer.h"

struct copied_page;

struct copies {
	struct live_memory *live;
	pthread_mutex_t lock;	/* guards all that follows */
	struct map page_groups; /* arrays of neighbouring pages */
	VEC(void *) allocations;
	struct ranges kept;
};

void copies_init(struct copies *copies, struct live_memory *live);
/* Accepts all zeros. */
void copies_deinit(struct copies *copies);

/* No view may be in use during these two. The first fetches RANGES and keeps exactly their bytes.
 */
void copies_keep_ranges(struct copies *copies, const struct ranges *ranges);
/* The same for saved waves and scratch, which are the GPU's however they are mapped. */
void copies_keep_gpu_state(struct copies *copies, const struct ranges *ranges);
/* Has the whole pages of HEAP count as the GPU's, wherever they were allocated. */
void copies_set_symmetric_heap(struct copies *copies, struct address_range heap);
/* Adds all that is kept. CONTENTS borrows from COPIES. */
void copies_list_kept(struct copies *copies, struct dump_contents *contents);

enum { VIEW_CACHE_SIZE = 256 };

/* One thread's way to the copies. Its memory fetches the pages that they lack.
 */
struct view {
	struct memory memory;
	struct copies *copies;
	atomic_long *budget; /* how many more pages may be fetched; NULL for any number */
	bool over_budget;    /* set when a read fails for that reason */
	/* If this is set, reads of the GPU's memory are kept, and all others are listed here. */
	struct ranges *other_reads;
	struct copied_page *cache[VIEW_CACHE_SIZE];
};

void view_init(struct view *view, struct copies *copies);
/* Keeps the lines of 64 bytes that RANGE touches, in pages whose owner is LEAST or above. */
void view_keep_lines(struct view *view, struct address_range range, enum owner least);
/* Keeps exactly RANGE, whoever owns it. */
void view_keep_exactly(struct view *view, struct address_range range);
