/* What the look-ahead's scheduler and its bus share. */
#pragma once

#include "schema/replay/lookahead.h"
#include "schema/replay/trace.h"

enum { RUNNER_LIMIT = 64, FLIPPED_TEST_LIMIT = 8 };

/* One wave of the workgroup. */
struct runner {
	struct bus bus;
	struct workgroup_run *run;
	struct sandbox *sandbox; /* for registers and scratch */
	struct wave wave;
	size_t number; /* in lookahead.waves */
	enum { RUNNER_READY, RUNNER_STUCK, RUNNER_AT_BARRIER, RUNNER_DONE } status;
	bool missed_stores; /* some were past a limit, or had no known address */

	/* Keyed by a hash of the PC, the addresses and the state of memory. */
	struct map loads;
	uint32_t distinct_loads, epoch; /* a load counts its repeats within one epoch */
	bool polls_global;		/* a coherent load has repeated in this epoch */
	size_t turn_steps;		/* the length of the loop that it is stuck in */
	uint64_t stuck_state;
	uint32_t attempt, loads_at_attempt;
	size_t flips_until; /* a step */

	bool knows_clock_tests;
	struct steering clock_tests;
};

/* One attempt to get a wave out of its loop. */
struct release {
	const struct runner *runner;
	bool of_global;	 /* else of LDS and plain loads */
	taint_t taint;	 /* given to the polled words */
	uint32_t spared; /* bit n leaves the nth test as it is */
	uint64_t tests[FLIPPED_TEST_LIMIT];
	size_t test_count;
};

struct workgroup_run {
	struct lookahead *result;
	struct replayer *replayer;
	struct runner runners[RUNNER_LIMIT];
	size_t runner_count, steps;
	struct map words; /* that the waves have written */
	uint64_t state;	  /* a hash of those that differ from the snapshot */
	struct map polled_lds, store_counts;
	struct release release;
	uint32_t releases, waits_passed, store_count, stores_at_release;
};

/* lookahead_bus.c */
void runner_connect(struct runner *runner);
void runner_on_branch(struct runner *runner, uint64_t pc);
void release_begin(struct workgroup_run *run, struct runner *runner);

/* lookahead_stores.c */
/* Lists the store or atomic that LANES make. It is yet to be applied. */
void runner_list_store(struct runner *runner, const struct access *access, uint64_t lanes);

/* Marks a polled value: once the wait had really ended, the word would hold something else. */
enum { TAINT_STALE = 1 << TAINT_FIRST_FREE_BIT };

#define each_runner(item, run)                                                                  \
	for (struct runner *item = (run)->runners; item < (run)->runners + (run)->runner_count; \
	     item++)
