#include "schema/host/stacks.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/ranges.h"
#include "schema/base/search.h"
#include "schema/host/proc.h"

/* How far a stack pointer can have run past the end of its stack. */
enum { OVERFLOW_LIMIT = 16 << 20 };

struct copier {
	struct stack_copies *copies;
	const struct host_maps *maps;
	struct memory *memory;
	uint64_t first_stack_end, red_zone, total_size;
};

/* Where two copies overlap, the one that starts at the higher address is read. */
static size_t read_copies(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct stack_copies *copies = CONTAINER_OF(memory, struct stack_copies, memory);
	struct stack_copy *copy = vec_floor(&copies->list, range.start, address);

	if (!copy || !range_holds(copy->range, address))
		return 0;

	uint64_t offset = address - copy->range.start;

	size = MIN(size, copy->range.size - offset);
	memcpy(out, copy->bytes + offset, size);
	copy->stack_size = MAX(copy->stack_size, offset + size);
	return size;
}

static const struct mapping *stack_mapping_at(const struct copier *copier, uint64_t address)
{
	const struct mapping *mapping = host_maps_find(copier->maps, address);

	return mapping && mapping->kind <= MAPPING_FILE ? mapping : NULL;
}

/* From the start of the mapping that holds END. */
static struct address_range stack_ending_at(const struct copier *copier, uint64_t end)
{
	const struct mapping *mapping = stack_mapping_at(copier, end - 1);

	return mapping ? (struct address_range){ mapping->start, end - mapping->start } :
			 (struct address_range){ 0 };
}

/* glibc keeps a thread's pthread_t at the top of its original stack. Empty if unknown. */
static struct address_range own_stack(const struct copier *copier,
				      const struct host_threads *threads,
				      const struct host_thread *thread)
{
	uint64_t pointer = host_thread_stack_pointer(threads->arch, thread);
	uint64_t end = host_thread_pointer(threads->arch, thread);
	struct address_range first = stack_ending_at(copier, copier->first_stack_end);

	return thread->tid == threads->pid || range_holds(first, pointer) ?
		       first :
		       stack_ending_at(copier, end);
}

static const struct stack_copy *copy_from(struct copier *copier, uint64_t pointer,
					  struct address_range stack, bool is_own)
{
	uint64_t start = MAX(pointer - MIN(pointer, copier->red_zone), stack.start);
	uint64_t limit = is_own && copier->total_size < STACKS_TOTAL_LIMIT ? STACK_SIZE_LIMIT :
									     SHORT_STACK_SIZE_LIMIT;
	uint64_t size = MIN(stack.start + stack.size - start, limit);
	uint8_t *bytes = xmalloc_huge(size + 1);

	size = copier->memory->read(copier->memory, start, bytes, size);
	copier->total_size += size;
	return vec_push(&copier->copies->list, { { start, size }, bytes, is_own ? size : 0 });
}

static bool overflows(const struct copier *copier, struct address_range stack, uint64_t pointer)
{
	return pointer < stack.start && stack.start - pointer < OVERFLOW_LIMIT &&
	       !stack_mapping_at(copier, pointer);
}

/* A signal's frame holds the stack pointer that it interrupted. Unwinding would find it, but that
 * reads files, which must wait until the pause is over. So the copy starts at the lowest
 * address in the thread's own stack that any word of the handler's stack points to. */
static uint64_t lowest_pointer_into(const struct copier *copier, const struct stack_copy *copy,
				    struct address_range stack)
{
	uint64_t lowest = UINT64_MAX, word;

	for (uint64_t at = -copy->range.start % sizeof(word); at + sizeof(word) <= copy->range.size;
	     at += sizeof(word)) {
		memcpy(&word, copy->bytes + at, sizeof(word));
		if (word < lowest && (range_holds(stack, word) || overflows(copier, stack, word)))
			lowest = word;
	}
	return lowest;
}

/* The lowest pointer is often a stale one to the far end of the stack, where no frame has ever
 * been. A page that is neither in memory nor swapped out was never written. */
static uint64_t skip_unwritten_pages(const struct copier *copier, pid_t tid, uint64_t pointer,
				     struct address_range stack)
{
	const uint64_t present_or_swapped = UINT64_C(3) << 62;
	AUTO_CLOSE int fd = proc_open(tid, "pagemap", O_RDONLY);
	uint64_t entries[PAGE_BYTES / sizeof(uint64_t)];

	if (stack_mapping_at(copier, stack.start)->kind != MAPPING_ANONYMOUS)
		return pointer;
	for (uint64_t page = MAX(pointer, stack.start) / PAGE_BYTES;
	     page * PAGE_BYTES < stack.start + stack.size &&
	     pread(fd, entries, sizeof(entries), (off_t)(page * sizeof(*entries))) ==
		     sizeof(entries);)
		for (size_t i = 0; i < COUNT_OF(entries); i++, page++)
			if (entries[i] & present_or_swapped &&
			    range_holds(stack, page * PAGE_BYTES))
				return MAX(pointer, page * PAGE_BYTES);
	return pointer;
}

static void copy_thread(struct copier *copier, const struct host_threads *threads,
			const struct host_thread *thread)
{
	struct address_range own = own_stack(copier, threads, thread);
	uint64_t pointer = host_thread_stack_pointer(threads->arch, thread);
	const struct mapping *mapping = stack_mapping_at(copier, pointer);

	if (mapping && !range_holds(own, pointer)) {
		struct address_range borrowed = { mapping->start, mapping->end - mapping->start };

		pointer = lowest_pointer_into(copier, copy_from(copier, pointer, borrowed, false),
					      own);
		if (pointer != UINT64_MAX)
			pointer = skip_unwritten_pages(copier, thread->tid, pointer, own);
	}
	if (range_holds(own, pointer) || overflows(copier, own, pointer))
		copy_from(copier, pointer, own, true);
}

DEFINE_ORDER(compare_copies, struct stack_copy, range.start)

void stack_copies_take(struct stack_copies *copies, const struct host_threads *threads,
		       uint64_t first_stack_end, const struct host_maps *maps,
		       struct memory *memory)
{
	struct copier copier = {
		copies, maps, memory, first_stack_end, threads->arch->red_zone, 0
	};

	copies->memory.read = read_copies;
	vec_each(thread, &threads->list)
		if (thread->known_slots)
			copy_thread(&copier, threads, thread);
	vec_sort(&copies->list, compare_copies);
}

void stack_copies_deinit(struct stack_copies *copies)
{
	vec_each(copy, &copies->list)
		free(copy->bytes);
	free(copies->list.items);
}
