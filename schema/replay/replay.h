/* Steps a copy of a wave forward over a snapshot, to learn whether it waits, and for what. */
#pragma once

#include "schema/gpu/wave.h"

enum wave_state { WAVE_UNKNOWN, WAVE_WAITING, WAVE_BARRIER, WAVE_RUNNING, WAVE_STOPPED };
enum wait_op { WAIT_INEXACT, WAIT_EQ, WAIT_NE, WAIT_LT, WAIT_LE, WAIT_GT, WAIT_GE };

/* The wait on a word ends when `value op awaited` is true. With a mask, only that field of the
 * value is compared, shifted down to bit 0. */
struct wait {
	uint64_t address; /* an offset if in_lds */
	uint64_t lanes;
	uint64_t value, awaited; /* sign-extended if is_signed; awaited is 0 if the op is inexact */
	uint64_t mask;		 /* 0 for the whole word */
	enum wait_op op;
	uint8_t size;
	bool is_signed, in_lds;
	bool is_impossible; /* no value of the word meets the condition */
	bool is_mbarrier;
	bool is_lock; /* polled by an atomic that takes the word when it is free */
};

enum { REPLAY_CALL_LIMIT = 64 };

/* The location by which waves are grouped: the loop's deciding load, the barrier, or else the saved
 * PC. Its stack is PC, then CALLS, then the saved stack's return addresses without the innermost
 * RETURNS. */
struct replay_site {
	uint64_t pc;
	unsigned returns, call_count;
	uint64_t calls[REPLAY_CALL_LIMIT]; /* return addresses, innermost first */
};

struct replay_result {
	enum wave_state state;
	struct replay_site site;
	/* Never NULL; sorted by address. A running wave has waits only if it is in a wait loop
	 * whose condition already holds. */
	const struct wait *waits;
	size_t wait_count;
	bool has_deadline; /* the loop also ends on the clock */
	/* Why the state is unknown, or why a waiting wave may yet be at work; otherwise NULL. */
	const char *reason;
};

/* A replayer serves one thread and one snapshot, whose memory must not change. It reads everything,
 * code too, through MEMORY, so a dump that keeps those bytes gives the same result. */
struct replayer *replayer_create_for(const struct gpu_state *gpu, struct memory *memory);
/* For waves that are replayed without their siblings. */
static inline struct replayer *replayer_create(struct memory *memory)
{
	return replayer_create_for(NULL, memory);
}

void replayer_destroy(struct replayer *replayer);
DEFINE_CLEANUP(struct replayer, replayer_destroy)

/* The result lasts until the next call. */
const struct replay_result *replay_wave(struct replayer *replayer, const struct wave *wave);

/* False if the condition is inexact. */
bool wait_ends_at(const struct wait *wait, uint64_t value);

const char *wave_state_name(enum wave_state state);
/* NULL for WAIT_INEXACT. */
const char *wait_op_name(enum wait_op op);
