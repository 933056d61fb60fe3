#include "schema/amdgpu/wave.h"

#include <string.h>

#include "schema/amdgpu/layout.h"

enum {
	GFX9_SGPR_END = 108,
	GFX10_VCC = 106,
	STATUS_HANDLER_HALT = 18,
	STATUS_FATAL_HALT = 23,
	STATUS_NO_VGPRS = 24,
	FIRST_PARKING_RUNTIME = 9,
	FIRST_MARKING_RUNTIME = 10,
};

/* Status and exception bits, which each generation keeps in different registers. */
struct conditions {
	bool halted, page_fault, illegal_address, illegal_instruction, arithmetic;
};

static const struct save_layout *layout_of(const struct wave *wave)
{
	return wave->device->family->layout;
}

static uint64_t pair_at(const uint32_t *words)
{
	return words[0] | (uint64_t)words[1] << 32;
}

static void decode_scalars(struct wave *wave)
{
	struct amdgpu_wave *own = amdgpu_wave(wave);
	const uint32_t *hwregs = own->hwregs;
	enum gpu_generation generation = wave->device->family->generation;

	own->m0 = hwregs[HWREG_M0];
	wave->pc = pair_at(&hwregs[HWREG_PC]) & low_bits(layout_of(wave)->pc_bits);
	wave->exec = pair_at(&hwregs[HWREG_EXEC]) & low_bits(wave->slot->lane_count);
	if (generation == GFX9) {
		unsigned end = MIN(wave->slot->sgpr_count, GFX9_SGPR_END);

		own->vcc = pair_at(&wave->sgprs[end - 2]);
		own->flat_scratch = pair_at(&wave->sgprs[end - 6]);
		own->mode = hwregs[HWREG_GFX9_MODE];
	} else {
		own->vcc = pair_at(&wave->sgprs[GFX10_VCC]) & low_bits(wave->slot->lane_count);
		own->flat_scratch = pair_at(&hwregs[HWREG_GFX10_FLAT_SCRATCH]);
		own->mode = hwregs[HWREG_GFX10_MODE];
	}
	if (generation == GFX12) {
		own->status = hwregs[HWREG_GFX12_STATUS];
		own->scc = bit_of(hwregs[HWREG_GFX12_STATE], 9);
	} else {
		own->status = hwregs[HWREG_STATUS];
		own->scc = bit_of(own->status, 0);
		own->in_barrier_bit = bit_of(own->status, 12);
	}
	own->vgprs_void = generation >= GFX11 && bit_of(own->status, STATUS_NO_VGPRS);
	own->scratch_conflict = wave->device->family->flat_scratch && wave->slot->scratch.size &&
				own->flat_scratch != wave->slot->scratch.start;
}

static struct conditions decode_conditions(const struct wave *wave)
{
	const struct amdgpu_wave *own = amdgpu_wave(wave);
	const uint32_t *hwregs = own->hwregs;
	uint32_t raised = hwregs[HWREG_TRAPSTS];

	if (wave->device->family->generation != GFX12)
		return (struct conditions){
			.halted = bit_of(own->status, 13),
			.page_fault = bit_of(raised, 28),
			.illegal_address = bit_of(raised, 8),
			.illegal_instruction = bit_of(raised, 11),
			.arithmetic = raised & bit_field(own->mode, 18, 12),
		};
	raised = hwregs[HWREG_GFX12_EXCEPTIONS];
	return (struct conditions){
		.halted = bit_of(hwregs[HWREG_GFX12_STATE], 14),
		.page_fault = bit_of(raised, 12),
		.illegal_address = bit_of(raised, 4),
		.illegal_instruction = bit_of(raised, 6),
		.arithmetic = hwregs[HWREG_GFX12_USER_EXCEPTIONS] &
			      bit_field(hwregs[HWREG_GFX12_TRAP_CONTROL], 6, 0),
	};
}

/* ttmp6 holds junk unless something is known to have written it. */
static bool is_stopped_by_handler(const struct gpu_state *state, const struct wave *wave)
{
	const struct amdgpu_wave *own = amdgpu_wave(wave);
	bool marked = state->runtime_version >= FIRST_MARKING_RUNTIME &&
		      bit_of(own->status, STATUS_HANDLER_HALT);

	if (!bit_of(own->ttmps[6], 30))
		return false;
	switch (layout_of(wave)->ttmps) {
	case TTMPS_CLASSIC:
		/* gfx1036 leaves junk though its driver says otherwise. The handler also halts. */
		return marked || (wave->device->records_identity && decode_conditions(wave).halted);
	case TTMPS_GFX942:
		return marked || bit_of(own->ttmps[11], 31);
	default:
		return bit_of(own->ttmps[8], 31);
	}
}

static enum wave_stop find_stop(const struct wave *wave, bool by_handler)
{
	const struct amdgpu_wave *own = amdgpu_wave(wave);
	static const enum wave_stop traps[] = { WAVE_HALTED, WAVE_BREAKPOINT, WAVE_ABORTED,
						WAVE_DEBUG_TRAP };
	struct conditions conditions = decode_conditions(wave);
	bool is_fatal = bit_of(own->status, STATUS_FATAL_HALT);
	uint32_t trap = layout_of(wave)->ttmps == TTMPS_GFX1250 ?
				bit_field(own->ttmps[11], 31, 28) :
				bit_field(own->ttmps[6], 28, 25);

	if (!by_handler && !conditions.halted && !is_fatal)
		return WAVE_NOT_STOPPED;
	if (conditions.page_fault)
		return WAVE_PAGE_FAULT;
	if (conditions.illegal_address)
		return WAVE_ILLEGAL_ADDRESS;
	if (conditions.illegal_instruction)
		return WAVE_ILLEGAL_INSTRUCTION;
	if (is_fatal)
		return WAVE_FATAL_HALT;
	if (!by_handler)
		return WAVE_HALTED;
	if (!trap && conditions.arithmetic)
		return WAVE_ARITHMETIC_EXCEPTION;
	return trap < COUNT_OF(traps) ? traps[trap] : WAVE_TRAPPED;
}

static void decode_stop(const struct gpu_state *state, struct wave *wave)
{
	const struct amdgpu_wave *own = amdgpu_wave(wave);
	const struct save_layout *layout = layout_of(wave);
	bool by_handler = is_stopped_by_handler(state, wave);
	/* A runtime whose version is unknown is far more likely new than old. */
	bool is_old = state->runtime_version && state->runtime_version < FIRST_PARKING_RUNTIME;
	bool parks = layout->parking == PARKS_ALWAYS ||
		     (layout->parking == PARKS_SINCE_RUNTIME_9 && !is_old);

	wave->stop = find_stop(wave, by_handler);
	if (by_handler && parks)
		wave->pc = (uint64_t)bit_field(own->ttmps[11], 22, 7) << 32 |
			   own->ttmps[layout->ttmps == TTMPS_GFX12 ? 10 : 7];
}

/* A debugger that meets a wave with no identity clears its trap temporaries, and sets a flag. */
static bool is_marked_nameless(const struct gpu_state *state, const struct wave *wave)
{
	const struct amdgpu_wave *own = amdgpu_wave(wave);
	enum ttmp_scheme scheme = layout_of(wave)->ttmps;

	return state->runtime_version >= FIRST_MARKING_RUNTIME && bit_of(own->ttmps[6], 31) &&
	       (scheme == TTMPS_CLASSIC || (scheme == TTMPS_GFX942 && bit_of(own->ttmps[11], 31)));
}

/* Returns the ring slot of the wave's packet. */
static uint32_t decode_identity(struct wave *wave)
{
	const uint32_t *ttmps = amdgpu_wave(wave)->ttmps;

	if (wave->device->family->generation == GFX12) {
		uint32_t y_and_z = bit_of(ttmps[8], 30) ? ttmps[7] : 0;

		wave->workgroup[0] = ttmps[9];
		wave->workgroup[1] = bit_field(y_and_z, 15, 0);
		wave->workgroup[2] = bit_field(y_and_z, 31, 16);
		wave->wave_in_group = bit_field(ttmps[8], 29, 25);
		return bit_field(ttmps[8], 24, 0);
	}
	memcpy(wave->workgroup, &ttmps[8], sizeof(wave->workgroup));
	wave->wave_in_group = bit_field(ttmps[11], 5, 0);
	return layout_of(wave)->ttmps == TTMPS_GFX942 ? bit_field(ttmps[11], 30, 6) :
							bit_field(ttmps[6], 24, 0);
}

static int compare_packet_id(const void *id, const void *dispatch)
{
	return COMPARE(*(const uint64_t *)id, ((const struct gpu_dispatch *)dispatch)->packet_id);
}

static const struct gpu_dispatch *find_dispatch(const struct gpu_state *state,
						const struct gpu_queue *queue, uint32_t ring_slot)
{
	uint64_t slots = queue->ring.size / PACKET_SIZE;

	if (!queue->dispatch_count || ring_slot >= slots)
		return NULL;

	uint64_t id = queue->read_index + (ring_slot + slots - queue->read_index % slots) % slots;

	return bsearch(&id, &state->dispatches.items[queue->first_dispatch], queue->dispatch_count,
		       sizeof(struct gpu_dispatch), compare_packet_id);
}

/* In a cluster, the coordinates are the cluster's, and ttmp6 has 4 bits for each axis within it. */
static void locate_in_cluster(struct wave *wave)
{
	for (unsigned axis = 0; axis < 3; axis++)
		if (wave->dispatch->cluster_size[axis] > 1)
			wave->workgroup[axis] =
				wave->workgroup[axis] * wave->dispatch->cluster_size[axis] +
				(amdgpu_wave(wave)->ttmps[6] >> 4 * axis & 15);
}

/* A workgroup at the edge of the grid is smaller, and its last wave may be partly filled. */
static uint64_t find_existing_lanes(const struct wave *wave)
{
	const struct gpu_dispatch *dispatch = wave->dispatch;
	uint64_t lanes = wave->slot->lane_count, before = wave->wave_in_group * lanes, items = 1;

	if (!dispatch || !wave->has_identity)
		return low_bits((unsigned)lanes);
	for (size_t i = 0; i < COUNT_OF(wave->workgroup); i++) {
		uint64_t size = dispatch->workgroup_size[i], start = size * wave->workgroup[i];

		items *= start < dispatch->grid_size[i] ?
				 MIN(size, dispatch->grid_size[i] - start) :
				 0;
	}
	return low_bits((unsigned)(items > before ? MIN(items - before, lanes) : lanes));
}

bool amdgpu_read_wave(const struct gpu_state *state, struct memory *memory, struct wave *wave)
{
	struct amdgpu_wave *own = amdgpu_wave(wave);
	const struct wave_slot *slot = wave->slot;
	const struct gpu_queue *queue = slot->workgroup->queue;
	uint64_t ttmps = slot->hwregs + (uint64_t)queue->device->family->layout->ttmp_offset;

	if (!memory_read(memory, slot->sgprs, wave->sgprs, slot->sgpr_count * sizeof(uint32_t)) ||
	    !memory_read(memory, slot->hwregs, own->hwregs, sizeof(own->hwregs)) ||
	    !memory_read(memory, ttmps, own->ttmps, sizeof(own->ttmps)))
		return false;
	decode_scalars(wave);
	decode_stop(state, wave);
	wave->has_identity = wave->device->records_identity && !is_marked_nameless(state, wave);
	wave->dispatch = wave->has_identity ? find_dispatch(state, queue, decode_identity(wave)) :
					      queue->sole_dispatch;
	if (wave->has_identity && wave->dispatch)
		locate_in_cluster(wave);
	wave->existing_lanes = find_existing_lanes(wave);
	return true;
}
