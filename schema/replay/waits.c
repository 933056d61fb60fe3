#include "schema/replay/waits.h"

#include "schema/replay/conditions.h"

enum { THRESHOLD_LIMIT = 8 };

bool wait_ends_at(const struct wait *wait, uint64_t value)
{
	if (wait->mask)
		value = (value & wait->mask) >> __builtin_ctzll(wait->mask);

	int order = wait->is_signed ? COMPARE((int64_t)value, (int64_t)wait->awaited) :
				      COMPARE(value, wait->awaited);

	switch (wait->op) {
	case WAIT_EQ:
		return order == 0;
	case WAIT_NE:
		return order != 0;
	case WAIT_LT:
		return order < 0;
	case WAIT_LE:
		return order <= 0;
	case WAIT_GT:
		return order > 0;
	case WAIT_GE:
		return order >= 0;
	default:
		return false;
	}
}

/* The wait of one lane of a poll, which TEST_LANE compared. */
static struct wait make_wait(const struct loop *loop, const struct test *test,
			     const struct feed *feed, const struct samples *samples, bool outcome,
			     uint64_t lane, uint64_t test_lane)
{
	const struct trace *trace = loop->trace;
	const struct poll *poll = &trace->polls.items[feed->poll];
	uint64_t loaded = trace_value(trace, feed, lane);
	struct wait wait = {
		.address = trace_address(trace, poll, lane) + feed->offset,
		.value = loaded,
		.size = (uint8_t)feed->size,
		.in_lds = poll->space == SPACE_LDS,
	};

	/* The wave's own exchange may have replaced what the snapshot holds. */
	if (poll->is_atomic)
		sandbox_read_saved(loop->sandbox, poll->space, wait.address, &wait.value,
				   wait.size);
	wait.is_mbarrier = poll->is_mbarrier;
	/* Nobody holds a lock whose word is 0, so this must be a flag that is not yet set. */
	wait.is_lock = poll->is_lock && wait.value;
	samples_give_condition(samples, trace, test, feed, outcome, test_lane, loaded, &wait);
	return wait;
}

/* The numbers that the word is compared with on the way out of the loop. */
static size_t list_thresholds(const struct loop *loop, const struct feed *feed, struct force force,
			      uint64_t thresholds[THRESHOLD_LIMIT])
{
	const struct trace *probe = loop->probe;
	struct steering steering = loop_steering(loop);
	uint64_t site = loop->trace->polls.items[feed->poll].site;
	size_t count = 0;

	steering_force(&steering, force.site, force.outcome);
	loop_persists(loop, &steering);
	vec_each(test, &probe->tests) {
		for (size_t i = 0; i < test->feed_count && test->size && count < THRESHOLD_LIMIT;
		     i++) {
			const struct feed *other = &probe->feeds.items[test->first_feed + i];

			if (probe->polls.items[other->poll].site == site)
				thresholds[count++] =
					trace_operand(probe, test, !other->side,
						      (uint64_t)__builtin_ctzll(test->lanes));
		}
	}
	return count;
}

/* A word with several tests may have no simple condition. This checks WAIT's against the loop
 * itself, with values around each threshold. */
static bool predicts_loop(const struct loop *loop, const struct feed *feed, struct force force,
			  const struct wait *wait)
{
	uint64_t thresholds[THRESHOLD_LIMIT + 1];
	int shift = wait->mask ? __builtin_ctzll(wait->mask) : 0;
	size_t count = list_thresholds(loop, feed, force, thresholds);

	thresholds[count++] = wait->awaited;
	while (count--) {
		for (uint64_t step = 0; step < 3; step++) {
			uint64_t value = extend((thresholds[count] + step - 1) << shift, feed->size,
						wait->is_signed);
			struct steering steering = pretending(loop, feed, value);

			if (loop_persists(loop, &steering) == wait_ends_at(wait, value))
				return false;
		}
	}
	return true;
}

static bool same_wait(const struct wait *a, const struct wait *b)
{
	return a->address == b->address && a->in_lds == b->in_lds && a->size == b->size &&
	       a->op == b->op && a->awaited == b->awaited && a->mask == b->mask &&
	       a->is_signed == b->is_signed;
}

static void add_wait(struct wait_list *list, struct wait wait, uint64_t lanes)
{
	struct wait *last = list->waits.count ? &list->waits.items[list->waits.count - 1] : NULL;

	if (!last || !same_wait(last, &wait))
		last = vec_push(&list->waits, wait);
	last->lanes |= lanes;
}

static bool comes_before(const struct replay_site *a, const struct replay_site *b)
{
	if (a->pc != b->pc)
		return a->pc < b->pc;
	for (unsigned i = 0; i < MIN(a->call_count, b->call_count); i++)
		if (a->calls[i] != b->calls[i])
			return a->calls[i] < b->calls[i];
	return false;
}

static void add_feed(struct wait_list *list, const struct loop *loop, const struct test *test,
		     const struct feed *feed, const struct exit *exit, uint64_t test_lanes)
{
	const struct poll *poll = &loop->trace->polls.items[feed->poll];
	bool outcome = exit->force.outcome;
	bool lane_for_lane = !test->scalar && !poll->scalar && !(test->lanes & ~poll->lanes);
	uint64_t first_tested = (uint64_t)__builtin_ctzll(test_lanes);
	struct replay_site site;
	struct samples samples;

	trace_site(loop->trace, poll, &site);
	if (!list->waits.count || comes_before(&site, &list->site))
		list->site = site;
	samples.kind = FEED_OPAQUE;
	if (poll->uniform || lane_for_lane)
		samples_take(loop, test, feed, &samples);
	if (samples.kind != FEED_OPAQUE && exit->retested) {
		struct wait wait =
			make_wait(loop, test, feed, &samples, outcome, first_tested, first_tested);

		if (!predicts_loop(loop, feed, exit->force, &wait))
			samples.kind = FEED_OPAQUE;
	}
	if (poll->uniform && (test->uniform || test->scalar)) {
		add_wait(list, make_wait(loop, test, feed, &samples, outcome, 0, first_tested),
			 lane_for_lane ? test_lanes : poll->lanes);
		return;
	}
	each_lane(lane, poll->uniform || lane_for_lane ? test_lanes : poll->lanes)
		add_wait(list, make_wait(loop, test, feed, &samples, outcome, lane, lane),
			 UINT64_C(1) << lane);
}

static bool is_polled(const struct trace *trace, const struct test *test, const struct feed *feed)
{
	return trace_feed_is_fresh(trace, feed) &&
	       trace->polls.items[feed->poll].rank == test->rank;
}

/* In `arrivals < target`, both words may be reloaded on each turn. Counters only rise, so the word
 * that would have to fall to end the loop is the bound, and is not awaited. */
static bool is_bound(const struct trace *trace, const struct test *test, const struct feed *feed,
		     bool outcome)
{
	unsigned orders =
		(outcome ? test->relation : ~test->relation) & (ORDER_LESS | ORDER_GREATER);

	if (!test->size || orders != (feed->side ? ORDER_GREATER : ORDER_LESS))
		return false;
	for (size_t i = 0; i < test->feed_count; i++) {
		const struct feed *other = &trace->feeds.items[test->first_feed + i];

		if (other->side != feed->side && other->poll != feed->poll &&
		    is_polled(trace, test, other))
			return true;
	}
	return false;
}

void waits_add(struct wait_list *list, const struct loop *loop, const struct exit *exit,
	       bool satisfied)
{
	const struct trace *trace = loop->trace;

	each_turn_test(test, trace) {
		uint64_t lanes = exit->force.outcome == satisfied ? test->result :
								    test->lanes & ~test->result;

		if (test->site != exit->force.site || !lanes || !trace_test_repeats(trace, test))
			continue;
		for (size_t i = 0; i < test->feed_count; i++) {
			const struct feed *feed = &trace->feeds.items[test->first_feed + i];

			if (is_polled(trace, test, feed) &&
			    !is_bound(trace, test, feed, exit->force.outcome) &&
			    !feed_is_false_twin(loop, test, feed))
				add_feed(list, loop, test, feed, exit, lanes);
		}
	}
}

static int compare_words(const struct wait *a, const struct wait *b)
{
	return COMPARE(a->in_lds, b->in_lds)	       ?:
		       COMPARE(a->address, b->address) ?:
							 COMPARE(a->size, b->size);
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return compare_words(a, b) ?: COMPARE(a->op, b->op) ?: COMPARE(a->awaited, b->awaited);
}

void waits_finish(struct wait_list *list)
{
	struct wait *waits = list->waits.items;
	size_t kept = 0, sorted = 1;

	while (sorted < list->waits.count && compare_words(&waits[sorted - 1], &waits[sorted]) < 0)
		sorted++;
	if (sorted >= list->waits.count)
		return;
	vec_sort(&list->waits, compare_waits);
	for (size_t i = 1; i < list->waits.count; i++) {
		struct wait *last = &waits[kept];
		bool same = same_wait(last, &waits[i]);

		/* Lanes may await different values of one word, as with tickets. */
		if (!same && (compare_words(last, &waits[i]) || !(last->lanes & waits[i].lanes))) {
			waits[++kept] = waits[i];
			continue;
		}
		last->lanes |= waits[i].lanes;
		if (!same) {
			last->value = extend(last->value, last->size, false);
			last->op = WAIT_INEXACT;
			last->awaited = last->mask = last->is_signed = last->is_impossible = false;
		}
	}
	list->waits.count = kept + 1;
}
