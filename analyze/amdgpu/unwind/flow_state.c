#include "analyze/amdgpu/unwind/flow_state.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"

enum { NUMBER_LIMIT = 1 << 26, SLOT_BIAS = 1 << 21, ARGUMENT_REGISTERS = 31 };

static const struct held unknown;

struct flow_step {
	struct flow_state *state;
	const struct effect *effect;
	unsigned lane_count;
};

static struct held held_of(unsigned kind, int64_t number)
{
	if (number < -NUMBER_LIMIT || number >= NUMBER_LIMIT)
		return unknown;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion" /* C has no cast to a bit field */
	return (struct held){ .kind = kind, .number = number };
#pragma GCC diagnostic pop
}

static bool is_pointer(struct held held)
{
	return held.kind >= HELD_STACK;
}

static bool same_value(struct held a, struct held b)
{
	return a.kind == b.kind && a.number == b.number;
}

/* HELD as a lane mask. Unknown unless it is a subset of exec at the function's entry. */
static struct held as_mask(struct held held)
{
	if (held.is_doubtful || held.is_partial)
		return unknown;
	if (held.kind == HELD_ENTRY && reg_is_exec((unsigned)held.number))
		return held_of(HELD_MASK, held.number - REG_EXEC);
	return held.kind == HELD_MASK ? held : unknown;
}

/* The abstract value of any mask whose lanes all come from A or B. */
static struct held either_mask(struct held a, struct held b)
{
	a = as_mask(a);
	b = as_mask(b);
	if (!a.kind || !b.kind || a.number + b.number == 1)
		return unknown;
	return a.number == NO_LANES ? b : a;
}

static uint32_t note_key(struct holder holder, unsigned lane)
{
	return (uint32_t)holder.area << 30 | (uint32_t)(holder.number + SLOT_BIAS) << 8 | lane;
}

struct holder note_holder(uint32_t key)
{
	return (struct holder){ key >> 30, (int32_t)bit_field(key, 29, 8) - SLOT_BIAS };
}

static struct holder in_register(unsigned reg)
{
	return (struct holder){ IN_REGISTER, (int32_t)reg };
}

static size_t first_note(const struct flow_state *state, uint32_t key)
{
	return partition_point(i, state->note_count, state->notes[i].key < key);
}

struct held flow_state_note(const struct flow_state *state, struct holder holder, unsigned lane)
{
	size_t at = first_note(state, note_key(holder, lane));

	return at < state->note_count && state->notes[at].key == note_key(holder, lane) ?
		       state->notes[at].held :
		       unknown;
}

/* Puts COUNT notes in place of those with keys from FIRST to LAST, if there is room. */
static void replace_notes(struct flow_state *state, uint32_t first, uint32_t last,
			  const struct note *notes, size_t count)
{
	size_t start = first_note(state, first), end = first_note(state, last + 1);
	size_t after = state->note_count - end;

	if (start + count + after > FLOW_NOTE_LIMIT)
		count = 0;
	memmove(&state->notes[start + count], &state->notes[end], after * sizeof(*notes));
	if (count)
		memcpy(&state->notes[start], notes, count * sizeof(*notes));
	state->note_count = (uint16_t)(start + count + after);
}

static void set_note(struct flow_state *state, struct holder holder, unsigned lane,
		     struct held held)
{
	struct note note = { note_key(holder, lane), held };

	replace_notes(state, note.key, note.key, &note, held.kind != HELD_UNKNOWN);
}

static void forget(struct flow_state *state, struct holder holder)
{
	replace_notes(state, note_key(holder, 0), note_key(holder, ANY_LANE), NULL, 0);
}

static void doubt_notes(struct flow_state *state, struct holder holder)
{
	for (size_t at = first_note(state, note_key(holder, 0));
	     at < state->note_count && state->notes[at].key <= note_key(holder, ANY_LANE); at++)
		state->notes[at].held.is_doubtful = true;
}

static void doubt(struct flow_state *state, unsigned reg)
{
	if (state->regs[reg].kind == HELD_LANES)
		doubt_notes(state, in_register(reg));
	else if (state->regs[reg].kind != HELD_UNKNOWN)
		state->regs[reg].is_doubtful = true;
}

static void set_register(struct flow_state *state, unsigned reg, struct held held)
{
	if (reg >= REG_COUNT)
		return;
	if (state->regs[reg].kind == HELD_LANES)
		forget(state, in_register(reg));
	state->regs[reg] = held;
}

static struct held word_of(const struct flow_state *state, struct term term, unsigned word)
{
	if (term.is_constant && !term.constant && !word)
		return held_of(HELD_MASK, NO_LANES);
	return word < term.count && term.reg + word < REG_COUNT ? state->regs[term.reg + word] :
								  unknown;
}

static void clear(struct flow_state *state, struct term term)
{
	for (unsigned word = 0; word < term.count; word++)
		set_register(state, term.reg + word, unknown);
}

static bool exec_is_as_at_entry(const struct flow_step *s)
{
	for (unsigned reg = REG_EXEC; reg < REG_EXEC + s->lane_count / 32; reg++)
		if (!same_value(s->state->regs[reg], held_of(HELD_ENTRY, reg)))
			return false;
	return true;
}

/* The abstract value that a vector copy of HELD gives, since it writes only the active lanes. */
static struct held through_exec(const struct flow_step *s, struct held held)
{
	if (held.kind == HELD_MASK)
		return unknown;
	if (s->state->exec_mode == EXEC_ALL || is_pointer(held))
		return held;
	if (held.kind != HELD_ENTRY || !exec_is_as_at_entry(s))
		return unknown;
	held.is_partial = true;
	return held;
}

static void copy_lanes(struct flow_state *state, struct holder to, struct holder from)
{
	struct note lanes[MAX_LANES];
	size_t count = 0;

	for (size_t at = first_note(state, note_key(from, 0));
	     at < state->note_count && state->notes[at].key < note_key(from, MAX_LANES); at++)
		lanes[count++] = (struct note){ note_key(to, note_lane(state->notes[at].key)),
						state->notes[at].held };
	replace_notes(state, note_key(to, 0), note_key(to, MAX_LANES - 1), lanes, count);
}

/* FROM is where HELD came from. If it holds spilled scalars, their notes are copied too. */
static void assign(struct flow_step *s, unsigned reg, struct held held, struct holder from)
{
	if (reg_is_vector(reg))
		held = through_exec(s, held);
	if (same_value(held, held_of(HELD_ENTRY, reg)))
		held.is_partial = false; /* restored in place, so the other lanes are intact too */
	set_register(s->state, reg, held);
	if (held.kind == HELD_LANES && reg < REG_COUNT)
		copy_lanes(s->state, in_register(reg), from);
}

static void move(struct flow_step *s)
{
	struct term to = s->effect->result, from = s->effect->sources[0];
	struct held words[2] = { word_of(s->state, from, 0), word_of(s->state, from, 1) };

	if (from.is_constant)
		words[1] = words[0];
	for (unsigned word = 0; word < to.count; word++)
		assign(s, to.reg + word, word < 2 ? words[word] : unknown,
		       in_register(from.reg + word));
}

static struct held calculate(const struct flow_step *s, struct held pointer, int32_t constant)
{
	bool counts_waves = pointer.kind <= HELD_ALIGNED && !s->state->flat_scratch;
	int64_t number = pointer.number;

	switch (s->effect->kind) {
	case EFFECT_ADD:
		return held_of(pointer.kind, number + constant);
	case EFFECT_SUBTRACT:
		return held_of(pointer.kind, number - constant);
	case EFFECT_AND:
		return s->effect->result.reg == REG_FRAME && pointer.kind == HELD_STACK &&
				       constant < 0 ?
			       held_of(HELD_ALIGNED, 0) :
			       unknown;
	case EFFECT_SHIFT_RIGHT:
		return counts_waves && constant == __builtin_ctz(s->lane_count) ?
			       held_of(pointer.kind + HELD_POINTER - HELD_STACK,
				       number / s->lane_count) :
			       unknown;
	default:
		return unknown;
	}
}

/* Divergent loops and branches keep the lanes that have left them in such masks. */
static struct held mask_result(const struct flow_step *s, unsigned word)
{
	struct held a = word_of(s->state, s->effect->sources[0], word);
	struct held b = word_of(s->state, s->effect->sources[1], word);

	switch (reg_is_vector(s->effect->result.reg) ? EFFECT_WRITE : s->effect->kind) {
	case EFFECT_COMPARE:
		return as_mask(s->state->regs[REG_EXEC + word]);
	case EFFECT_AND:
		return as_mask(a).kind ? as_mask(a) : as_mask(b);
	case EFFECT_OR:
	case EFFECT_XOR:
		return either_mask(a, b);
	default:
		return unknown;
	}
}

static void compute(struct flow_step *s)
{
	const struct effect *effect = s->effect;
	const struct term *terms = effect->sources;
	struct held a = word_of(s->state, terms[0], 0), b = word_of(s->state, terms[1], 0);
	struct held result = mask_result(s, 0), high = mask_result(s, 1);

	/* A pointer is made generic by choosing between it and null. */
	if (effect->kind == EFFECT_SELECT && is_pointer(a) != is_pointer(b) &&
	    effect->result.reg != REG_STACK)
		result = is_pointer(a) ? a : b;
	else if (is_pointer(a) && terms[1].is_constant)
		result = calculate(s, a, terms[1].constant);
	else if (is_pointer(b) && terms[0].is_constant &&
		 (effect->kind == EFFECT_ADD || effect->kind == EFFECT_AND))
		result = calculate(s, b, terms[0].constant);
	result.is_doubtful = is_pointer(result) && (a.is_doubtful || b.is_doubtful);
	clear(s->state, effect->result);
	if (effect->result.count)
		set_register(s->state, effect->result.reg, result);
	if (effect->result.count == 2)
		set_register(s->state, effect->result.reg + 1U, high);
}

/* Exec is always a subset of its value at entry, so ORing that value in restores it exactly. */
static void widen_exec(struct flow_step *s, struct term added)
{
	for (unsigned word = 0; word < s->lane_count / 32; word++) {
		struct held entry = held_of(HELD_ENTRY, REG_EXEC + word),
			    *exec = &s->state->regs[REG_EXEC + word];

		if (!same_value(*exec, entry))
			*exec = same_value(word_of(s->state, added, word), entry) ?
					word_of(s->state, added, word) :
					unknown;
	}
}

static bool is_all_ones(struct term term)
{
	return term.is_constant && term.constant == -1;
}

static void save_exec(struct flow_step *s)
{
	const struct effect *effect = s->effect;
	struct flow_state *state = s->state;
	struct held before[2] = { state->regs[REG_EXEC], state->regs[REG_EXEC + 1] };

	clear(state, term_of(REG_EXEC, 2));
	for (unsigned word = 0; word < effect->result.count; word++)
		set_register(state, effect->result.reg + word, before[word % 2]);
	if (is_all_ones(effect->sources[0]) &&
	    (effect->kind == EFFECT_OR || effect->kind == EFFECT_XOR)) {
		state->exec_home =
			state->exec_mode == EXEC_NORMAL ? effect->result.reg : state->exec_home;
		state->exec_mode = effect->kind == EFFECT_OR ? EXEC_ALL : EXEC_OTHER;
	}
}

static void note_exec_mode(struct flow_step *s)
{
	struct term mask = s->effect->sources[0];

	if (s->effect->kind == EFFECT_MOVE && mask.is_constant && mask.constant) {
		s->state->exec_mode = is_all_ones(mask) ? EXEC_ALL : EXEC_OTHER;
		return;
	}
	s->state->exec_mode = EXEC_NORMAL;
	s->state->exec_home = REG_NONE;
}

static void write_lane(struct flow_step *s)
{
	struct term vector = s->effect->result, lane = s->effect->sources[1];

	if (!reg_is_vector(vector.reg))
		return;
	if (!lane.is_constant) {
		set_register(s->state, vector.reg, unknown);
		return;
	}
	s->state->regs[vector.reg] = held_of(HELD_LANES, 0);
	set_note(s->state, in_register(vector.reg), (uint32_t)lane.constant % s->lane_count,
		 word_of(s->state, s->effect->sources[0], 0));
}

static void read_lane(struct flow_step *s)
{
	struct term vector = s->effect->sources[0], lane = s->effect->sources[1];

	set_register(s->state, s->effect->result.reg,
		     lane.is_constant ? flow_state_note(s->state, in_register(vector.reg),
							(uint32_t)lane.constant % s->lane_count) :
					unknown);
}

struct holder flow_state_slot(const struct flow_state *state, unsigned lane_count,
			      struct held pointer, int32_t offset)
{
	bool is_aligned = pointer.kind == HELD_ALIGNED || pointer.kind == HELD_ALIGNED_POINTER;
	int32_t unit =
		pointer.kind <= HELD_ALIGNED && !state->flat_scratch ? (int32_t)lane_count : 1;
	int64_t bytes = (int64_t)pointer.number / unit + offset;

	if (!is_pointer(pointer) || bytes % 4 || bytes <= -SLOT_BIAS || bytes >= SLOT_BIAS - 4)
		return (struct holder){ NOWHERE, 0 };
	return (struct holder){ is_aligned ? IN_ALIGNED_FRAME : IN_FRAME, (int32_t)bytes };
}

static struct holder accessed_slot(struct flow_step *s, unsigned word)
{
	const struct effect *effect = s->effect;
	struct held pointer = word_of(s->state, effect->address, 0);

	if (is_pointer(pointer) && effect->form != ACCESS_FLAT &&
	    !reg_is_vector(effect->address.reg))
		s->state->flat_scratch = effect->form == ACCESS_SCRATCH;
	return flow_state_slot(s->state, s->lane_count, pointer,
			       effect->offset + 4 * (int32_t)word);
}

static void load(struct flow_step *s)
{
	struct term to = s->effect->result;
	struct holder slots[4];

	for (unsigned word = 0; word < MIN(to.count, 4); word++)
		slots[word] = accessed_slot(s, word);
	clear(s->state, to);
	for (unsigned word = 0; word < MIN(to.count, 4); word++)
		assign(s, to.reg + word, flow_state_note(s->state, slots[word], ANY_LANE),
		       slots[word]);
}

static void store(struct flow_step *s)
{
	struct term data = s->effect->data;
	struct flow_state *state = s->state;

	for (unsigned word = 0; word < MAX(data.count, 1); word++) {
		struct holder slot = accessed_slot(s, word);
		struct held held = through_exec(s, word_of(state, data, word));
		struct held before = flow_state_note(state, slot, ANY_LANE);

		/* A parameter's slot can no longer be trusted if the address is unknown, if a
		 * pointer to the stack escapes, or if one parameter is assigned to another. */
		state->is_exposed |= slot.area == NOWHERE ||
				     (s->effect->form == ACCESS_FLAT &&
				      (is_pointer(held) ||
				       (before.kind && held.kind && !same_value(before, held))));
		if (slot.area == NOWHERE)
			continue;
		forget(state, slot);
		set_note(state, slot, ANY_LANE, held);
		if (held.kind == HELD_LANES)
			copy_lanes(state, slot, in_register(data.reg + word));
	}
	clear(state, s->effect->result);
}

void flow_state_enter_call(struct flow_state *state, unsigned lane_count,
			   const struct effect *effect)
{
	for (unsigned reg = REG_VGPR; reg < REG_VGPR + ARGUMENT_REGISTERS; reg++)
		if (is_pointer(state->regs[reg]))
			doubt_notes(state, flow_state_slot(state, lane_count, state->regs[reg], 0));
	clear(state, effect->result);
}

/* A callee may write any register that is not preserved, but a compiler that has seen the callee
 * may know better, and keep even the return address in one. */
static void call(struct flow_step *s)
{
	flow_state_enter_call(s->state, s->lane_count, s->effect);
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		if (!reg_is_preserved(reg))
			doubt(s->state, reg);
}

static void apply(struct flow_step *s)
{
	const struct effect *effect = s->effect;
	bool adds_to_exec = effect->result.reg == REG_EXEC && effect->sources[0].reg == REG_EXEC &&
			    s->state->exec_mode == EXEC_NORMAL;

	/* clang-format off */
	switch (effect->kind) {
	case EFFECT_MOVE: move(s); break;
	case EFFECT_OR: adds_to_exec ? widen_exec(s, effect->sources[1]) : compute(s); break;
	case EFFECT_READ_LANE: read_lane(s); break;
	case EFFECT_WRITE_LANE: write_lane(s); break;
	case EFFECT_LOAD: load(s); break;
	case EFFECT_STORE: store(s); break;
	case EFFECT_CALL: call(s); break;
	case EFFECT_SET_BANKS: s->state->uses_banks = effect->offset; break;
	case EFFECT_WRITE: clear(s->state, effect->result); break;
	default: compute(s);
	}
	/* clang-format on */
}

/* The scan does not follow registers past v255. While an operand may name one, what is read from it
 * is unknown, and the low register with its number is only possibly written. */
static struct effect without_vectors(struct effect effect)
{
	struct term *reads[] = { &effect.sources[0], &effect.sources[1], &effect.data,
				 &effect.address };
	struct term *writes[] = { &effect.result, &effect.other_result };

	for (size_t i = 0; i < COUNT_OF(reads); i++)
		if (reg_is_vector(reads[i]->reg))
			*reads[i] = (struct term){ 0 };
	for (size_t i = 0; i < COUNT_OF(writes); i++) {
		if (!reg_is_vector(writes[i]->reg))
			continue;
		if (!effect.possible[i].count)
			effect.possible[i] = *writes[i];
		*writes[i] = (struct term){ 0 };
	}
	return effect;
}

void flow_state_step(struct flow_state *state, unsigned lane_count, const struct effect *effect)
{
	struct effect low_only;

	if (state->uses_banks) {
		low_only = without_vectors(*effect);
		effect = &low_only;
	}

	struct flow_step step = { state, effect, lane_count };

	for (size_t i = 0; i < 2; i++) {
		struct term possible = effect->possible[i];

		for (unsigned reg = possible.reg;
		     reg < MIN(possible.reg + possible.count, REG_COUNT); reg++)
			reg_is_exec(reg) ? set_register(state, reg, unknown) : doubt(state, reg);
	}
	if (effect->saves_exec)
		save_exec(&step);
	else
		apply(&step);
	clear(state, effect->other_result);
	if (effect->result.count && effect->result.reg == REG_EXEC)
		note_exec_mode(&step);
	for (unsigned half = 0; half < 2 && state->exec_mode == EXEC_NORMAL; half++)
		if (!same_value(state->regs[REG_EXEC + half], held_of(HELD_ENTRY, REG_EXEC + half)))
			state->regs[REG_EXEC + half] = held_of(HELD_MASK, half);
}

void flow_state_start(struct flow_state *state, const struct code_target *target)
{
	state->exec_mode = EXEC_NORMAL;
	state->exec_home = REG_NONE;
	state->flat_scratch = target->family->flat_scratch;
	state->is_exposed = state->uses_banks = false;
	state->note_count = 0;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		state->regs[reg] = held_of(HELD_ENTRY, reg);
	state->regs[REG_STACK] = held_of(HELD_STACK, 0);
}

size_t flow_state_size(const struct flow_state *state)
{
	return offsetof(struct flow_state, notes) + state->note_count * sizeof(*state->notes);
}

static bool meet_held(struct held *ours, struct held theirs)
{
	struct held before = *ours;

	if (same_value(before, theirs)) {
		ours->is_partial |= theirs.is_partial;
		ours->is_doubtful |= theirs.is_doubtful;
	} else {
		*ours = either_mask(before, theirs);
	}
	return memcmp(ours, &before, sizeof(before)) != 0;
}

static bool meet_notes(struct flow_state *state, const struct flow_state *other)
{
	const struct note *theirs = other->notes, *end = theirs + other->note_count;
	bool changed = false;
	uint16_t kept = 0;

	for (size_t i = 0; i < state->note_count; i++) {
		struct note note = state->notes[i];

		while (theirs < end && theirs->key < note.key)
			theirs++;
		changed |=
			meet_held(&note.held,
				  theirs < end && theirs->key == note.key ? theirs->held : unknown);
		if (note.held.kind != HELD_UNKNOWN)
			state->notes[kept++] = note;
	}
	state->note_count = kept;
	return changed;
}

bool flow_state_meet(struct flow_state *state, const struct flow_state *other)
{
	bool changed = meet_notes(state, other);

	if (memcmp(state->regs, other->regs, sizeof(state->regs)) != 0)
		for (unsigned reg = 0; reg < REG_COUNT; reg++)
			changed |= meet_held(&state->regs[reg], other->regs[reg]);
	changed |= other->is_exposed > state->is_exposed || other->uses_banks > state->uses_banks;
	state->uses_banks |= other->uses_banks;
	state->is_exposed |= other->is_exposed;
	if (state->exec_mode != other->exec_mode || state->exec_home != other->exec_home) {
		changed |= state->exec_mode != EXEC_OTHER || state->exec_home != REG_NONE;
		state->exec_mode = EXEC_OTHER;
		state->exec_home = REG_NONE;
	}
	return changed;
}
