#include "schema/libraries/table/readers.h"

#include "schema/libraries/mpi/reader.h"
#include "schema/libraries/nccl/reader.h"
#include "schema/libraries/nvshmem/reader.h"
#include "schema/libraries/openshmem/reader.h"
#include "schema/libraries/rocshmem/reader.h"
#include "schema/libraries/torch/reader.h"

static const struct library_reader *const table[] = {
	&rocshmem_reader,  &nvshmem_reader, &mpi_reader,
	&openshmem_reader, &torch_reader,   &nccl_reader,
};

struct library_readers {
	void *symbols[COUNT_OF(table)];
};

struct library_readers *library_readers_create(struct host_modules *modules)
{
	struct library_readers *readers = xcalloc(1, sizeof(*readers));

	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (table[i]->create)
			readers->symbols[i] = table[i]->create(modules);
	return readers;
}

void library_readers_destroy(struct library_readers *readers)
{
	for (size_t i = 0; readers && i < COUNT_OF(table); i++)
		if (table[i]->destroy)
			table[i]->destroy(readers->symbols[i]);
	free(readers);
}

void library_readers_search(struct library_readers *readers, const struct library_process *process,
			    pid_t pid)
{
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (table[i]->search)
			table[i]->search(readers->symbols[i], process, pid);
}

static bool wants_code(const struct library_readers *readers, size_t i)
{
	return table[i]->add_code &&
	       (!table[i]->wants_code || table[i]->wants_code(readers->symbols[i]));
}

bool library_readers_want_code(const struct library_readers *readers)
{
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (wants_code(readers, i))
			return true;
	return false;
}

void library_readers_add_code(struct library_readers *readers, struct code_image *image,
			      uint64_t bias)
{
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (wants_code(readers, i))
			table[i]->add_code(readers->symbols[i], image, bias);
}

/* Consumes FOUND. */
static void merge(struct library_state *state, struct library_state *found, const char *reader)
{
	facts_append(&state->facts, &found->facts);
	vec_each(range, &found->keep.list)
		ranges_add(&state->keep, *range);
	ranges_merge(&state->keep);
	if (!state->heap.size)
		state->heap = found->heap;
	if (!state->pe_source && found->pe >= 0) {
		state->pe = found->pe;
		state->pe_count = found->pe_count;
		state->pe_source = reader;
	}
	library_state_deinit(found);
}

void library_readers_read(const struct library_readers *readers,
			  const struct library_process *process, struct library_state *state)
{
	for (size_t i = 0; i < COUNT_OF(table); i++) {
		struct library_state found = LIBRARY_STATE_EMPTY;

		if (table[i]->read)
			table[i]->read(readers->symbols[i], process, &found);
		merge(state, &found, table[i]->name);
	}
}

void library_readers_read_gpu(const struct library_process *process, struct library_state *state)
{
	for (size_t i = 0; i < COUNT_OF(table); i++) {
		struct library_state found = LIBRARY_STATE_EMPTY;

		if (table[i]->read_gpu)
			table[i]->read_gpu(process, &found);
		merge(state, &found, table[i]->name);
	}
}

void library_readers_read_threads(const struct host_backtraces *backtraces, struct memory *memory,
				  struct facts *facts)
{
	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (table[i]->read_threads)
			table[i]->read_threads(backtraces, memory, facts);
}
