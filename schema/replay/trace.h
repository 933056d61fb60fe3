/* One run of a sandbox: the shared words that it loaded, how it tested them, and whether it settled
 * into a loop. docs/internals/replay.md has a worked example. The terms are:
 *
 *   site   an instruction under one chain of callers
 *   poll   one load of global memory or LDS
 *   test   one comparison of polled words
 *   feed   the bytes of a poll that reach an operand of a test
 *   turn   one iteration of a loop
 *   probe  a further run of the same wave, with tests forced or loaded values replaced */
#pragma once

#include "schema/replay/delay.h"
#include "schema/replay/replay.h"

enum { FORCE_LIMIT = 40, NOTED_CLOCK_TEST_LIMIT = 16, SOURCE_COUNT = 24, STEP_LIMIT = 100000 };

/* The depth of calls that a run may enter, and of saved frames that it may return from. */
enum { CALL_LIMIT = REPLAY_CALL_LIMIT / 2 };

/* How likely it is that a load polls for a write by someone else. */
enum poll_rank { RANK_PLAIN, RANK_LDS, RANK_COHERENT };

struct call {
	uint64_t return_address, hash;
	uint32_t outer, depth;
};

struct callers {
	uint32_t innermost; /* 1 + an index in trace.calls, or 0 */
	uint32_t returns;   /* frames of the saved stack that have been left */
};

/* One load or atomic, of global memory or LDS. */
struct poll {
	uint64_t site, pc;
	uint64_t key; /* of the site and the addresses */
	struct callers callers;
	enum address_space space;
	enum poll_rank rank;
	unsigned size;
	bool is_atomic, is_lock, is_mbarrier, changes_memory, is_tested, uniform, scalar;
	size_t earlier; /* 1 + the last poll at this site, or 0 */
	uint64_t lanes;
	/* In trace.numbers: one address if uniform, or one for each lane; then as many values of
	 * each word in turn. */
	size_t numbers;
};

/* Some bytes of a poll that reached an operand. */
struct feed {
	size_t poll;
	unsigned offset, size, side;
};

/* One comparison of polled words, or one branch on them without a comparison. */
struct test {
	uint64_t site;
	uint64_t words_key;		    /* a hash of the site and the polled addresses */
	uint64_t operands_key;		    /* of those and the operands' values */
	uint64_t key;			    /* of those and the wave's writes so far */
	size_t step, polls_before, earlier; /* earlier: 1 + the last test with this key, or 0 */
	size_t first_feed, feed_count;
	enum poll_rank rank;
	uint64_t lanes, result; /* the result before any forcing */
	unsigned size, relation;
	bool changes_memory, is_integer, is_signed, scalar, uniform, computed[2];
	size_t numbers; /* left operands, then right: one each if uniform, or one for each lane */
	taint_t mark;	/* the taint of its result, which shows the branches that depend on it */
};

/* How a run differs from what the wave would really do. */
struct steering {
	struct force {
		uint64_t site; /* of a test, or the PC of a test of the clock */
		bool outcome;
	} forces[FORCE_LIMIT];
	size_t force_count;
	struct {
		uint64_t site; /* of a poll; 0 for none */
		unsigned offset, size;
		uint64_t value;
	} pretend;
	uint64_t stop_at; /* the site of a test, or 0 */
	/* A test's operands_key, or 0. The run then stops at each such test, so that turns can be
	 * counted, and not when it finds a loop. Unforced tests of the clock keep their results. */
	uint64_t counted_test;
	bool skips_delays;
	/* Plain loads, which may hit a cache, usually fetch data or parameters. The first flag ends
	 * a run that keeps testing one. The second treats every vector load as coherent. */
	bool stops_at_plain_poll, trusts_plain_loads;
	bool passes_barriers; /* as if the other waves did nothing meanwhile */
	/* Bulk data is otherwise left unread, so that a capture need not keep it. */
	bool read_everything;
	size_t step_limit;
};

enum ending {
	ENDED_LOOPING, /* the last two turns made the same tests of the same words */
	ENDED_MOVING,  /* it changed memory or finished */
	ENDED_AT_BARRIER,
	ENDED_TRAPPED,
	ENDED_IDLE, /* it goes round without polling */
	ENDED_AT_PLAIN_POLL,
	ENDED_AT_TEST, /* at steering.stop_at or steering.counted_test */
	ENDED_AT_LIMIT,
	ENDED_NO_CODE,
	ENDED_UNSUPPORTED,
	ENDED_UNKNOWN_INPUT,
};

struct trace {
	struct bus bus;
	struct sandbox *sandbox;
	const struct steering *steering;

	enum ending ending;
	bool skipped_data, skipped_delay, has_coherent_poll, read_clock;
	size_t after_barrier; /* the step after the last that it passed, or 0 */
	/* When looping, the tests that close three turns in a row. */
	size_t turn_ends[3];
	VEC(struct poll) polls;
	VEC(struct test) tests;
	VEC(struct feed) feeds;
	VEC(uint64_t) numbers;
	VEC(uint64_t) pcs; /* of each step */
	uint64_t clock_tests[NOTED_CLOCK_TEST_LIMIT];
	size_t clock_test_count, last_clock_step;
	taint_t branched_on;

	/* Working state. */
	VEC(struct call) calls;
	struct callers callers;
	uint64_t returned_to[CALL_LIMIT];
	uint32_t most_returns;
	struct source {
		uint64_t site;
		unsigned word;
		size_t latest_poll;
	} sources[SOURCE_COUNT];
	size_t tests_of_polls; /* of loads that are not plain */
	size_t source_count, idle_turns, quiet_turns, sleeps, unsteady_turns;
	struct delay delay;
	/* A polled value that the wave has stored in LDS for its workgroup. */
	struct relay {
		uint64_t address;
		unsigned size; /* 0 for none */
		taint_t taints[2];
	} relay;
	struct map latest_tests, poll_counts;
	bool ended;
};

void trace_run(struct trace *trace, struct sandbox *sandbox, const struct wave *wave,
	       const struct steering *steering);
/* Goes on from ENDED_AT_TEST. The limits on repeated polls and on writes start afresh. */
void trace_resume(struct trace *trace);
void trace_deinit(struct trace *trace);

/* The run ran out of steps, or lacked code or values, so it proves nothing about the wave. */
static inline bool trace_is_inconclusive(const struct trace *trace)
{
	return trace->ending >= ENDED_AT_LIMIT;
}

/* The tests of a looping trace's last turn. */
#define each_turn_test(item, trace)                                                      \
	for (const struct test *item = &(trace)->tests.items[(trace)->turn_ends[1] + 1]; \
	     item <= &(trace)->tests.items[(trace)->turn_ends[2]]; item++)

/* The step at which a looping trace's first whole turn began. */
size_t trace_loop_start(const struct trace *trace);
/* Whether a test of the last turn was also made, on freshly loaded words, in the turn before. */
bool trace_test_repeats(const struct trace *trace, const struct test *test);
bool trace_turn_has(const struct trace *trace, uint64_t site);
/* Whether the feed's load is repeated on every turn, unlike that of an abort word which is read
 * once in many turns. */
bool trace_feed_is_fresh(const struct trace *trace, const struct feed *feed);

uint64_t trace_address(const struct trace *trace, const struct poll *poll, uint64_t lane);
uint64_t trace_value(const struct trace *trace, const struct feed *feed, uint64_t lane);
uint64_t trace_operand(const struct trace *trace, const struct test *test, unsigned side,
		       uint64_t lane);
void trace_site(const struct trace *trace, const struct poll *poll, struct replay_site *site);

static inline const struct call *innermost_call(const struct trace *trace, uint32_t number)
{
	static const struct call none;

	return number ? &trace->calls.items[number - 1] : &none;
}

/* Forces WAVE's tests of the clock to the outcomes that keep it in its loop. */
void replay_clock_tests(struct replayer *replayer, const struct wave *wave,
			struct steering *steering);

/* NULL if the site is not forced. */
const struct force *steering_find(const struct steering *steering, uint64_t site);

static inline void steering_force(struct steering *steering, uint64_t site, bool outcome)
{
	if (steering->force_count < FORCE_LIMIT)
		steering->forces[steering->force_count++] = (struct force){ site, outcome };
}
