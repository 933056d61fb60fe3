/* A wave with memory of its own, for running instructions in tests. */
#pragma once

#include "schema/amdgpu/isa/instruction.h"
#include "tests/support/test.h"

enum { TAINT_A = 1 << TAINT_FIRST_FREE_BIT, TAINT_B = TAINT_A << 1 };

enum {
	TEST_MEMORY_SIZE = 1 << 20,
	TEST_LDS_SIZE = 1 << 16,
	TEST_SCRATCH_OFFSET = TEST_MEMORY_SIZE / 2, /* the top half of memory */
};

/* Its low word is about to overflow, so that sums of addresses must carry. */
#define TEST_MEMORY_START UINT64_C(0x7f00fffc0000)
#define TEST_LDS_APERTURE UINT64_C(0x0001000000000000)
#define TEST_PRIVATE_APERTURE UINT64_C(0x0002000000000000)

struct test_machine {
	struct bus bus;
	enum gpu_isa isa;
	struct machine machine;
	struct vector vectors[VECTOR_COUNT];
	uint8_t memory[TEST_MEMORY_SIZE], lds[TEST_LDS_SIZE];
	taint_t load_taint; /* of every word that is loaded */
	taint_t stored_taint;
	unsigned access_count;
	struct access last_access;
};

/* Every lane is active, scratch is set up both ways, and all else is zero. free() ends it. */
struct test_machine *test_machine_create(enum gpu_isa isa, unsigned lane_count);

void test_set_pair(struct test_machine *wave, unsigned number, uint64_t value);
uint64_t test_get_pair(const struct test_machine *wave, unsigned number);
struct vector *test_vector(struct test_machine *wave, unsigned number);
/* Gives lane N the value FIRST + N * STRIDE. */
void test_set_vector(struct test_machine *wave, unsigned number, uint32_t first, uint32_t stride,
		     taint_t taint);

/* An instruction as a reader knows it, and as `llvm-mc -show-encoding` gives it. */
struct test_code {
	const char *text;
	unsigned __int128 bits __attribute__((packed));
};

#define ASM(text, bits) ((struct test_code){ text, bits })
/* For more than two words. */
#define LONG_ASM(text, bits, more_bits) ASM(text, (unsigned __int128)(more_bits) << 64 | (bits))

enum step_result test_step(struct test_machine *wave, struct test_code code);
/* The step must give STEP_NEXT. */
void test_run(struct test_machine *wave, struct test_code code);

/* A test with a `wave`. */
#define WAVE_TEST(name) WAVE_TEST_ON(name, ISA_GFX950, 64)
#define WAVE_TEST_ON(name, isa, lanes)                                                 \
	static void name##_body(struct test_machine *wave);                            \
	TEST(name)                                                                     \
	{                                                                              \
		AUTO_FREE struct test_machine *wave = test_machine_create(isa, lanes); \
		name##_body(wave);                                                     \
	}                                                                              \
	static void name##_body(struct test_machine *wave)

#define assert_lane(wave, number, lane, value, taint)                                  \
	(assert_int_equal(test_vector(wave, number)->values[lane], (uint32_t)(value)), \
	 assert_int_equal(test_vector(wave, number)->taints[lane], taint))
