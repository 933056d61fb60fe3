/* Runs stuck workgroups on as if their waits had ended, to learn what they would store.
 *
 * All waves of a workgroup are stepped in turn over one private copy of memory, so that barriers
 * and LDS work. A wave is stuck once it keeps repeating its loads. When no wave can move, one is
 * released: for the next few turns, tests of the words that it polls get the opposite result. The
 * polled words keep their stale values, so nothing that is computed from them is reported. */
#pragma once

#include "schema/replay/replay.h"
#include "schema/stepper/machine.h"

/* What replay_wave() found for one wave. */
struct wave_outline {
	const struct gpu_dispatch *dispatch;
	enum wave_state state;
	uint64_t site_pc;
};

enum lookahead_ending {
	LOOKAHEAD_LIMIT,
	LOOKAHEAD_ENDED,
	LOOKAHEAD_TRAPPED,
	LOOKAHEAD_UNKNOWN,
	LOOKAHEAD_ENDLESS,
};

struct followed_wave {
	const struct gpu_dispatch *dispatch; /* NULL if unknown */
	const struct wave_slot *slot;	     /* NULL for a kernel that has not started */
	enum lookahead_ending ending;
};

/* A row of `future_stores`. */
struct future_store {
	size_t wave; /* in lookahead.waves */
	uint64_t pc, address, stride, lanes, value;
	uint32_t position, waits_before, count, lane_step, size;
	const char *operation;
	bool has_value, in_lds;
};

struct lookahead {
	VEC(struct followed_wave) waves;
	VEC(struct future_store) stores;
};

/* Follows one stuck workgroup of each kind, the first workgroup of kernels that are queued, and
 * then further workgroups, within fixed limits. Running waves are listed only if all of a sample of
 * them loop for ever. OUTLINES has an item for each wave of GPU. The same inputs give the same
 * reads, so a dump that keeps them gives the same result. RESULT starts as all zeros. */
void look_ahead(const struct gpu_state *gpu, struct memory *memory,
		const struct wave_outline *outlines, struct lookahead *result);
void lookahead_deinit(struct lookahead *result);

const char *lookahead_ending_name(enum lookahead_ending ending);
