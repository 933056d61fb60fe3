/* A wave with memory of its own, for running instructions in tests. */
#pragma once

#include "schema/isa/machine.h"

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
	struct machine machine;
	struct vector vectors[VECTOR_COUNT];
	uint8_t memory[TEST_MEMORY_SIZE], lds[TEST_LDS_SIZE];
	taint_t load_taint; /* of every word that is loaded */
	taint_t stored_taint;
	unsigned access_count;
	struct access last_access;
};

/* Every lane is active, scratch is set up both ways, and all else is zero. free() ends it. */
struct test_machine *test_machine_create(enum gpu_isa isa);

void test_set_pair(struct test_machine *wave, unsigned number, uint64_t value);
uint64_t test_get_pair(const struct test_machine *wave, unsigned number);
struct vector *test_vector(struct test_machine *wave, unsigned number);
