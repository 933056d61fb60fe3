#include "schema/nvidia/barriers.h"

#include "schema/base/bits.h"
#include "schema/nvidia/code.h"

/* In instructions: how far a warp may run past a barrier, and how long a loop after it may be. */
enum { RUN_ON_LIMIT = 32, LOOP_LIMIT = 256 };

/* What the code around one PC says, whichever warp is there. */
struct barrier_site {
	struct sass_instruction at_pc, barrier; /* each has no opcode if there is none */
	uint64_t barrier_pc;
	bool guard_survives, operands_survive; /* the instructions in between leave them alone */
	struct address_range loop; /* one that starts after the barrier, and holds the PC */
};

struct barrier_search {
	const struct gpu_state *state;
	struct cuda_core *core;
	struct memory *memory;
	struct map sites; /* by PC */
	struct cuda_barriers *found;
};

/* A wave that may be waiting. */
struct barrier_arrival {
	size_t wave;
	const struct barrier_site *site;
	int number;
	uint32_t threads; /* that it awaits: 0 for the whole block, or if unknown */
};

static bool overwrites(const struct sass_instruction *in, struct sass_operand operand)
{
	const struct sass_operand results[] = { in->result, in->predicate_results[0],
						in->predicate_results[1] };

	for (size_t i = 0; i < COUNT_OF(results); i++)
		if (results[i].kind == operand.kind &&
		    operand.value - results[i].value < results[i].words)
			return true;
	return in->operation == SASS_UNPACK_PREDICATES && operand.kind == SASS_PREDICATE;
}

static void find_loop(struct barrier_search *search, unsigned sm, uint64_t pc,
		      struct barrier_site *site)
{
	struct sass_instruction in;

	for (uint64_t at = pc; at - pc < LOOP_LIMIT * SASS_SIZE; at += SASS_SIZE) {
		enum cuda_fetch fetched = cuda_fetch(search->core, search->memory, sm, at, &in);

		if (fetched == FETCH_MISSING ||
		    (fetched == FETCH_DECODED && in.operation == SASS_BARRIER))
			return;
		if (fetched == FETCH_DECODED && in.operation == SASS_BRANCH &&
		    in.target > site->barrier_pc && in.target <= pc)
			site->loop =
				(struct address_range){ in.target, at + SASS_SIZE - in.target };
	}
}

static void find_barrier_before(struct barrier_search *search, unsigned sm, uint64_t pc,
				struct barrier_site *site)
{
	struct sass_instruction before[RUN_ON_LIMIT];

	for (size_t count = 0; count < RUN_ON_LIMIT; count++) {
		const struct sass_instruction *in = &before[count];
		uint64_t at = pc - (count + 1) * SASS_SIZE;

		if (cuda_fetch(search->core, search->memory, sm, at, &before[count]) !=
		    FETCH_DECODED)
			return;
		if (sass_only_computes(in))
			continue;
		if (in->operation < SASS_BARRIER || in->flags & SASS_ARRIVE)
			return;
		site->barrier = *in;
		site->barrier_pc = at;
		site->guard_survives = site->operands_survive = true;
		while (count--) {
			site->guard_survives &= in->guard.value == SASS_PT ||
						!overwrites(&before[count], in->guard);
			site->operands_survive &= !overwrites(&before[count], in->sources[0]) &&
						  !overwrites(&before[count], in->sources[1]);
		}
		find_loop(search, sm, pc, site);
		return;
	}
}

static const struct barrier_site *site_of(struct barrier_search *search,
					  const struct cuda_part *part)
{
	struct barrier_site *site = map_get_pointer(&search->sites, part->pc);
	unsigned sm = search->core->warps.items[part->warp].sm;

	if (site)
		return site;
	site = xcalloc(1, sizeof(*site));
	map_put_pointer(&search->sites, part->pc, site);
	if (cuda_fetch(search->core, search->memory, sm, part->pc, &site->at_pc) != FETCH_DECODED)
		site->at_pc = (struct sass_instruction){ 0 };
	find_barrier_before(search, sm, part->pc, site);
	return site;
}

/* Lanes that wait together agree on the instruction's operands, and a dump may have only the
 * first's. */
static bool read_first_lane(const struct barrier_search *search, size_t index, struct wave *wave)
{
	if (!wave_read(search->state, &search->state->waves.items[index], search->memory, wave))
		return false;
	wave->exec &= -wave->exec;
	return true;
}

/* False only if the guard is known to be false. */
static bool may_hold(const struct barrier_search *search, size_t index, struct sass_operand guard)
{
	uint32_t lanes[MAX_LANES];
	struct wave wave;

	if (guard.kind != SASS_PREDICATE || guard.value == SASS_PT ||
	    !read_first_lane(search, index, &wave) ||
	    !wave_read_agpr(&wave, search->memory, (unsigned)guard.value, lanes))
		return true;
	return wave.exec && lanes[__builtin_ctzll(wave.exec)] != guard.is_negated;
}

/* Lanes that wait for their warp are woken now and then, and may be saved as ready. */
static bool awaits_its_warp(const struct barrier_search *search, size_t index,
			    const struct sass_instruction *in)
{
	const struct cuda_part *part = &search->core->parts.items[index];
	const struct cuda_warp *warp = &search->core->warps.items[part->warp];
	struct address_range masks = search->core->sections.items[warp->convergence_barriers].bytes;
	uint32_t others = warp->valid_lanes & ~part->lanes, mask;

	if (!others || !in->opcode || !may_hold(search, index, in->guard))
		return false;
	if (in->operation == SASS_SYNC_WARP)
		return in->sources[0].kind != SASS_IMMEDIATE || in->sources[0].value & others;
	if (in->operation != SASS_RECONVERGE)
		return false;
	if (range_fits(in->mode * sizeof(mask), sizeof(mask), masks.size) &&
	    memory_read(search->memory, masks.start + in->mode * sizeof(mask), &mask, sizeof(mask)))
		return mask & others;
	return !(part->lanes & warp->active_lanes);
}

static bool read_operand(const struct barrier_search *search, const struct barrier_arrival *arrival,
			 size_t source, uint32_t *value)
{
	struct sass_operand operand = arrival->site->barrier.sources[source];
	uint32_t lanes[MAX_LANES];
	struct wave wave;

	if (operand.kind == SASS_IMMEDIATE) {
		*value = (uint32_t)operand.value;
		return true;
	}
	if (operand.kind != SASS_REGISTER || !arrival->site->operands_survive ||
	    !read_first_lane(search, arrival->wave, &wave) ||
	    !wave_read_vgpr(&wave, search->memory, (unsigned)operand.value, lanes))
		return false;
	*value = lanes[__builtin_ctzll(wave.exec)];
	return true;
}

/* A register that holds the number has the count in its upper half. */
static void read_operands(const struct barrier_search *search, struct barrier_arrival *arrival)
{
	const struct sass_operand *sources = arrival->site->barrier.sources;
	uint32_t number;

	arrival->number = read_operand(search, arrival, 0, &number) ? (int)(number % 16) : -1;
	if (read_operand(search, arrival, 1, &arrival->threads) &&
	    sources[0].kind == SASS_REGISTER && sources[1].kind == SASS_REGISTER)
		arrival->threads >>= 16;
}

static uint64_t warp_bit(const struct barrier_search *search, size_t wave)
{
	const struct cuda_core *core = search->core;

	return UINT64_C(1) << core->warps.items[core->parts.items[wave].warp].number % 64;
}

static bool is_same_barrier(const struct barrier_arrival *a, const struct barrier_arrival *b)
{
	return a->number == b->number &&
	       (a->number >= 0 || a->site->barrier_pc == b->site->barrier_pc);
}

/* One block's waves. */
struct block_waves {
	const struct gpu_workgroup *workgroup;
	VEC(struct barrier_arrival) arrivals;
	uint64_t live_warps, busy_warps; /* the busy have lanes that are at no barrier */
	VEC(uint64_t) other_pcs;
};

static bool is_released(const struct barrier_search *search, const struct block_waves *block,
			const struct barrier_arrival *arrival, uint64_t *arrived)
{
	bool some_may_loop = false;

	*arrived = 0;
	vec_each(pc, &block->other_pcs)
		if (range_holds(arrival->site->loop, *pc))
			return true;
	vec_each(other, &block->arrivals) {
		if (!is_same_barrier(arrival, other))
			continue;
		*arrived |= warp_bit(search, other->wave) & ~block->busy_warps;
		some_may_loop |= other->site->loop.size != 0;
	}

	bool is_full = arrival->threads ? (uint32_t)__builtin_popcountll(*arrived) * WARP_SIZE >=
						  arrival->threads :
					  *arrived == block->live_warps;

	/* Warps cannot stay at a full barrier. So if some may be in a loop instead, they are. A
	 * cluster's barrier also awaits other blocks. */
	return is_full && (arrival->site->loop.size || !some_may_loop) &&
	       arrival->site->barrier.operation != SASS_CLUSTER_BARRIER;
}

static void list_arrivals(struct barrier_search *search, struct block_waves *block)
{
	const struct gpu_workgroup *workgroup = block->workgroup;

	for (size_t i = workgroup->first_wave; i < workgroup->first_wave + workgroup->wave_count;
	     i++) {
		struct cuda_part *part = &search->core->parts.items[i];
		const struct barrier_site *site = site_of(search, part);

		block->live_warps |= warp_bit(search, i);
		if (awaits_its_warp(search, i, &site->at_pc))
			part->blocker = BLOCKED_BY_WARP;
		if (!part->blocker && !part->exception && part->lanes && site->barrier.opcode &&
		    (!site->guard_survives || may_hold(search, i, site->barrier.guard))) {
			read_operands(search,
				      vec_push(&block->arrivals, { .wave = i, .site = site }));
			continue;
		}
		block->busy_warps |= warp_bit(search, i);
		vec_push(&block->other_pcs, part->pc);
	}
}

static void search_block(struct barrier_search *search, const struct gpu_workgroup *workgroup)
{
	struct block_waves block = { .workgroup = workgroup };
	size_t first = search->found->list.count;
	uint64_t listed = 0, arrived;

	list_arrivals(search, &block);

	bool blocks_all = !block.busy_warps;

	vec_each(arrival, &block.arrivals) {
		struct cuda_part *part = &search->core->parts.items[arrival->wave];
		bool is_of_block = arrival->site->barrier.sources[1].kind == SASS_IMMEDIATE;

		if (is_released(search, &block, arrival, &arrived)) {
			blocks_all = false;
			continue;
		}
		part->blocker = BLOCKED_BY_BARRIER;
		part->blocked_at = arrival->site->barrier_pc;
		blocks_all &= arrival->number >= 0;
		if (arrived & ~listed)
			vec_push(&search->found->list,
				 { workgroup, arrival->wave, arrived, arrival->number,
				   .awaited_threads = arrival->threads || !is_of_block ?
							      arrival->threads :
							      (uint32_t)__builtin_popcountll(
								      block.live_warps) *
								      WARP_SIZE });
		listed |= arrived;
	}
	for (size_t i = first; i < search->found->list.count; i++)
		search->found->list.items[i].blocks_all = blocks_all;
	free(block.arrivals.items);
	free(block.other_pcs.items);
}

void cuda_find_barriers(const struct gpu_state *state, struct memory *memory,
			struct cuda_barriers *barriers)
{
	struct barrier_search search = { state, cuda_core_of(state), memory, .found = barriers };

	vec_each(workgroup, &state->workgroups)
		search_block(&search, workgroup);
	map_deinit_freeing(&search.sites, free);
}
