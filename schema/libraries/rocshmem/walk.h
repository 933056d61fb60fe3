/* Reading objects from a process, within a budget, and noting which bytes were used. */
#pragma once

#include "schema/base/memory.h"
#include "schema/libraries/reader.h"
#include "schema/libraries/rocshmem/types.h"

enum { WALK_READ_LIMIT = 1 << 20, WALK_BYTE_LIMIT = 128 << 20, WALK_LOADED_RANGES = 8 };

/* Signed values are sign-extended. */
struct number {
	bool known;
	uint64_t value; /* 0 if unknown */
};

#define FACT_NUMBER(name, number) FACT_INT_IF((number).known, name, (number).value)

static inline struct number number_if(bool known, uint64_t value)
{
	return (struct number){ known, known ? value : 0 };
}

static inline struct number number_of(uint64_t value)
{
	return number_if(true, value);
}

/* Unknown unless it lies from LOW to HIGH. */
static inline struct number number_within(struct number number, uint64_t low, uint64_t high)
{
	return number_if(number.known && number.value >= low && number.value <= high, number.value);
}

struct walk {
	struct memory *memory;
	struct library_state *state;
	struct loaded_range {
		struct address_range range;
		uint8_t *bytes;
	} loaded[WALK_LOADED_RANGES]; /* the most recently used first */
	size_t read_count, byte_count;
	bool is_exhausted;
};

/* Merges the ranges to keep, and reports a spent budget. */
void walk_finish(struct walk *walk);
/* Records that part of the state is left out. */
void walk_problem(struct walk *walk, const char *message);
/* COUNT, or LIMIT with a problem that names WHAT there are too many of. */
uint64_t walk_bounded(struct walk *walk, uint64_t count, uint64_t limit, const char *what);

/* Asks for a range to be in the dump, without reading it. */
void walk_keep(struct walk *walk, uint64_t address, uint64_t size);
/* Reads without keeping, and returns how many leading bytes are known. */
size_t walk_peek(struct walk *walk, uint64_t address, void *out, size_t size);
/* Reads and keeps COUNT objects in one go, so that their members cost no further reads. If that
 * fails, each member is read by itself. */
void walk_load(struct walk *walk, struct object first, uint64_t count);

/* These keep what they read. */
bool walk_bytes(struct walk *walk, uint64_t address, void *out, size_t size);
struct number walk_word(struct walk *walk, uint64_t address, size_t size);
/* The value of an integer, an enumeration or a pointer. */
struct number walk_number(struct walk *walk, struct object object);
struct number walk_member(struct walk *walk, struct object object, const char *paths);
/* What a pointer or a std::unique_ptr points at. Its address is 0 if that is null or unknown. */
struct object walk_follow(struct walk *walk, struct object pointer);
/* The name of an enumeration's value; NULL if unknown. */
const char *walk_enumerator(struct walk *walk, struct object object);
/* Where the elements of a std::vector of pointers start, and how many there are. */
struct number walk_vector(struct walk *walk, struct object vector, uint64_t *start);
