/* Guards, branches and the turns that diverged lanes take. */
#include "schema/nvidia/sass/step_parts.h"

static uint32_t *running(struct sass_machine *sass)
{
	return &sass->machine.sregs[SREG_EXEC];
}

static void park(struct sass_machine *sass, uint32_t lanes, uint64_t pc)
{
	each_lane(lane, lanes)
		sass->parked_at[lane] = pc;
	sass->parked |= lanes;
	*running(sass) &= ~lanes;
}

/* Parked lanes that are at PC join in. */
static void go_to(struct sass_machine *sass, uint64_t pc)
{
	sass->machine.pc = pc;
	each_lane(lane, sass->parked)
		if (sass->parked_at[lane] == pc)
			*running(sass) |= 1U << lane;
	sass->parked &= ~*running(sass);
	sass->synced &= sass->parked;
}

/* Lanes that wait for others go last. Among the rest, the lowest address goes first. */
static void resume_parked(struct sass_machine *sass)
{
	uint64_t lowest = UINT64_MAX;

	each_lane(lane, sass->parked & ~sass->synced ?: sass->parked)
		lowest = MIN(lowest, sass->parked_at[lane]);
	go_to(sass, lowest);
}

/* True if the running lanes have made way for others, which they await. */
static bool make_way(struct sass_machine *sass)
{
	bool is_ahead = sass->parked & ~sass->synced;

	each_lane(lane, sass->synced)
		is_ahead |= sass->parked_at[lane] < sass->machine.pc;
	if (!is_ahead)
		return false;
	sass->synced |= *running(sass);
	park(sass, *running(sass), sass->machine.pc);
	resume_parked(sass);
	return true;
}

/* Narrows the running lanes to those in which PREDICATE may hold, and returns its taint. */
static taint_t apply_predicate(struct sass_run *run, struct sass_operand predicate)
{
	struct sass_value value;
	taint_t taint = 0;

	if (!predicate.kind || (predicate.value == SASS_PT && !predicate.is_negated))
		return 0;
	sass_read(run, predicate, &value);
	each_lane(lane, run->lanes) {
		taint |= value.taints[0][lane];
		if (value.taints[0][lane] & TAINT_UNKNOWN)
			run->unsure |= 1U << lane;
		else if (!value.bits[lane])
			run->lanes &= ~(1U << lane);
	}
	run->unsure &= run->lanes;
	return taint & ~(taint_t)TAINT_UNKNOWN;
}

/* Sends LANES to TARGET, and the others on. */
static void diverge(struct sass_machine *sass, uint32_t lanes, uint64_t target)
{
	uint64_t next = sass->machine.fall_through;
	bool takes = lanes && (lanes == *running(sass) || target < next);

	park(sass, takes ? *running(sass) & ~lanes : lanes, takes ? next : target);
	sass->machine.other_way = takes ? next : target;
	go_to(sass, takes ? target : next);
}

/* The lanes that a wave has are all that replay knows of, so it never counts as diverged. */
static enum step_result branch(struct sass_run *run)
{
	unsigned mode = run->in->mode;

	if (mode == SASS_WHOLE_WARP && run->lanes)
		run->lanes = *running(run->sass);
	diverge(run->sass, mode == SASS_IF_DIVERGED ? 0 : run->lanes, run->in->target);
	return STEP_BRANCH;
}

/* Lanes with other targets than the first, or whose guard is false, are parked. */
static enum step_result jump(const struct sass_run *run)
{
	struct sass_value offsets;
	uint64_t first = (uint64_t)__builtin_ctz(run->lanes);

	sass_read(run, run->in->sources[0], &offsets);
	each_lane(lane, run->lanes)
		if (sass_taint(&offsets, lane) & TAINT_UNKNOWN)
			return STEP_UNKNOWN_INPUT;
	park(run->sass, *running(run->sass) & ~run->lanes, run->machine->fall_through);
	each_lane(lane, run->lanes)
		park(run->sass, 1U << lane, run->in->target + offsets.bits[lane]);
	go_to(run->sass, run->in->target + offsets.bits[first]);
	return run->in->operation == SASS_CALL ? STEP_CALL : STEP_JUMP;
}

static enum step_result exit_lanes(const struct sass_run *run)
{
	struct sass_machine *sass = run->sass;

	if (run->lanes == *running(sass) && !sass->parked)
		return STEP_END;
	*running(sass) &= ~run->lanes;
	if (*running(sass))
		go_to(sass, sass->machine.fall_through);
	else
		resume_parked(sass);
	return STEP_NEXT;
}

static enum step_result steer(struct sass_run *run)
{
	const struct sass_instruction *in = run->in;
	bool is_barrier = in->operation >= SASS_BARRIER && !(in->flags & SASS_ARRIVE);

	if (run->unsure)
		return STEP_UNKNOWN_INPUT;
	if (in->operation == SASS_BRANCH)
		return branch(run);
	if (!run->lanes) {
		go_to(run->sass, run->machine->fall_through);
		return STEP_NEXT;
	}
	if (in->operation == SASS_CALL || in->operation == SASS_JUMP)
		return jump(run);
	if (in->operation == SASS_EXIT)
		return exit_lanes(run);
	if (in->operation == SASS_TRAP)
		return STEP_TRAP;
	if (in->operation >= SASS_SYNC_WARP && make_way(run->sass))
		return STEP_NEXT;
	go_to(run->sass, run->machine->fall_through);
	return is_barrier ? STEP_BARRIER : in->operation == SASS_SLEEP ? STEP_SLEEP : STEP_NEXT;
}

static enum step_result run_lanes(const struct sass_run *run)
{
	const struct sass_instruction *in = run->in;

	if (in->operation == SASS_OPAQUE) {
		sass_write_unknown(run, in->result);
		sass_write_unknown(run, in->predicate_results[0]);
		sass_write_unknown(run, in->predicate_results[1]);
	} else if (in->operation < SASS_COMPARE) {
		sass_step_arithmetic(run);
	} else if (in->operation < SASS_READ_SPECIAL) {
		sass_step_predicates(run);
	} else if (in->operation < SASS_NOTHING) {
		sass_step_lanes(run);
	} else if (in->operation > SASS_NOTHING) {
		return sass_step_memory(run);
	}
	return STEP_NEXT;
}

enum step_result sass_step(struct sass_machine *sass, struct bus *bus,
			   const struct sass_instruction *in)
{
	struct machine *machine = &sass->machine;
	bool steers = in->operation >= SASS_BRANCH;
	struct sass_run run = {
		sass, machine, bus, in, in->is_uniform && !steers ? 1 : *running(sass), 0
	};

	machine->fall_through = machine->pc + SASS_SIZE;
	machine->branch_taint = apply_predicate(&run, in->guard);
	if (steers) {
		machine->branch_taint |= apply_predicate(&run, in->predicates[0]);
		machine->branch_taint |= apply_predicate(&run, in->predicates[1]);
		return steer(&run);
	}

	enum step_result result = run.lanes ? run_lanes(&run) : STEP_NEXT;

	if (result == STEP_NEXT)
		go_to(sass, machine->fall_through);
	return result;
}
