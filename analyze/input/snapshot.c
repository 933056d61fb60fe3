#include "analyze/input/snapshot.h"

#include "schema/base/map.h"

void snapshot_add_problem(struct snapshot *snapshot, const char *part, char *message)
{
	vec_push(&snapshot->problems, { part, message });
}

void snapshot_add_error(struct snapshot *snapshot, const char *part, struct error *error)
{
	if (error)
		snapshot_add_problem(snapshot, part, TAKE(error->message));
	error_destroy(error);
}

struct error *snapshot_open(struct input *input, struct image_finder *finder,
			    struct dump_memory *reader, struct snapshot **result)
{
	TRY(input_open(input));

	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->input = input;
	snapshot->dump = input->dump;
	snapshot->gpu_reader = gpu_reader_of(input->dump);
	if (snapshot->gpu_reader)
		snapshot->gpu_reader->load(snapshot, finder, reader);
	*result = snapshot;
	return NULL;
}

void snapshot_close(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (size_t i = 0; i < snapshot->gpu.code_objects.count; i++)
		free(snapshot->images[i].origin);
	vec_each(problem, &snapshot->problems)
		free(problem->message);
	free(snapshot->problems.items);
	free(snapshot->images);
	facts_deinit(&snapshot->facts);
	code_map_deinit(&snapshot->code);
	gpu_state_deinit(&snapshot->gpu);
	free(snapshot);
}

struct code_memory snapshot_memory(const struct snapshot *snapshot, struct dump_memory *reader)
{
	return code_memory_over(dump_memory_use(reader, snapshot->dump), &snapshot->code);
}

uint64_t snapshot_notes_hash(const struct snapshot *snapshot)
{
	uint64_t hash = snapshot->identity;

	vec_each(note, &snapshot->dump->notes)
		hash = hash_bytes(hash, note->data, note->size);
	return hash;
}
