/* Steps compiled functions, and compares their results with the host's. */
#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "schema/base/bits.h"
#include "tests/isa/functions.h"
#include "tests/support/test.h"
#include "tests/support/test_machine.h"

enum {
	ROUNDS = 6,
	STEP_LIMIT = 1000000,
	AREAS_OFFSET = TEST_MEMORY_SIZE / 4 - 32 * AREA_SIZE, /* across a 4 GiB boundary */
	STACK_START = 2 * AREA_SIZE,			      /* above a lane's private area */
	SREG_RETURN = 30,
	SREG_STACK = 32,
};

static const struct function {
	const char *name;
	u64 (*pure)(u64 a, u64 b);
	u64 (*accessing)(u64 a, u64 b, u64 address);
} functions[] = {
#define PURE_ROWS(name) { "vector_" #name, name, NULL }, { "scalar_" #name, name, NULL },
#define MEMORY_ROW(name) { "vector_" #name, NULL, name },
	PURE_FUNCTIONS(PURE_ROWS) MEMORY_FUNCTIONS(MEMORY_ROW)
		MEMORY_ROW(banks){ "wave_prefix_sum", NULL, NULL },
};

struct call {
	struct test_machine *wave;
	const struct function *function;
	bool has_flat_scratch;
	uint64_t exec, arguments[MAX_LANES][3];
	enum address_space spaces[MAX_LANES];
	uint64_t areas[MAX_LANES][AREA_SIZE / 8];
};

static void load_object(Elf *elf, struct test_machine *wave)
{
	const char *file = elf_rawfile(elf, NULL);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		assert_true(segment.p_vaddr + segment.p_filesz <= AREAS_OFFSET);
		memcpy(&wave->memory[segment.p_vaddr], file + segment.p_offset, segment.p_filesz);
	}
}

static uint64_t find_symbol(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (gelf_getshdr(section, &header)->sh_type != SHT_DYNSYM)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			if (strcmp(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
				return TEST_MEMORY_START + symbol.st_value;
	}
	fail_msg("no function %s", name);
	return 0;
}

/* Favours small numbers and the edges of each width. */
static uint64_t random_argument(uint64_t *seed)
{
	uint64_t value = random_next(seed), choice = random_next(seed);
	unsigned shift = choice >> 8 & 63;

	switch (choice % 5) {
	case 0:
		return value >> shift;
	case 1:
		return ~(value >> shift);
	case 2:
		return (UINT64_C(128) << (shift & 56)) - value % 2;
	case 3:
		return value % 5 - 2;
	default:
		return value;
	}
}

static uint8_t *area_word(const struct call *call, size_t lane, unsigned word)
{
	if (call->spaces[lane] == SPACE_PRIVATE)
		return &call->wave->memory[TEST_SCRATCH_OFFSET +
					   (word * call->wave->machine.lane_count + lane) * 4];
	uint8_t *areas = call->spaces[lane] == SPACE_LDS ? call->wave->lds + AREA_SIZE :
							   call->wave->memory + AREAS_OFFSET;

	return areas + lane * AREA_SIZE + word * 4;
}

/* On gfx1250, the flat address of private memory is its process address with the lane on top. */
static uint64_t private_area(const struct test_machine *wave, uint64_t lane)
{
	uint64_t start = wave->machine.private_aperture.start;

	return wave->isa == ISA_GFX1250 ?
		       start | lane << 52 | (TEST_MEMORY_START + TEST_SCRATCH_OFFSET) / 32 :
		       start;
}

static void place_area(struct call *call, size_t lane, uint64_t *seed)
{
	const char *name = call->function->name;
	const uint64_t addresses[] = {
		[SPACE_GLOBAL] = TEST_MEMORY_START + AREAS_OFFSET + lane * AREA_SIZE,
		[SPACE_LDS] = TEST_LDS_APERTURE + (lane + 1) * AREA_SIZE,
		[SPACE_PRIVATE] = private_area(call->wave, lane),
	};

	call->spaces[lane] = strstr(name, "flat") ? (enum address_space)(random_next(seed) % 3) :
			     strstr(name, "lds")  ? SPACE_LDS :
						    SPACE_GLOBAL;
	call->arguments[lane][2] = addresses[call->spaces[lane]];
	for (unsigned i = 0; i < AREA_SIZE / 8; i++)
		call->areas[lane][i] = random_next(seed);
	for (unsigned word = 0; word < AREA_SIZE / 4; word++)
		memcpy(area_word(call, lane, word), (uint8_t *)call->areas[lane] + word * 4, 4);
}

/* Whatever the calling convention leaves undefined holds junk. */
static void prepare(struct call *call, uint64_t *seed)
{
	struct test_machine *wave = call->wave;

	for (unsigned number = 4; number < SREG_FLAT_SCRATCH; number += 2)
		test_set_pair(wave, number, random_next(seed));
	memset(wave->machine.sreg_taints, 0, sizeof(wave->machine.sreg_taints));
	for (unsigned number = 0; number < FIRST_AGPR; number++)
		memset(test_vector(wave, number)->taints, 0, MAX_LANES * sizeof(taint_t));
	for (unsigned number = 0; number < 64; number++)
		for (size_t lane = 0; lane < MAX_LANES; lane++)
			test_vector(wave, number)->values[lane] = (uint32_t)random_next(seed);
	each_lane(lane, call->exec) {
		call->arguments[lane][0] = random_argument(seed);
		call->arguments[lane][1] = random_argument(seed);
		place_area(call, lane, seed);
		for (unsigned word = 0; word < 6; word++)
			test_vector(wave, word)->values[lane] =
				(uint32_t)(call->arguments[lane][word / 2] >> word % 2 * 32);
	}
	test_set_pair(wave, SREG_EXEC, call->exec);
	test_set_pair(wave, SREG_RETURN, 0);
	wave->machine.sregs[SREG_STACK] =
		STACK_START * (call->has_flat_scratch ? 1 : wave->machine.lane_count);
	wave->machine.mode = 0xf0; /* denormals are kept */
}

static void run_to_return(const struct call *call)
{
	struct test_machine *wave = call->wave;

	for (unsigned steps = 0; wave->machine.pc; steps++) {
		uint64_t offset = wave->machine.pc - TEST_MEMORY_START;
		char name[INSTRUCTION_NAME_SIZE];
		struct instruction instruction;

		assert_true(steps < STEP_LIMIT && offset < AREAS_OFFSET);
		assert_true(instruction_decode(wave->isa, wave->machine.lane_count,
					       &wave->memory[offset], MAX_INSTRUCTION_SIZE,
					       &instruction));
		enum step_result result = machine_step(&wave->machine, &wave->bus, &instruction);

		if (result >= STEP_END)
			fail_msg("%s: %s at %#lx gave %d", call->function->name,
				 instruction_name(&instruction, name), offset, result);
	}
}

static void check_lane(struct call *call, size_t lane)
{
	const struct function *function = call->function;
	const struct vector *low = test_vector(call->wave, 0), *high = test_vector(call->wave, 1);
	bool uniform = strstr(function->name, "scalar_");
	const uint64_t *in = call->arguments[uniform ? (size_t)__builtin_ctzll(call->exec) : lane];
	uint64_t got = (uint64_t)high->values[lane] << 32 | low->values[lane];
	uint64_t expected = function->pure ?
				    function->pure(in[0], in[1]) :
				    function->accessing(in[0], in[1], (uintptr_t)call->areas[lane]);

	if (got != expected || low->taints[lane] || high->taints[lane])
		fail_msg("%s(%#lx, %#lx) gave %#lx with taint %#x, not %#lx", function->name, in[0],
			 in[1], got, low->taints[lane] | high->taints[lane], expected);
	for (unsigned word = 0; word < AREA_SIZE / 4; word++)
		assert_memory_equal(area_word(call, lane, word),
				    (uint8_t *)call->areas[lane] + word * 4, 4);
}

static void check_prefix_sum(struct call *call)
{
	size_t first = (size_t)__builtin_ctzll(call->exec);
	uint32_t sum = (uint32_t)call->areas[first][0];

	each_lane(lane, call->exec) {
		assert_lane(call->wave, 0, lane, sum, 0);
		sum += (uint32_t)call->arguments[lane][0];
	}
	assert_memory_equal(area_word(call, first, 0), &sum, sizeof(sum));
}

static void check_object(const struct gpu_family *family, unsigned lanes, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/isa/%s.co", BINARY_DIR, name);
	AUTO_FREE struct test_machine *wave = test_machine_create(family->isa, lanes);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	uint64_t seed = 1;

	assert_non_null(elf);
	load_object(elf, wave);
	for (size_t i = 0; i < COUNT_OF(functions) * ROUNDS; i++) {
		const uint64_t masks[] = { UINT64_MAX, random_next(&seed) | 1U << 9,
					   UINT64_C(1) << random_next(&seed) % lanes };
		struct call call = { wave, &functions[i / ROUNDS], family->flat_scratch,
				     .exec = masks[i % 3] & low_bits(lanes) };

		if (call.function->accessing == banks && strcmp(name, "gfx1250-wave32-O2") != 0)
			continue;
		prepare(&call, &seed);
		wave->machine.pc = find_symbol(elf, call.function->name);
		run_to_return(&call);
		assert_int_equal(test_get_pair(wave, SREG_EXEC), call.exec);
		if (!call.function->pure && !call.function->accessing) {
			check_prefix_sum(&call);
			continue;
		}
		each_lane(lane, call.exec)
			check_lane(&call, lane);
	}
	elf_end(elf);
}

/* clang-format off */
#define EACH_TARGET(X) \
	X(gfx908, 90008, 64) X(gfx90a, 90010, 64) X(gfx942, 90402, 64) X(gfx950, 90500, 64) \
	X(gfx1010, 100100, 32) X(gfx1030, 100300, 32) X(gfx1030, 100300, 64) \
	X(gfx1100, 110000, 32) X(gfx1100, 110000, 64) X(gfx1151, 110501, 32) \
	X(gfx1201, 120001, 32) X(gfx1201, 120001, 64) X(gfx1250, 120500, 32)

#define DEFINE_TEST(target, version, lanes) \
	TEST(target##_wave##lanes) \
	{ \
		check_object(gpu_family_find(version), lanes, #target "-wave" #lanes "-O2"); \
		check_object(gpu_family_find(version), lanes, #target "-wave" #lanes "-O0"); \
	}
#define LIST_TEST(target, version, lanes) cmocka_unit_test(target##_wave##lanes),
/* clang-format on */

EACH_TARGET(DEFINE_TEST)

int main(void)
{
	const struct CMUnitTest tests[] = { EACH_TARGET(LIST_TEST) };

	elf_version(EV_CURRENT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
