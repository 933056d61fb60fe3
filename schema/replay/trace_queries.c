/* Reads a finished trace. */
#include "schema/replay/trace.h"

size_t trace_loop_start(const struct trace *trace)
{
	return trace->tests.items[trace->turn_ends[0]].step;
}

bool trace_turn_has(const struct trace *trace, uint64_t site)
{
	each_turn_test(test, trace)
		if (test->site == site)
			return true;
	return false;
}

bool trace_feed_is_fresh(const struct trace *trace, const struct feed *feed)
{
	return feed->poll >= trace->tests.items[trace->turn_ends[0]].polls_before &&
	       trace->polls.items[feed->poll].earlier;
}

bool trace_test_repeats(const struct trace *trace, const struct test *test)
{
	for (size_t i = 0; i < test->feed_count && test->earlier > trace->turn_ends[0] + 1; i++) {
		const struct feed *feed = &trace->feeds.items[test->first_feed + i];

		if (trace_feed_is_fresh(trace, feed) &&
		    trace->polls.items[feed->poll].rank == test->rank)
			return true;
	}
	return false;
}

static uint64_t number_at(const struct trace *trace, size_t start, bool uniform, unsigned row,
			  uint64_t lane)
{
	return trace->numbers.items[start + (uniform ? row : row * MAX_LANES + lane)];
}

uint64_t trace_address(const struct trace *trace, const struct poll *poll, uint64_t lane)
{
	return number_at(trace, poll->numbers, poll->uniform, 0, lane);
}

uint64_t trace_value(const struct trace *trace, const struct feed *feed, uint64_t lane)
{
	const struct poll *poll = &trace->polls.items[feed->poll];
	unsigned row = 1 + feed->offset / 4;
	uint64_t value = number_at(trace, poll->numbers, poll->uniform, row, lane);

	if (feed->size == 8)
		value |= number_at(trace, poll->numbers, poll->uniform, row + 1, lane) << 32;
	return value;
}

uint64_t trace_operand(const struct trace *trace, const struct test *test, unsigned side,
		       uint64_t lane)
{
	return number_at(trace, test->numbers, test->uniform, side, lane);
}

void trace_site(const struct trace *trace, const struct poll *poll, struct replay_site *site)
{
	site->pc = poll->pc;
	site->returns = trace->most_returns;
	site->call_count = 0;
	for (uint32_t at = poll->callers.innermost; at; at = innermost_call(trace, at)->outer)
		site->calls[site->call_count++] = innermost_call(trace, at)->return_address;
	for (uint32_t i = poll->callers.returns; i < trace->most_returns; i++)
		site->calls[site->call_count++] = trace->returned_to[i];
}
