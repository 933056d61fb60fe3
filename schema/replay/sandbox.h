/* A copy of one wave that runs over a snapshot and keeps its writes to itself. */
#pragma once

#include "schema/base/map.h"
#include "schema/gpu/vendor.h"
#include "schema/stepper/lanes.h"
#include "schema/stepper/stepper.h"

enum { CHANGED_WORD_LIMIT = 16 };

/* A word of global memory or LDS that the wave has overwritten. */
struct changed_word {
	enum address_space space;
	uint64_t address;
	uint32_t original, value;
	taint_t original_taint, taint;
	size_t written_at; /* a step */
};

struct sandbox {
	struct memory *memory;
	const struct stepper *stepper;
	struct machine *machine;
	size_t steps;

	/* Scratch, by rows that hold one word of every lane. */
	VEC(struct vector) rows;
	struct map row_numbers;

	struct changed_word changed[CHANGED_WORD_LIMIT];
	size_t changed_count, changing_writes;
	bool changed_too_many;

	/* The first bytes that the snapshot lacked. */
	bool missed;
	uint64_t missed_address;
};

struct sandbox *sandbox_create(struct memory *memory);
void sandbox_destroy(struct sandbox *sandbox);

/* Goes back to WAVE as it was saved. All waves of a snapshot have the same stepper. False if
 * it does not cover this GPU. */
bool sandbox_start(struct sandbox *sandbox, const struct wave *wave);

void sandbox_fill_vector(struct sandbox *sandbox, unsigned number, struct vector *vector);
void sandbox_access(struct sandbox *sandbox, struct access *access);
/* Ignores what the wave has written. */
bool sandbox_read_saved(struct sandbox *sandbox, enum address_space space, uint64_t address,
			void *out, size_t size);

static inline bool access_is_uniform(const struct access *access)
{
	return !varying_address_bits(access->addresses, access->lanes);
}

static inline unsigned access_words(const struct access *access)
{
	return (access->size + 3) / 4;
}

/* A hash of the changes that other waves could see. A stored clock reading does not count. */
uint64_t sandbox_shared_state(const struct sandbox *sandbox);
/* A hash of the registers and scratch. */
uint64_t sandbox_private_state(const struct sandbox *sandbox);
/* Whether a shared word differs from the snapshot, and was last written before STEP. */
bool sandbox_changed_before(const struct sandbox *sandbox, size_t step);
