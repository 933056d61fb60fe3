/* Memory for SQLite, which spends a fifth of its time in malloc when built without lookaside, as
 * distributions build it. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

/* Call it before any other use of SQLite. It takes no lock: one thread at a time may use SQLite. */
void allocator_install(void);

struct memory_limit {
	sqlite3 *handle;
	size_t bytes;
	bool is_passed;
};

/* Interrupts HANDLE whenever SQLite holds MORE bytes than it does now. It replaces any other limit,
 * and must be lifted before HANDLE is closed. */
void allocator_limit(struct memory_limit *limit, sqlite3 *handle, size_t more);
void allocator_lift(const struct memory_limit *limit);
