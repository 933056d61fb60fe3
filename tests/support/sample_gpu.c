#include "tests/support/sample_gpu.h"

#include "schema/base/bits.h"

struct registers {
	uint32_t sgprs[SAMPLE_SGPRS], vgprs[SAMPLE_VGPRS][64], agprs[SAMPLE_AGPRS][64];
};

static void fill_private(void *context, size_t wave, unsigned lane, void *bytes, size_t size)
{
	(void)context;
	for (size_t i = 0; i < size / 4; i++)
		((uint32_t *)bytes)[i] = sample_word(SAMPLE_PRIVATE, wave, i, lane);
}

static struct saved_wave make_wave(struct sample sample, uint32_t number, struct registers *r)
{
	bool is_stopped = number / 2 == 1;

	for (size_t i = 0; i < SAMPLE_SGPRS; i++)
		r->sgprs[i] = sample_word(SAMPLE_SGPR, number, i, 0);
	for (size_t lane = 0; lane < 64; lane++) {
		for (size_t i = 0; i < SAMPLE_VGPRS; i++)
			r->vgprs[i][lane] = sample_word(SAMPLE_VGPR, number, i, lane);
		for (size_t i = 0; i < SAMPLE_AGPRS; i++)
			r->agprs[i][lane] = sample_word(SAMPLE_AGPR, number, i, lane);
	}
	return (struct saved_wave){
		.pc = SAMPLE_ENTRY + 4 * number,
		.exec = (0xe0e1e2e3e4e5e600 + number) & low_bits(sample.lane_count),
		.vcc = (0xc0c1c2c3c4c5c600 + number) & low_bits(sample.lane_count),
		.m0 = 0x700 + number,
		.mode = 0x3f0,
		.scc = number % 2,
		.trap_id = is_stopped ? sample.trap_id : 0,
		.fault = is_stopped ? sample.fault : SAVED_NO_FAULT,
		.workgroup = { 2 - number / 2, number / 2, number / 4 * 5 },
		/* The wave that is saved first, with the LDS, is not wave 0. */
		.wave_in_group = 1 - number % 2,
		.sgprs = r->sgprs,
		.vgprs = r->vgprs[0],
		.agprs = r->agprs[0],
		.vector_stride = 64,
	};
}

struct core_builder *sample_build(struct sample sample)
{
	struct core_builder *builder = core_builder_create(sample.gpu);
	uint32_t lanes = sample.lane_count = sample.lane_count ?: 64;
	uint32_t major = builder->gpu.gfx_target_version / 10000;
	struct saved_workgroup groups[SAMPLE_WORKGROUPS];
	struct saved_wave waves[SAMPLE_WAVES];
	struct registers registers[SAMPLE_WAVES];
	uint32_t lds[SAMPLE_WORKGROUPS][SAMPLE_WORDS];

	for (uint32_t i = 0; i < SAMPLE_WAVES; i++)
		waves[i] = make_wave(sample, i, &registers[i]);
	for (size_t i = 0; i < SAMPLE_WORKGROUPS; i++) {
		for (size_t word = 0; word < SAMPLE_WORDS; word++)
			lds[i][word] = sample_word(SAMPLE_LDS, i, word, 0);
		groups[i] = (struct saved_workgroup){
			.lane_count = lanes,
			.sgpr_count = SAMPLE_SGPRS,
			.vgpr_count = SAMPLE_VGPRS,
			.agpr_count = major == 9 ? SAMPLE_AGPRS : 0,
			.shared_vgpr_count = major == 10 && lanes == 64 && i == 1 ? 8 : 0,
			.lds = lds[i],
			.lds_size = sizeof(lds[i]),
			.waves = &waves[2 * i],
			.wave_count = 2,
		};
	}
	core_builder_list_code(builder, "file:///opt/app#offset=4096&size=99", SAMPLE_ENTRY - 4096);
	/* The last workgroup along x is 5 work-items short. */
	core_builder_add_queue(builder, &(struct built_queue){
						.packet_id = SAMPLE_PACKET_ID,
						.kernel_entry = SAMPLE_ENTRY,
						.kernarg = 0x5000,
						.kernarg_size = 24,
						.workgroup_size = { 2 * lanes },
						.grid_size = { 6 * lanes - 5, 3, 6 },
						.private_size = SAMPLE_WORDS * 4,
						.fill_private = fill_private,
						.workgroups = groups,
						.workgroup_count = SAMPLE_WORKGROUPS,
					});
	return builder;
}
