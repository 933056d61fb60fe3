#include "schema/nvidia/core.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/nvidia/sass/instruction.h"

/* The most entries that are read of each table. Real GPUs stay far below them. */
enum {
	DEVICE_LIMIT = 256,
	CONTEXT_LIMIT = 256,
	GRID_LIMIT = 4096,
	SM_LIMIT = 1024,
	BLOCKS_PER_SM_LIMIT = 64,
	WARPS_PER_BLOCK_LIMIT = 64,
};

enum { SCHEDULERS_PER_SM = 4, REGISTER_LIMIT = 255, WINDOW_SIZE = 1 << 24, FIRST_CLUSTER_SM = 90 };

struct core_decoder {
	struct gpu_state *state;
	struct cuda_core *core;
	struct memory *memory;
	struct map grids_by_id; /* of the device in hand: 1 + an index */
	unsigned sm;
	size_t lost_entries;
};

/* A table's entries, with the children of each. */
struct cuda_table {
	void *entries;
	struct cuda_children *children;
	size_t count;
};

static void table_deinit(struct cuda_table *table)
{
	free(table->entries);
	free(table->children);
}

static const struct cuda_section *section_at(const struct core_decoder *decoder, uint32_t number)
{
	return &decoder->core->sections.items[number];
}

static struct cuda_table read_table(struct core_decoder *decoder, uint32_t number, size_t size,
				    size_t limit)
{
	const struct cuda_section *section = section_at(decoder, number);
	size_t count = MIN(cuda_entry_count(section), limit);
	struct cuda_table table = { xmalloc(count * size + 1),
				    xmalloc(count * sizeof(*table.children) + 1), 0 };

	table.count = cuda_entries_read(decoder->memory, section, table.entries, size, count);
	decoder->lost_entries += cuda_entry_count(section) - table.count;
	cuda_sections_list(&decoder->core->sections, section, table.children, table.count);
	return table;
}

/* Declares NAME, a table of TYPE, and NAME_entries. */
#define TABLE(name, type, number, limit)                                           \
	CLEANUP(table_deinit)                                                      \
	struct cuda_table name = read_table(decoder, number, sizeof(type), limit); \
	const type *name##_entries = name.entries

static void decode_modules(struct core_decoder *decoder, uint32_t number)
{
	struct gpu_state *state = decoder->state;
	TABLE(modules, uint64_t, number, GPU_CODE_OBJECT_LIMIT - state->code_objects.count);

	for (size_t i = 0; i < modules.count; i++) {
		uint32_t image = modules.children[i].of_type[CUDA_IMAGE];

		vec_push(&decoder->core->modules,
			 { modules_entries[i], section_at(decoder, image)->bytes });
		vec_push(&state->code_objects,
			 { .uri = xasprintf("cuda://module/0x%" PRIx64, modules_entries[i]) });
	}
}

static void decode_contexts(struct core_decoder *decoder, uint32_t number, unsigned sm,
			    struct gpu_device *device)
{
	TABLE(contexts, struct cuda_context_entry, number, CONTEXT_LIMIT);

	for (size_t i = 0; i < contexts.count; i++)
		decode_modules(decoder, contexts.children[i].of_type[CUDA_MODULES]);
	if (!contexts.count || !contexts_entries->shared_window)
		return;
	/* With clusters, bits 24 and up of an address in shared memory name the block. */
	device->lds_aperture =
		(struct address_range){ contexts_entries->shared_window,
					sm >= FIRST_CLUSTER_SM ? UINT64_C(1) << 32 : WINDOW_SIZE };
	device->private_aperture =
		(struct address_range){ contexts_entries->local_window, WINDOW_SIZE };
}

static struct gpu_queue *add_queue(struct gpu_state *state, const struct gpu_device *device)
{
	return vec_push(&state->queues, { .device = device,
					  .queue_id = (uint32_t)state->queues.count,
					  .type = "cuda",
					  .first_dispatch = state->dispatches.count,
					  .waves_known = true });
}

static void add_grid(struct core_decoder *decoder, const struct gpu_device *device,
		     const struct cuda_grid_entry *entry, const struct cuda_children *children)
{
	struct gpu_state *state = decoder->state;
	struct cuda_grid grid = {
		*entry, .parameters = section_at(decoder, children->of_type[CUDA_PARAMETERS])->bytes
	};
	struct gpu_queue *queue = add_queue(state, device);
	struct gpu_dispatch dispatch = { .queue = queue,
					 .packet_id = entry->id,
					 .packet_type = PACKET_DISPATCH,
					 .kernarg = grid.parameters.start,
					 .kernarg_size = (uint32_t)grid.parameters.size,
					 .kernel_entry = entry->entry };
	TABLE(banks, struct cuda_bank_entry, children->of_type[CUDA_CONSTANT_BANKS],
	      CUDA_BANK_COUNT);

	for (const struct cuda_bank_entry *bank = banks_entries; bank < banks_entries + banks.count;
	     bank++)
		if (bank->number < CUDA_BANK_COUNT)
			grid.banks[bank->number] =
				(struct address_range){ bank->address, bank->size };
	for (size_t axis = 0; axis < 3; axis++) {
		dispatch.workgroup_size[axis] = entry->block_size[axis];
		dispatch.grid_size[axis] =
			(uint64_t)entry->grid_size[axis] * entry->block_size[axis];
	}
	vec_push(&decoder->core->grids, grid);
	queue->dispatch_count = 1;
	queue->sole_dispatch = vec_push(&state->dispatches, dispatch);
	map_put(&decoder->grids_by_id, entry->id, state->dispatches.count);
}

size_t cuda_read_calls(const struct cuda_core *core, const struct cuda_lane *lane,
		       struct memory *memory, uint64_t returns[CUDA_CALL_LIMIT])
{
	struct cuda_call_entry calls[CUDA_CALL_LIMIT];
	size_t count = cuda_entries_read(memory, &core->sections.items[lane->backtrace], calls,
					 sizeof(*calls), CUDA_CALL_LIMIT);

	/* The driver gives 0 for one that it could not find. */
	for (size_t i = 0; i < count; i++) {
		returns[i] = calls[i].return_address;
		if (!returns[i])
			return i;
	}
	return count;
}

static uint64_t hash_calls(struct core_decoder *decoder, const struct cuda_warp *warp,
			   const struct cuda_lane_entry *lane)
{
	uint64_t returns[CUDA_CALL_LIMIT];
	size_t count = lane->call_depth ? cuda_read_calls(decoder->core, &warp->lanes[lane->lane],
							  decoder->memory, returns) :
					  0;

	return hash_bytes(0, returns, count * sizeof(*returns));
}

/* Lanes with equal keys make one wave. Every lane has a backtrace of its own, and reading them all
 * would take longer than the rest of a report. So in a warp whose lanes run together, the others
 * are read only if the first and the last differ. */
static void find_keys(struct core_decoder *decoder, const struct cuda_warp *warp,
		      const struct cuda_lane_entry *lanes, size_t count, uint64_t keys[WARP_SIZE])
{
	bool is_together =
		warp->active_lanes == warp->valid_lanes &&
		hash_calls(decoder, warp, lanes) == hash_calls(decoder, warp, &lanes[count - 1]);

	for (size_t i = 0; i < count; i++)
		keys[i] = hash_mix(hash_mix(lanes[i].pc, lanes[i].exception) + lanes[i].call_depth,
				   is_together ? 0 : hash_calls(decoder, warp, &lanes[i]));
}

static void add_part(struct core_decoder *decoder, const struct cuda_part *part)
{
	const struct cuda_warp *warp = &decoder->core->warps.items[part->warp];
	const struct cuda_section *uniform = section_at(decoder, warp->uniform_registers);
	uint32_t registers = part->lanes ? warp->lanes[__builtin_ctz(part->lanes)].registers : 0;
	struct gpu_state *state = decoder->state;
	bool is_first =
		!decoder->core->parts.count ||
		decoder->core->parts.items[decoder->core->parts.count - 1].warp != part->warp;

	vec_push(&decoder->core->parts, *part);
	vec_push(&state->waves,
		 { .sgprs = uniform->bytes.start,
		   .sgpr_count = (uint16_t)MIN(uniform->bytes.size / 4, SASS_UNIFORM_LIMIT),
		   .vgpr_count = (uint16_t)MIN(section_at(decoder, registers)->bytes.size / 4,
					       REGISTER_LIMIT),
		   .agpr_count = SASS_PT,
		   .lane_count = WARP_SIZE,
		   .is_continuation = !is_first });
	state->workgroups.items[state->workgroups.count - 1].wave_count++;
}

static void split_warp(struct core_decoder *decoder, const struct cuda_warp *warp,
		       const struct cuda_warp_entry *entry, const struct cuda_lane_entry *lanes,
		       size_t count)
{
	uint64_t keys[WARP_SIZE];

	find_keys(decoder, warp, lanes, count, keys);
	for (uint32_t left = (uint32_t)low_bits((unsigned)count); left;) {
		size_t first = (size_t)__builtin_ctz(left);
		struct cuda_part part = { .warp = (uint32_t)(warp - decoder->core->warps.items),
					  .pc = lanes[first].pc,
					  .blocked_at = lanes[first].pc,
					  .exception = lanes[first].exception,
					  .call_depth = lanes[first].call_depth };

		each_lane(i, left) {
			if (keys[i] != keys[first])
				continue;
			left &= ~(1U << i);
			part.lanes |= 1U << lanes[i].lane;
			if (lanes[i].state >= CUDA_LANE_FIRST_BLOCKED &&
			    lanes[i].state <= CUDA_LANE_LAST_BLOCKED)
				part.blocker = BLOCKED_BY_WARP;
		}
		part.is_at_breakpoint = entry->is_at_breakpoint && part.lanes & entry->active_lanes;
		part.error_pc = part.exception && entry->has_error_pc ? entry->error_pc : 0;
		add_part(decoder, &part);
	}
}

/* WARP has what its block gives it. */
static void decode_warp(struct core_decoder *decoder, struct cuda_warp warp,
			const struct cuda_warp_entry *entry, const struct cuda_children *children)
{
	TABLE(lanes, struct cuda_lane_entry, children->of_type[CUDA_LANES], WARP_SIZE);

	for (size_t i = 0; i < lanes.count; i++) {
		const uint32_t *of_type = lanes.children[i].of_type, number = lanes_entries[i].lane;

		if (number >= WARP_SIZE || warp.valid_lanes >> number & 1) {
			decoder->lost_entries++;
			return;
		}
		warp.valid_lanes |= 1U << number;
		warp.lanes[number] =
			(struct cuda_lane){ of_type[CUDA_REGISTERS], of_type[CUDA_PREDICATES],
					    of_type[CUDA_LOCAL_MEMORY], of_type[CUDA_BACKTRACE] };
	}
	if (!lanes.count || decoder->state->waves.count > GPU_WAVE_LIMIT - WARP_SIZE) {
		decoder->lost_entries += entry->valid_lanes != 0;
		return;
	}
	if (warp.grid) {
		const uint32_t *size = warp.grid->entry.block_size, *at = lanes_entries->thread;

		warp.number = ((at[2] * size[1] + at[1]) * size[0] + at[0]) / WARP_SIZE;
	}
	warp.active_lanes = entry->active_lanes;
	warp.slot_id = entry->id;
	warp.uniform_registers = children->of_type[CUDA_UNIFORM_REGISTERS];
	warp.uniform_predicates = children->of_type[CUDA_UNIFORM_PREDICATES];
	warp.convergence_barriers = children->of_type[CUDA_CONVERGENCE_BARRIERS];
	split_warp(decoder, vec_push(&decoder->core->warps, warp), entry, lanes_entries,
		   lanes.count);
}

static void decode_block(struct core_decoder *decoder, const struct gpu_queue *strays,
			 uint32_t sm_id, const struct cuda_block_entry *entry,
			 const struct cuda_children *children)
{
	struct gpu_state *state = decoder->state;
	size_t grid = map_get(&decoder->grids_by_id, entry->grid);
	struct gpu_dispatch *dispatch = grid ? &state->dispatches.items[grid - 1] : NULL;
	struct cuda_warp warp = { .grid = grid ? &decoder->core->grids.items[grid - 1] : NULL,
				  .sm = decoder->sm,
				  .sm_id = sm_id };
	struct gpu_workgroup *workgroup = vec_push(
		&state->workgroups,
		{ .queue = dispatch ? dispatch->queue : strays,
		  .first_wave = state->waves.count,
		  .lds = section_at(decoder, children->of_type[CUDA_SHARED_MEMORY])->bytes });
	TABLE(warps, struct cuda_warp_entry, children->of_type[CUDA_WARPS], WARPS_PER_BLOCK_LIMIT);

	memcpy(warp.block, entry->index, sizeof(warp.block));
	for (size_t i = 0; i < warps.count; i++)
		decode_warp(decoder, warp, &warps_entries[i], &warps.children[i]);
	if (dispatch && warps.count)
		dispatch->lds_size = warps_entries->shared_size ?: (uint32_t)workgroup->lds.size;
	state->workgroups.count -= !workgroup->wave_count;
}

/* The warp that faulted may have exited by the time that the driver looked. It still gets a wave,
 * with no lanes, so that the fault is reported at its place. */
static void add_fault_of_sm(struct core_decoder *decoder, const struct gpu_queue *strays,
			    const struct cuda_sm_entry *sm, size_t first_part)
{
	struct cuda_core *core = decoder->core;

	for (size_t i = first_part; i < core->parts.count; i++)
		if (core->parts.items[i].exception)
			return;
	vec_push(&decoder->state->workgroups,
		 { .queue = strays, .first_wave = decoder->state->waves.count });
	vec_push(&core->warps, { .sm = decoder->sm, .sm_id = sm->id });
	add_part(decoder, &(struct cuda_part){ .warp = (uint32_t)core->warps.count - 1,
					       .exception = sm->exception,
					       .error_pc = sm->has_error_pc ? sm->error_pc : 0 });
}

static void decode_sms(struct core_decoder *decoder, const struct gpu_device *device,
		       uint32_t number)
{
	struct gpu_state *state = decoder->state;
	const struct gpu_queue *strays = add_queue(state, device);
	size_t first_workgroup = state->workgroups.count;
	bool has_strays = false;
	TABLE(sms, struct cuda_sm_entry, number, SM_LIMIT);

	for (size_t sm = 0; sm < sms.count; sm++) {
		size_t first_part = decoder->core->parts.count;
		TABLE(blocks, struct cuda_block_entry, sms.children[sm].of_type[CUDA_BLOCKS],
		      BLOCKS_PER_SM_LIMIT);

		for (size_t i = 0; i < blocks.count; i++)
			decode_block(decoder, strays, sms_entries[sm].id, &blocks_entries[i],
				     &blocks.children[i]);
		if (sms_entries[sm].exception)
			add_fault_of_sm(decoder, strays, &sms_entries[sm], first_part);
	}
	for (size_t i = first_workgroup; i < state->workgroups.count; i++)
		has_strays |= state->workgroups.items[i].queue == strays;
	state->queues.count -= !has_strays;
}

static void decode_device(struct core_decoder *decoder, const struct cuda_device_entry *entry,
			  const struct cuda_children *children)
{
	unsigned sm = decoder->sm = entry->major * 10 + entry->minor;
	struct gpu_device *device =
		vec_push(&decoder->state->devices,
			 { .vendor = &nvidia_vendor,
			   .is_decoded = true,
			   .can_replay = sass_covers(sm),
			   .gpu_id = entry->id,
			   .simd_count = entry->sm_count * SCHEDULERS_PER_SM,
			   .max_waves_per_simd = entry->warps_per_sm / SCHEDULERS_PER_SM,
			   .lane_count = WARP_SIZE,
			   .records_identity = true });
	TABLE(grids, struct cuda_grid_entry, children->of_type[CUDA_GRIDS], GRID_LIMIT);

	snprintf(device->target, sizeof(device->target), "sm_%u", sm);
	decode_contexts(decoder, children->of_type[CUDA_CONTEXTS], sm, device);
	map_clear(&decoder->grids_by_id);
	for (size_t i = 0; i < grids.count; i++)
		add_grid(decoder, device, &grids_entries[i], &grids.children[i]);
	decode_sms(decoder, device, children->of_type[CUDA_SMS]);
}

/* Records point at devices, queues, dispatches and grids, so those lists must not move. */
static void reserve_lists(struct core_decoder *decoder, const struct cuda_table *devices)
{
	struct gpu_state *state = decoder->state;
	size_t grids = 0;

	for (size_t i = 0; i < devices->count; i++)
		grids += MIN(cuda_entry_count(
				     section_at(decoder, devices->children[i].of_type[CUDA_GRIDS])),
			     GRID_LIMIT);
	vec_extend(&state->devices, devices->count);
	vec_extend(&state->queues, grids + devices->count);
	vec_extend(&state->dispatches, grids);
	vec_extend(&decoder->core->grids, grids);
	state->devices.count = state->queues.count = state->dispatches.count = 0;
	decoder->core->grids.count = 0;
}

static void decode_devices(struct core_decoder *decoder, uint32_t number)
{
	struct gpu_state *state = decoder->state;
	TABLE(devices, struct cuda_device_entry, number, DEVICE_LIMIT);

	reserve_lists(decoder, &devices);
	for (size_t i = 0; i < devices.count; i++)
		decode_device(decoder, &devices_entries[i], &devices.children[i]);
	vec_each(workgroup, &state->workgroups)
		for (size_t i = 0; i < workgroup->wave_count; i++)
			state->waves.items[workgroup->first_wave + i].workgroup = workgroup;
	if (!decoder->lost_entries && !decoder->core->sections.lost)
		return;
	vec_each(queue, &state->queues)
		queue->waves_known = false;
	vec_push(&state->problems,
		 xasprintf("the CUDA core is damaged: %zu sections and %zu entries are left out",
			   decoder->core->sections.lost, decoder->lost_entries));
}

static void core_destroy(void *pointer)
{
	struct cuda_core *core = pointer;

	vec_each(grid, &core->grids)
		free(grid->kernel.arguments.items);
	map_deinit(&core->relocations);
	free(core->sections.items);
	free(core->modules.items);
	free(core->grids.items);
	free(core->warps.items);
	free(core->parts.items);
	free(core);
}

struct error *cuda_core_decode(struct memory *memory, struct address_range file,
			       struct gpu_state *state)
{
	struct cuda_sections sections;
	struct cuda_metadata_entry metadata = { 0 };
	uint32_t devices = 0;

	TRY(cuda_sections_read(memory, file, &sections));
	each_subsection(section, &sections, sections.items)
	{
		if (section->type == CUDA_DEVICES)
			devices = (uint32_t)(section - sections.items);
		if (section->type == CUDA_METADATA)
			memory_read(memory, section->bytes.start, &metadata,
				    MIN(sizeof(metadata), section->bytes.size));
	}
	if (!devices) {
		free(sections.items);
		return error_new("the CUDA core has no table of devices");
	}

	struct core_decoder decoder = { state, xcalloc(1, sizeof(*decoder.core)),
					.memory = memory };

	decoder.core->sections = sections;
	decoder.core->time = metadata.time;
	*state = (struct gpu_state){ .vendor_state = decoder.core,
				     .destroy_vendor_state = core_destroy };
	decode_devices(&decoder, devices);
	map_deinit(&decoder.grids_by_id);
	return NULL;
}
