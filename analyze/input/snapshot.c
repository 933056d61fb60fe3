#include "analyze/input/snapshot.h"

#include "schema/amdgpu/note.h"
#include "schema/base/map.h"

/* Libraries load hundreds of code objects. Past this many, only those in use are looked for. */
enum { FEW_CODE_OBJECTS = 16 };

void snapshot_add_problem(struct snapshot *snapshot, const char *part, char *message)
{
	vec_push(&snapshot->problems, { part, message });
}

static void add_error(struct snapshot *snapshot, const char *part, struct error *error)
{
	if (error)
		snapshot_add_problem(snapshot, part, TAKE(error->message));
	error_destroy(error);
}

/* Marks the last code object that is loaded below each kernel. */
static void mark_objects_in_use(const struct gpu_state *gpu, bool *in_use)
{
	enum { KERNEL_LIMIT = 4096 };
	CLEANUP(map_deinit) struct map seen = { 0 };

	vec_each(dispatch, &gpu->dispatches) {
		uint64_t address = dispatch->kernel_descriptor;

		if (map_get(&seen, address) || seen.count == KERNEL_LIMIT)
			continue;
		map_put(&seen, address, 1);

		const struct gpu_code_object *nearest = gpu_code_object_below(gpu, address);

		if (nearest)
			in_use[nearest - gpu->code_objects.items] = true;
	}
}

static void load_code(struct snapshot *snapshot, struct image_finder *finder,
		      struct dump_memory *reader)
{
	size_t count = snapshot->gpu.code_objects.count;
	AUTO_FREE bool *in_use = xcalloc(count + 1, sizeof(bool));
	CLEANUP(map_deinit) struct map hashes = { 0 };
	uint64_t bytes = 0;

	snapshot->images = xcalloc(count + 1, sizeof(*snapshot->images));
	mark_objects_in_use(&snapshot->gpu, in_use);
	for (size_t i = 0; i < count; i++) {
		const struct gpu_code_object *object = &snapshot->gpu.code_objects.items[i];
		struct found_image *found = &snapshot->images[i];
		bool search =
			in_use[i] || (!snapshot->dump->format_version && count <= FEW_CODE_OBJECTS);

		if (search || dump_find_image(snapshot->dump, object->uri))
			add_error(snapshot, "code",
				  error_wrap(
					  image_find(finder, snapshot->dump, reader, object, found),
					  "code object %s", object->uri));
		if (!found->image)
			continue;
		code_map_add(&snapshot->code, found->image, object->load_bias, found->hash);
		if (!map_get(&hashes, found->hash))
			bytes += found->dump_bytes;
		map_put(&hashes, found->hash, 1);
		if (!dump_justifies(snapshot->dump, bytes)) {
			snapshot_add_problem(
				snapshot, "code",
				xstrdup("its code objects are past the limit for a file "
					"of its size, and the later ones are left out"));
			return;
		}
	}
}

struct error *snapshot_open(struct input *input, struct image_finder *finder,
			    struct dump_memory *reader, struct snapshot **result)
{
	TRY(input_open(input));

	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
	const struct dump_note *note = dump_find_note(input->dump, GPU_NOTE_OWNER, GPU_NOTE_TYPE);

	snapshot->input = input;
	snapshot->dump = input->dump;
	snapshot->has_gpu_note = note != NULL;
	if (note)
		add_error(snapshot, "gpu",
			  gpu_state_decode(note->data, note->size,
					   dump_memory_use(reader, input->dump), &snapshot->gpu));
	vec_each(problem, &snapshot->gpu.problems)
		snapshot_add_problem(snapshot, "gpu", xstrdup(*problem));
	load_code(snapshot, finder, reader);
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
	uint64_t hash = 0;

	vec_each(note, &snapshot->dump->notes)
		hash = hash_bytes(hash, note->data, note->size);
	return hash;
}
