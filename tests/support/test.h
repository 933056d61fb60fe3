/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "schema/base/error.h"
#include "schema/base/memory.h"

#define TEST(name) static void name(__attribute__((unused)) void **test_state)

void assert_ok(struct error *error);
/* Takes ERROR, whose message must hold TEXT. */
void assert_fails_with(struct error *error, const char *text);

/* Seeded, so that a failure repeats. */
uint64_t random_next(uint64_t *seed);

/* Memory that is made of the caller's buffers. */
struct test_memory {
	struct memory memory;
	size_t count;
	struct {
		struct address_range range;
		const void *data;
	} parts[32];
};

void test_memory_add(struct test_memory *memory, uint64_t address, const void *data, size_t size);
