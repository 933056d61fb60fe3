/* What the files of the stepper share. Private to this folder. */
#pragma once

#include "schema/base/bits.h"
#include "schema/nvidia/sass/step.h"

/* One instruction in flight. */
struct sass_run {
	struct sass_machine *sass;
	struct machine *machine;
	struct bus *bus;
	const struct sass_instruction *in;
	uint32_t lanes;	 /* that run it. A uniform instruction runs in lane 0 alone */
	uint32_t unsure; /* those of them whose guard is unknown, so that their results are too */
};

/* Fills the running lanes. An absent operand is 0. A predicate is negated if it says so. */
void sass_read(const struct sass_run *run, struct sass_operand operand, struct sass_value *value);
/* A uniform register takes the first running lane's. */
void sass_write(const struct sass_run *run, struct sass_operand operand,
		const struct sass_value *value);
void sass_write_unknown(const struct sass_run *run, struct sass_operand operand);

static inline taint_t sass_taint(const struct sass_value *value, uint64_t lane)
{
	return value->taints[0][lane] | value->taints[1][lane];
}

static inline void sass_set(struct sass_value *value, uint64_t lane, uint64_t bits, taint_t taint)
{
	value->bits[lane] = bits;
	value->taints[0][lane] = value->taints[1][lane] = taint;
}

/* Shows a comparison of SIZE bytes to the bus, which may change RESULT. */
void sass_show_comparison(const struct sass_run *run, struct comparison comparison,
			  const struct sass_value operands[2], struct sass_value *result);

void sass_step_arithmetic(const struct sass_run *run);
void sass_step_predicates(const struct sass_run *run);
void sass_step_lanes(const struct sass_run *run);
enum step_result sass_step_memory(const struct sass_run *run);
