#include "analyze/nvidia/residency.h"

#include "schema/base/bits.h"
#include "schema/nvidia/core.h"

enum {
	SCHEDULERS_PER_SM = 4,
	REGISTERS_PER_SCHEDULER = 16384,
	REGISTER_UNIT = 256,
	SHARED_UNIT = 128
};

/* From the table of compute capabilities in the CUDA programming guide. */
static const struct sm_limits {
	unsigned sm, blocks, shared_kib;
} limits[] = {
	{ 80, 32, 164 },  { 86, 16, 100 },  { 87, 16, 164 },  { 89, 24, 100 },	{ 90, 32, 228 },
	{ 100, 32, 228 }, { 103, 32, 228 }, { 120, 24, 100 }, { 121, 24, 100 },
};

struct residency nvidia_residency(const struct gpu_state *state,
				  const struct gpu_dispatch *dispatch, const struct wave_slot *wave,
				  uint64_t warps_per_block)
{
	const struct cuda_core *core = cuda_core_of(state);
	const struct cuda_warp *warp =
		&core->warps.items[core->parts.items[wave - state->waves.items].warp];
	const struct gpu_queue *queue = wave->workgroup->queue;
	const struct sm_limits *of_sm = limits;
	struct residency limit = { UINT64_MAX, NULL };

	while (of_sm < limits + COUNT_OF(limits) && of_sm->sm != warp->sm)
		of_sm++;
	if (of_sm == limits + COUNT_OF(limits) || !warp->grid || !warps_per_block)
		return (struct residency){ 0 };

	uint64_t registers =
		align_up((uint64_t)warp->grid->entry.register_count * WARP_SIZE, REGISTER_UNIT);
	uint64_t shared = align_up(dispatch->lds_size, SHARED_UNIT);

	residency_lower(&limit, of_sm->blocks, "waves");
	residency_lower(&limit,
			(uint64_t)queue->device->max_waves_per_simd * SCHEDULERS_PER_SM /
				warps_per_block,
			"waves");
	if (registers)
		residency_lower(&limit,
				REGISTERS_PER_SCHEDULER / registers * SCHEDULERS_PER_SM /
					warps_per_block,
				"vgprs");
	if (shared)
		residency_lower(&limit, ((uint64_t)of_sm->shared_kib << 10) / shared, "lds");
	limit.workgroups *= queue->device->simd_count / SCHEDULERS_PER_SM;
	return limit.workgroups ? limit : (struct residency){ 0 };
}
