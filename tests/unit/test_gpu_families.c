/* The decoder against the encoder, and against the answers of AMD's library, for each family. */
#include <inttypes.h>

#include "schema/amdgpu/wave.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/text.h"
#include "tests/support/decoded_gpu.h"
#include "tests/support/sample_gpu.h"
#include "tests/support/test.h"

#define DECODED CLEANUP(decoded_gpu_deinit) struct decoded_gpu

static const struct chip {
	const char *target;
	uint32_t version, xcc_count;
	unsigned lanes;
	uint32_t lds_unit;
} chips[] = {
	{ "gfx908", 90008, 1, 64, 512 },    { "gfx90a", 90010, 1, 64, 512 },
	{ "gfx942", 90402, 8, 64, 512 },    { "gfx950", 90500, 2, 64, 1280 },
	{ "gfx1010", 100100, 1, 32, 512 },  { "gfx1010", 100100, 1, 64, 512 },
	{ "gfx1030", 100300, 1, 32, 512 },  { "gfx1030", 100300, 1, 64, 512 },
	{ "gfx1100", 110000, 1, 32, 512 },  { "gfx1151", 110501, 1, 64, 512 },
	{ "gfx1201", 120001, 1, 32, 512 },  { "gfx1201", 120001, 1, 64, 512 },
	{ "gfx1250", 120500, 2, 32, 1024 },
};

static struct decoded_gpu decode(struct sample sample)
{
	CLEANUP(core_builder_destroy_at) struct core_builder *builder = sample_build(sample);

	return decoded_gpu_from(builder);
}

static struct sample sample_of(const struct chip *chip)
{
	return (struct sample){
		.gpu = { .gfx_target_version = chip->version, .xcc_count = chip->xcc_count },
		.lane_count = chip->lanes,
	};
}

static size_t number_of(const struct wave *wave)
{
	assert_in_range(wave->pc, SAMPLE_ENTRY, SAMPLE_ENTRY + 4 * (SAMPLE_WAVES - 1));
	return (wave->pc - SAMPLE_ENTRY) / 4;
}

static void check_scalars(const struct wave *wave, size_t number, unsigned lanes)
{
	assert_int_equal(wave->exec, (0xe0e1e2e3e4e5e600 + number) & low_bits(lanes));
	assert_int_equal(amdgpu_wave(wave)->vcc, (0xc0c1c2c3c4c5c600 + number) & low_bits(lanes));
	assert_int_equal(amdgpu_wave(wave)->m0, 0x700 + number);
	assert_int_equal(amdgpu_wave(wave)->mode, 0x3f0);
	assert_int_equal(amdgpu_wave(wave)->scc, number % 2);
	assert_int_equal(wave->stop, WAVE_NOT_STOPPED);
	assert_int_equal(wave->sgprs[39], sample_word(SAMPLE_SGPR, number, 39, 0));
	assert_int_equal(wave->workgroup[0], 2 - number / 2);
	assert_int_equal(wave->workgroup[1], number / 2);
	assert_int_equal(wave->workgroup[2], number / 4 * 5);
	assert_int_equal(wave->wave_in_group, 1 - number % 2);
	assert_int_equal(wave->existing_lanes, low_bits(number ? lanes : lanes - 5));
	assert_int_equal(wave->dispatch->packet_id, SAMPLE_PACKET_ID);
	assert_int_equal(wave->dispatch->kernel_entry, SAMPLE_ENTRY);
}

static void check_memory(const struct wave *wave, struct memory *memory, size_t number)
{
	const struct gpu_device *device = wave->device;
	unsigned last = wave->slot->lane_count - 1U;
	uint32_t lanes[MAX_LANES], word;
	uint64_t pair;

	assert_true(wave_read_vgpr(wave, memory, 4, lanes));
	assert_int_equal(lanes[last], sample_word(SAMPLE_VGPR, number, 4, last));
	assert_false(wave_read_vgpr(wave, memory, wave->slot->vgpr_count, lanes));
	assert_int_equal(wave_read_agpr(wave, memory, 2, lanes),
			 device->family->generation == GFX9);
	if (device->family->generation == GFX9)
		assert_int_equal(lanes[last], sample_word(SAMPLE_AGPR, number, 2, last));
	assert_true(wave_read_generic(wave, memory, 0, device->lds_aperture.start + 8, &word, 4));
	assert_int_equal(word, sample_word(SAMPLE_LDS, number / 2, 2, 0));
	assert_false(wave_read_lds(wave, memory, wave->slot->workgroup->lds.size - 3, &word, 4));

	assert_true(wave_read_private(wave, memory, last, 4, &pair, 8));
	assert_int_equal((uint32_t)pair, sample_word(SAMPLE_PRIVATE, number, 1, last));
	assert_int_equal(pair >> 32, sample_word(SAMPLE_PRIVATE, number, 2, last));
	assert_true(wave_read_generic(wave, memory, last, device->private_aperture.start + 6, &word,
				      4));
	assert_int_equal(word, (uint32_t)(pair >> 16));
	assert_false(wave_read_private(wave, memory, last + 1, 0, &word, 4));
	assert_false(wave_read_private(wave, memory, 0, wave->slot->scratch.size / (last + 1) - 3,
				       &word, 4));
}

TEST(every_family_gives_back_what_was_saved)
{
	for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++) {
		DECODED gpu = decode(sample_of(chip));
		unsigned seen = 0;

		assert_string_equal(gpu.state.devices.items[0].target, chip->target);
		assert_int_equal(gpu.state.problems.count, 0);
		assert_int_equal(gpu.state.workgroups.count, SAMPLE_WORKGROUPS);
		assert_int_equal(gpu.state.waves.count, SAMPLE_WAVES);
		for (size_t i = 0; i < SAMPLE_WAVES; i++) {
			struct wave wave = decoded_gpu_wave(&gpu, i);

			seen |= 1U << number_of(&wave);
			assert_int_equal(wave.slot->workgroup->lds.size, chip->lds_unit);
			check_scalars(&wave, number_of(&wave), chip->lanes);
			check_memory(&wave, gpu.memory, number_of(&wave));
		}
		assert_int_equal(seen, low_bits(SAMPLE_WAVES));
	}
}

static void check_stop(struct sample sample, enum wave_stop stop)
{
	DECODED gpu = decode(sample);

	for (size_t i = 0; i < SAMPLE_WAVES; i++) {
		struct wave wave = decoded_gpu_wave(&gpu, i);

		assert_int_equal(wave.stop, number_of(&wave) / 2 == 1 ? stop : WAVE_NOT_STOPPED);
		assert_int_equal(wave.has_identity, !sample.gpu.lacks_identity);
	}
}

TEST(stopped_waves_give_their_reason_and_real_pc)
{
	static const struct {
		uint8_t trap_id;
		enum saved_fault fault;
		enum wave_stop stop;
	} cases[] = {
		{ 1, SAVED_NO_FAULT, WAVE_BREAKPOINT },
		{ 2, SAVED_NO_FAULT, WAVE_ABORTED },
		{ 3, SAVED_NO_FAULT, WAVE_DEBUG_TRAP },
		{ 7, SAVED_NO_FAULT, WAVE_TRAPPED },
		{ 0, SAVED_PAGE_FAULT, WAVE_PAGE_FAULT },
		{ 0, SAVED_ILLEGAL_ADDRESS, WAVE_ILLEGAL_ADDRESS },
		{ 0, SAVED_ILLEGAL_INSTRUCTION, WAVE_ILLEGAL_INSTRUCTION },
		{ 0, SAVED_DIVISION_BY_ZERO, WAVE_ARITHMETIC_EXCEPTION },
	};

	for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++) {
		for (size_t i = 0; i < COUNT_OF(cases); i++) {
			struct sample sample = sample_of(chip);

			sample.trap_id = cases[i].trap_id;
			sample.fault = cases[i].fault;
			check_stop(sample, cases[i].stop);
		}
	}
}

TEST(junk_in_trap_temporaries_stops_no_wave)
{
	for (uint64_t seed = 0; seed < 20; seed++)
		check_stop((struct sample){ .gpu = { .gfx_target_version = 90010,
						     .lacks_identity = true,
						     .junk_seed = seed * 1000 },
					    .trap_id = 2 },
			   WAVE_ABORTED);
}

static const struct system_register *find_register(const struct system_register *registers,
						   size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(registers[i].name, name) == 0)
			return &registers[i];
	return NULL;
}

TEST(system_registers_have_their_family_s_names)
{
	for (const struct chip *chip = chips; chip < chips + COUNT_OF(chips); chip++) {
		DECODED gpu = decode(sample_of(chip));
		struct wave wave = decoded_gpu_wave(&gpu, 0);
		struct system_register all[SYSTEM_REGISTER_LIMIT];
		size_t count = wave_system_registers(&wave, all);
		bool is_gfx12 = chip->version >= 120000;

		assert_int_equal(find_register(all, count, "exec")->size, chip->lanes / 8);
		assert_int_equal(find_register(all, count, is_gfx12 ? "ttmp9" : "ttmp8")->value, 2);
		assert_int_equal(
			find_register(all, count, is_gfx12 ? "excp_flag_user" : "trapsts")->value,
			0x20);
		assert_null(find_register(all, count, is_gfx12 ? "trapsts" : "state_priv"));
		assert_null(find_register(all, count, "ttmp0"));
	}
}

/* Pins the input, so that the encoder and the decoder cannot drift away from AMD's together. */
static uint64_t hash_save_areas(struct decoded_gpu *gpu)
{
	uint64_t hash = 0;

	vec_each(kept, &gpu->state.ranges) {
		if (kept->kind != GPU_RANGE_CONTROL && kept->kind != GPU_RANGE_WAVES)
			continue;

		AUTO_FREE void *bytes = xmalloc(kept->range.size);

		assert_true(memory_read(gpu->memory, kept->range.start, bytes, kept->range.size));
		hash = hash_bytes(hash, bytes, kept->range.size);
	}
	return hash;
}

static char *describe_wave(const struct wave *wave, struct memory *memory)
{
	uint32_t vgpr[MAX_LANES], agpr[MAX_LANES], lds, private;
	AUTO_FREE char *place =
		wave->has_identity ?
			xasprintf("%u,%u,%u %u", wave->workgroup[0], wave->workgroup[1],
				  wave->workgroup[2], wave->wave_in_group) :
			xstrdup("?,?,? ?");
	AUTO_FREE char *a2 =
		wave_read_agpr(wave, memory, 2, agpr) ? xasprintf("0x%x", agpr[0]) : xstrdup("-");

	assert_true(wave_read_vgpr(wave, memory, 0, vgpr));
	assert_true(wave_read_lds(wave, memory, 4, &lds, sizeof(lds)));
	assert_true(wave_read_private(wave, memory, 1, 0, &private, sizeof(private)));
	return xasprintf("\n%s 0x%" PRIx64 " 0x%" PRIx64 " 0x%x 0x%x %s 0x%x 0x%" PRIx64
			 " 0x%x %s 0x%x\n",
			 place, wave->pc, wave->exec, wave->sgprs[32], vgpr[1],
			 wave_stop_name(wave->stop) ?: "-", lds, amdgpu_wave(wave)->vcc,
			 amdgpu_wave(wave)->m0, a2, private);
}

/* TEXT is one case, from after its keyword. */
static void check_answers(char *text)
{
	uint32_t numbers[6];

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		numbers[i] = (uint32_t)strtoul(text, &text, 10);

	DECODED gpu = decode((struct sample){
		.gpu = { .gfx_target_version = numbers[0],
			 .xcc_count = numbers[2],
			 .lacks_identity = numbers[3] },
		.lane_count = numbers[1],
		.trap_id = (uint8_t)numbers[4],
		.fault = numbers[5],
	});

	assert_int_equal(hash_save_areas(&gpu), strtoull(text, &text, 16));
	for (size_t i = 0; i < SAMPLE_WAVES; i++) {
		struct wave wave = decoded_gpu_wave(&gpu, i);
		AUTO_FREE char *line = describe_wave(&wave, gpu.memory);

		if (!strstr(text, line))
			fail_msg("GPU %u: we read%sbut AMD's library read%s", numbers[0], line,
				 text);
	}
}

TEST(waves_are_as_amd_dbgapi_read_them)
{
	static const char keyword[] = "\ncase ";
	AUTO_FREE char *text = NULL;
	size_t count = 0;

	assert_ok(text_read_file(SOURCE_DIR "/tests/unit/data/amd_dbgapi_waves.txt", &text));
	for (char *start = strstr(text, keyword), *end; start; start = end, count++) {
		start += strlen(keyword);
		end = strstr(start, keyword);

		AUTO_FREE char *one = strndup(start, end ? (size_t)(end - start) : strlen(start));

		check_answers(one);
	}
	assert_int_equal(count, 29);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_family_gives_back_what_was_saved),
		cmocka_unit_test(stopped_waves_give_their_reason_and_real_pc),
		cmocka_unit_test(junk_in_trap_temporaries_stops_no_wave),
		cmocka_unit_test(system_registers_have_their_family_s_names),
		cmocka_unit_test(waves_are_as_amd_dbgapi_read_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
