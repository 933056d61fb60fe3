/* Notes the shared words that a wave loads, and gives each a taint to follow it by. */
#include <string.h>

#include "schema/replay/tracing.h"

enum {
	/* A wave that loads the same words this often without repeating a test is running. */
	REPOLL_LIMIT = 64,
	/* Bounds the memory that one run reads: about 250 polls by 64 lanes, or 16,000 by one. */
	NUMBER_LIMIT = 65536,
	/* Enough for a loop that takes and gives back some locks on each turn. */
	CHANGING_WRITE_LIMIT = 32,
	/* Plain loads leave the rest of the taint bits to coherent ones. */
	PLAIN_SOURCE_LIMIT = 12,
};

uint64_t trace_keep_numbers(struct trace *trace, const uint64_t numbers[MAX_LANES], uint64_t lanes,
			    bool uniform)
{
	uint64_t hash = 0;

	if (uniform)
		return *vec_push(&trace->numbers, numbers[__builtin_ctzll(lanes)]);
	memcpy(vec_extend(&trace->numbers, MAX_LANES), numbers, MAX_LANES * sizeof(*numbers));
	each_lane(lane, lanes)
		hash = hash * 0x9e3779b97f4a7c15 + numbers[lane];
	return hash;
}

static void keep_values(struct trace *trace, const struct vector *data, uint64_t lanes,
			bool uniform)
{
	if (uniform) {
		vec_push(&trace->numbers, data->values[__builtin_ctzll(lanes)]);
		return;
	}

	uint64_t *kept = vec_extend(&trace->numbers, MAX_LANES);

	each_lane(lane, lanes)
		kept[lane] = data->values[lane];
}

/* The taint that follows one word of the newest poll, or 0 if there are no bits left. */
static taint_t source_taint(struct trace *trace, struct poll *poll, unsigned word)
{
	size_t i = 0;

	while (i < trace->source_count &&
	       (trace->sources[i].site != poll->site || trace->sources[i].word != word))
		i++;
	if (i == trace->source_count) {
		if (i >= (poll->rank == RANK_PLAIN ? PLAIN_SOURCE_LIMIT : SOURCE_COUNT))
			return 0;
		trace->source_count++;
	} else {
		poll->earlier = trace->sources[i].latest_poll + 1;
	}
	trace->sources[i] = (struct source){ poll->site, word, trace->polls.count - 1 };
	return (taint_t)1 << (TAINT_FIRST_FREE_BIT + i);
}

static void pretend(const struct steering *steering, struct access *access)
{
	for (unsigned word = 0; word < (steering->pretend.size + 3) / 4; word++)
		each_lane(lane, access->lanes)
			access->data[steering->pretend.offset / 4 + word].values[lane] =
				(uint32_t)((steering->pretend.value &
					    low_bits(steering->pretend.size * 8)) >>
					   word * 32);
}

/* Whether the atomic would write a nonzero value, as taking a lock does. One that writes 0 consumes
 * a flag. */
static bool takes_a_lock(const struct access *access)
{
	uint64_t lane = (uint64_t)__builtin_ctzll(access->lanes);
	bool marks = false, rewrites = false;

	if (access->kind != ACCESS_ATOMIC)
		return false;
	for (unsigned word = 0; word < access_words(access); word++) {
		uint32_t value = access->data[word].values[lane];

		marks |= value != 0;
		rewrites |= access->atomic == ATOMIC_COMPARE_SWAP &&
			    value != access->expected[word].values[lane];
	}
	return marks && (rewrites || access->atomic == ATOMIC_SWAP || access->atomic == ATOMIC_OR);
}

static void leave_unread(struct trace *trace, struct access *access)
{
	trace->skipped_data = true;
	for (unsigned word = 0; word < access_words(access); word++)
		fill_lanes(&access->data[word], 0, TAINT_UNKNOWN, access->lanes);
}

static void note_coherent_poll(struct trace *trace, const struct poll *poll)
{
	trace->has_coherent_poll = true;
	trace->idle_turns = trace->sleeps = 0;
	trace->delay.stage = DELAY_NONE;
	if (trace->polls.count < REPOLL_LIMIT)
		return;

	uint64_t count = map_get(&trace->poll_counts, poll->key) + 1;

	map_put(&trace->poll_counts, poll->key, count);
	if (count > REPOLL_LIMIT)
		trace_end(trace, ENDED_MOVING);
	if (trace->numbers.count > NUMBER_LIMIT)
		trace_end(trace, ENDED_AT_LIMIT);
}

static void poll_memory(struct trace *trace, const struct machine *machine, struct access *access)
{
	uint64_t exec = read_pair(machine, SREG_EXEC).value & low_bits(machine->lane_count);
	bool is_coherent =
		access->coherent || (trace->steering->trusts_plain_loads && !access->scalar);
	struct poll *poll = vec_extend(&trace->polls, 1);

	*poll = (struct poll){
		.site = site_at(trace, machine->pc),
		.pc = machine->pc,
		.callers = trace->callers,
		.space = access->space,
		.rank = access->space == SPACE_LDS ? RANK_LDS :
			is_coherent		   ? RANK_COHERENT :
						     RANK_PLAIN,
		.size = access->size,
		.is_atomic = access->kind == ACCESS_ATOMIC,
		.is_mbarrier = access->is_mbarrier,
		.is_lock = takes_a_lock(access),
		.uniform = access_is_uniform(access),
		.scalar = access->scalar,
		.lanes = access->scalar ? exec : access->lanes,
		.numbers = trace->numbers.count,
	};
	poll->key = hash_mix(
		poll->site + access->lanes,
		trace_keep_numbers(trace, access->addresses, access->lanes, poll->uniform));
	trace->quiet_turns = 0;
	if (poll->rank == RANK_COHERENT)
		note_coherent_poll(trace, poll);
	if (poll->rank == RANK_PLAIN && !poll->uniform && !trace->steering->read_everything) {
		leave_unread(trace, access);
		return;
	}

	size_t writes = trace->sandbox->changing_writes;

	sandbox_access(trace->sandbox, access);
	poll->changes_memory = trace->sandbox->changing_writes != writes;
	if (trace->steering->pretend.site == poll->site)
		pretend(trace->steering, access);
	/* Wider plain loads fetch kernel arguments and descriptors. */
	if (poll->rank == RANK_PLAIN && access->size > 16)
		return;
	for (unsigned word = 0; word < access_words(access); word++) {
		keep_values(trace, &access->data[word], access->lanes, poll->uniform);
		add_lanes_taint(&access->data[word], source_taint(trace, poll, word),
				access->lanes);
	}
}

static bool can_relay(const struct trace *trace, const struct access *access)
{
	return trace->steering->passes_barriers && access->space == SPACE_LDS &&
	       access->size <= 8 && access_is_uniform(access);
}

/* One lane often polls for its whole workgroup, and passes on what it saw through LDS. */
static void note_relay(struct trace *trace, const struct access *access)
{
	struct relay relay = { access->addresses[__builtin_ctzll(access->lanes)],
			       access->size,
			       { 0 } };

	for (unsigned word = 0; word < access_words(access); word++)
		relay.taints[word] = lanes_taint(&access->data[word], access->lanes);
	if ((relay.taints[0] | relay.taints[1]) >> TAINT_FIRST_FREE_BIT)
		trace->relay = relay;
	else if (relay.address == trace->relay.address)
		trace->relay.size = 0;
}

static bool loads_relay(const struct trace *trace, const struct access *access)
{
	return access->size == trace->relay.size && access->kind == ACCESS_LOAD &&
	       can_relay(trace, access) &&
	       access->addresses[__builtin_ctzll(access->lanes)] == trace->relay.address;
}

bool trace_on_access(struct bus *bus, struct machine *machine, struct access *access)
{
	struct trace *trace = CONTAINER_OF(bus, struct trace, bus);
	struct sandbox *sandbox = trace->sandbox;

	if (access->space == SPACE_PRIVATE || access->space == SPACE_CONSTANT) {
		sandbox_access(sandbox, access);
	} else if (access->kind == ACCESS_STORE) {
		sandbox_access(sandbox, access);
		if (can_relay(trace, access))
			note_relay(trace, access);
	} else if (loads_relay(trace, access)) {
		sandbox_access(sandbox, access);
		for (unsigned word = 0; word < access_words(access); word++)
			add_lanes_taint(&access->data[word], trace->relay.taints[word],
					access->lanes);
	} else {
		poll_memory(trace, machine, access);
	}
	if (sandbox->changed_too_many || sandbox->changing_writes > CHANGING_WRITE_LIMIT)
		trace_end(trace, ENDED_MOVING);
	return true;
}
