#include "analyze/amdgpu/reader.h"

#include "analyze/amdgpu/metadata/kernels.h"
#include "analyze/amdgpu/unwind/parameters.h"
#include "analyze/amdgpu/unwind/unwind.h"
#include "analyze/input/snapshot.h"
#include "schema/amdgpu/note.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"

/* Libraries load hundreds of code objects. Past this many, only those in use are looked for. */
enum { FEW_CODE_OBJECTS = 16 };

enum { SGPRS_PER_SIMD = 800, BARRIERS_PER_CU = 16 };

/* A workgroup's waves share one compute unit (CU). A Radeon's CU has two SIMDs, not four, and most
 * kernels ask for WGP mode, in which a pair of CUs acts as one. */
static struct residency residency_limit(__attribute__((unused)) const struct gpu_state *state,
					const struct gpu_dispatch *dispatch,
					const struct wave_slot *wave, uint64_t waves_per_workgroup)
{
	const struct gpu_device *device = wave->workgroup->queue->device;
	const struct gpu_family *family = device->family;
	struct residency limit = { UINT64_MAX, NULL };
	uint64_t vectors = (uint64_t)wave->vgpr_count + wave->agpr_count;
	uint64_t lds = wave->workgroup->lds.size;

	if (!family || !waves_per_workgroup || !vectors || !wave->sgpr_count)
		return (struct residency){ 0 };

	const struct compute_unit *cu = &family->compute_unit;
	bool has_wgp_mode = cu->simds == 2;
	uint64_t cus = has_wgp_mode && dispatch->asks_for_wgp_mode ? 2 : 1, simds = cus * cu->simds;
	uint64_t granules = howmany(vectors * wave->lane_count * 4, cu->vector_granule);

	if (has_wgp_mode && !dispatch->kernel_entry) /* the kernel's descriptor is missing */
		return (struct residency){ 0 };
	residency_lower(&limit, device->max_waves_per_simd * simds / waves_per_workgroup, "waves");
	if (waves_per_workgroup > 1)
		residency_lower(&limit, BARRIERS_PER_CU * cus, "waves");
	residency_lower(&limit,
			cu->vector_bytes / cu->vector_granule / granules * simds /
				waves_per_workgroup,
			"vgprs");
	if (family->generation == GFX9)
		residency_lower(&limit,
				SGPRS_PER_SIMD / wave->sgpr_count * simds / waves_per_workgroup,
				"sgprs");
	if (lds)
		residency_lower(&limit, cu->lds_bytes * cus / lds, "lds");
	limit.workgroups *= device->simd_count / simds;
	return limit.workgroups ? limit : (struct residency){ 0 };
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
			in_use[i] || (!snapshot->dump->header.version && count <= FEW_CODE_OBJECTS);

		if (search || dump_find_image(snapshot->dump, object->uri))
			snapshot_add_error(snapshot, "code",
					   error_wrap(image_find(finder, snapshot->dump, reader,
								 object, found),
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

static bool claims(const struct dump *dump)
{
	return dump_find_note(dump, GPU_NOTE_OWNER, GPU_NOTE_TYPE);
}

/* The runtime keeps its list of code objects in host memory. */
static uint64_t host_address(const struct dump *dump)
{
	const struct dump_note *note = dump_find_note(dump, GPU_NOTE_OWNER, GPU_NOTE_TYPE);
	CLEANUP(gpu_note_deinit) struct gpu_note parsed = { 0 };

	error_destroy(gpu_note_parse(note->data, note->size, &parsed));
	return parsed.runtime.r_debug;
}

static void load(struct snapshot *snapshot, struct image_finder *finder, struct dump_memory *reader)
{
	const struct dump_note *note =
		dump_find_note(snapshot->dump, GPU_NOTE_OWNER, GPU_NOTE_TYPE);

	snapshot_add_error(snapshot, "gpu",
			   gpu_state_decode(note->data, note->size,
					    dump_memory_use(reader, snapshot->dump),
					    &snapshot->gpu));
	vec_each(problem, &snapshot->gpu.problems)
		snapshot_add_problem(snapshot, "gpu", xstrdup(*problem));
	load_code(snapshot, finder, reader);
	vec_each(dispatch, &snapshot->gpu.dispatches) {
		const struct loaded_code *code =
			code_map_find(&snapshot->code, dispatch->kernel_entry);

		if (code)
			dispatch->kernel =
				code_image_kernel(code->image, dispatch->kernel_entry - code->bias);
	}
}

const struct gpu_reader amdgpu_reader = {
	.machine = EM_AMDGPU,
	.device_file = KFD_DEVICE_PATH,
	.core_name = "the runtime's core (gpucore.PID or NAME.gpu)",
	.claims = claims,
	.host_address = host_address,
	.load = load,
	.create_unwinder = unwinder_create,
	.destroy_unwinder = unwinder_destroy,
	.unwind = unwind_wave,
	.read_parameters = parameters_read,
	.read_argument = unwinder_argument,
	.residency = residency_limit,
};
