#include "tests/support/made_wave.h"

#include "schema/base/bits.h"

enum { VGPR_ADDRESS = 0x100000, SCRATCH_ADDRESS = 0x200000, SGPR_COUNT = 102 };

struct made_wave *made_wave_create(struct code_image *image, uint32_t gfx_target_version,
				   unsigned lane_count)
{
	struct made_wave *made = xcalloc(1, sizeof(*made));

	test_memory_add(&made->memory, VGPR_ADDRESS, made->vgprs, sizeof(made->vgprs));
	test_memory_add(&made->memory, SCRATCH_ADDRESS, made->scratch, sizeof(made->scratch));
	made->device.vendor = &amdgpu_vendor;
	made->device.family = gpu_family_find(gfx_target_version);
	made->slot = (struct wave_slot){ .workgroup = &made->workgroup,
					 .vgprs = VGPR_ADDRESS,
					 .vgpr_count = MADE_WAVE_VGPRS,
					 .sgpr_count = SGPR_COUNT,
					 .lane_count = (uint8_t)lane_count,
					 .scratch = { SCRATCH_ADDRESS, sizeof(made->scratch) } };
	made->wave = (struct wave){ .slot = &made->slot,
				    .device = &made->device,
				    .exec = low_bits(lane_count),
				    .existing_lanes = low_bits(lane_count) };
	code_map_add(&made->code, image, MADE_WAVE_BIAS, 0);
	made->unwinder = unwinder_create(&made->code, &made->memory.memory);
	return made;
}

void made_wave_destroy(struct made_wave *made)
{
	unwinder_destroy(made->unwinder);
	code_image_destroy(made->code.objects.items[0].image);
	code_map_deinit(&made->code);
	free(made);
}

uint32_t *made_wave_vgpr(struct made_wave *made, unsigned number)
{
	return &made->vgprs[number * made->slot.lane_count];
}
