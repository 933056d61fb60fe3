/* write_snapshot OUTPUT PE [PART A B C]...
 *
 * Writes a dump of exactly these parts:
 *   memory ADDRESS FILE NAME     the file's bytes; NAME is for a region of that size, or is -
 *   region ADDRESS SIZE NAME     only a name
 *   code   BIAS FILE URI         an embedded code object
 *   waves  PC GFX_VERSION LANES  a workgroup of three at one PC, of which the last has a page fault
 * In wave W, sN holds 0x5W0000 + N; lane L of vN holds 0x6WNNLL, and of aN 0xaWNNLL, but v1 holds
 * 1 in every lane. Word 9 of the LDS is 0xc0ffee, and the others are 0. */
#include <string.h>
#include <sys/stat.h>

#include "schema/amdgpu/family.h"
#include "tests/support/core_builder.h"
#include "tests/support/test.h"

enum { WAVES = 3, SGPRS = 16, VECTORS = 8, LDS_WORDS = 128, FIRST_WITHOUT_AGPRS = 100000 };

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

/* The builder owns the bytes. */
static void *read_whole(struct core_builder *builder, const char *path, size_t *size)
{
	AUTO_FCLOSE FILE *file = must_exist(fopen(path, "re"));
	struct stat status;

	assert_int_equal(fstat(fileno(file), &status), 0);
	*size = (size_t)status.st_size;

	void *bytes = *vec_push(&builder->buffers, xmalloc(*size));

	assert_int_equal(fread(bytes, 1, *size, file), *size);
	return bytes;
}

static void add_region(struct core_builder *builder, uint64_t address, uint64_t size,
		       const char *name)
{
	if (strcmp(name, "-") != 0)
		FACT(&builder->facts, "regions", FACT_INT("address", address),
		     FACT_INT("size", size), FACT_TEXT("kind", "heap"), FACT_TEXT("name", name));
}

static void add_waves(struct core_builder *builder, uint64_t pc, unsigned lanes)
{
	static const uint32_t lds[LDS_WORDS] = { [9] = 0xc0ffee };
	uint32_t sgprs[WAVES][SGPRS], vgprs[WAVES][VECTORS][MAX_LANES],
		agprs[WAVES][VECTORS][MAX_LANES];
	struct saved_wave waves[WAVES];
	struct saved_workgroup workgroup = {
		.lane_count = lanes,
		.sgpr_count = SGPRS,
		.vgpr_count = VECTORS,
		.agpr_count = builder->gpu.gfx_target_version < FIRST_WITHOUT_AGPRS ? VECTORS : 0,
		.lds = lds,
		.lds_size = sizeof(lds),
		.waves = waves,
		.wave_count = WAVES,
	};

	for (uint32_t wave = 0; wave < WAVES; wave++) {
		for (uint32_t i = 0; i < SGPRS; i++)
			sgprs[wave][i] = 0x500000 | wave << 16 | i;
		for (uint32_t i = 0; i < VECTORS * MAX_LANES; i++) {
			uint32_t vector = i / MAX_LANES, lane = i % MAX_LANES;
			uint32_t mark = wave << 16 | vector << 8 | lane;

			vgprs[wave][vector][lane] = vector == 1 ? 1 : 0x600000 | mark;
			agprs[wave][vector][lane] = 0xa00000 | mark;
		}
		waves[wave] = (struct saved_wave){
			.pc = pc,
			.exec = 0xf0,
			.m0 = 0x1234,
			.fault = wave == WAVES - 1 ? SAVED_PAGE_FAULT : SAVED_NO_FAULT,
			.wave_in_group = wave,
			.sgprs = sgprs[wave],
			.vgprs = vgprs[wave][0],
			.agprs = agprs[wave][0],
			.vector_stride = MAX_LANES,
		};
	}
	core_builder_add_queue(builder, &(struct built_queue){
						.kernel_entry = pc,
						.grid_size = { WAVES * lanes, 1, 1 },
						.workgroup_size = { WAVES * lanes, 1, 1 },
						.workgroups = &workgroup,
						.workgroup_count = 1,
					});
}

static void add_part(struct core_builder *builder, char **words)
{
	uint64_t address = number(words[1]);
	size_t size;

	if (strcmp(words[0], "waves") == 0) {
		add_waves(builder, address, (unsigned)number(words[3]));
		return;
	}
	if (strcmp(words[0], "region") == 0) {
		add_region(builder, address, number(words[2]), words[3]);
		return;
	}

	void *bytes = read_whole(builder, words[2], &size);

	if (strcmp(words[0], "code") == 0) {
		core_builder_list_code(builder, words[3], address);
		vec_push(&builder->contents.images, { words[3], bytes, size, .address = 0 });
	} else {
		vec_push(&builder->contents.ranges,
			 { .start = address, .size = size, .data = bytes });
		add_region(builder, address, size, words[3]);
	}
}

int main(int argc, char **argv)
{
	if (argc % 4 != 3)
		return EXIT_USAGE;

	struct built_gpu gpu = { .pid = 100 + (uint32_t)number(argv[2]) };

	for (int i = 3; i < argc; i += 4)
		if (strcmp(argv[i], "waves") == 0)
			gpu.gfx_target_version = (uint32_t)number(argv[i + 2]);

	CLEANUP(core_builder_destroy_at) struct core_builder *builder = core_builder_create(gpu);

	FACT(&builder->facts, "snapshots", FACT_INT("pe", number(argv[2])),
	     FACT_INT("pid", gpu.pid));
	for (int i = 3; i < argc; i += 4)
		add_part(builder, argv + i);
	assert_ok(core_builder_save(builder, argv[1]));
	return EXIT_SUCCESS;
}
