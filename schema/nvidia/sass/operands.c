#include "schema/nvidia/sass/step_parts.h"

static void read_scalar(const struct sass_run *run, uint32_t bits, taint_t taint, unsigned word,
			struct sass_value *value)
{
	each_lane(lane, run->lanes) {
		value->bits[lane] |= (uint64_t)bits << word * 32;
		value->taints[word][lane] = taint;
	}
}

static void read_word(const struct sass_run *run, bool is_uniform, unsigned number, unsigned word,
		      struct sass_value *value)
{
	if (is_uniform) {
		read_scalar(run, run->machine->sregs[number], run->machine->sreg_taints[number],
			    word, value);
		return;
	}

	const struct vector *vector = machine_vector(run->machine, run->bus, number);

	each_lane(lane, run->lanes) {
		value->bits[lane] |= (uint64_t)vector->values[lane] << word * 32;
		value->taints[word][lane] = vector->taints[lane];
	}
}

static void read_constant(const struct sass_run *run, struct sass_operand operand,
			  struct sass_value *value)
{
	struct vector data[2];
	struct access access = { ACCESS_LOAD,
				 SPACE_CONSTANT,
				 .scalar = true,
				 .size = operand.words * 4U,
				 .lanes = 1,
				 .addresses[0] = sass_constant_address(run->sass, operand.bank,
								       (uint32_t)operand.value),
				 .data = data };

	run->bus->access(run->bus, run->machine, &access);
	for (unsigned word = 0; word < operand.words; word++)
		read_scalar(run, data[word].values[0], data[word].taints[0], word, value);
}

static bool is_predicate(struct sass_operand operand)
{
	return operand.kind == SASS_PREDICATE || operand.kind == SASS_UNIFORM_PREDICATE;
}

static bool is_uniform(struct sass_operand operand)
{
	return operand.kind == SASS_UNIFORM || operand.kind == SASS_UNIFORM_PREDICATE;
}

/* Among the machine's vectors, or its scalars. */
static unsigned number_of(struct sass_operand operand)
{
	unsigned first = is_uniform(operand) ? SASS_FIRST_UNIFORM_PREDICATE : SASS_FIRST_PREDICATE;

	return (unsigned)operand.value + (is_predicate(operand) ? first : 0);
}

static bool is_fixed(struct sass_operand operand)
{
	return !operand.kind || operand.value == (is_predicate(operand) ? SASS_PT : SASS_RZ);
}

void sass_read(const struct sass_run *run, struct sass_operand operand, struct sass_value *value)
{
	uint64_t fixed = operand.kind == SASS_IMMEDIATE ?
				 operand.value :
				 is_predicate(operand) && is_fixed(operand);

	for (size_t lane = 0; lane < SASS_LANES; lane++)
		sass_set(value, lane, fixed, 0);
	if (operand.kind == SASS_CONSTANT)
		read_constant(run, operand, value);
	else if (operand.kind != SASS_IMMEDIATE && !is_fixed(operand))
		for (unsigned word = 0; word < operand.words; word++)
			read_word(run, is_uniform(operand), number_of(operand) + word, word, value);
	if (is_predicate(operand) && operand.is_negated)
		each_lane(lane, run->lanes)
			value->bits[lane] ^= 1;
}

static void write_word(const struct sass_run *run, bool to_uniform, unsigned number, unsigned word,
		       const struct sass_value *value)
{
	struct machine *machine = run->machine;

	if (to_uniform) {
		size_t lane = (size_t)__builtin_ctz(run->lanes);

		machine->sregs[number] = (uint32_t)(value->bits[lane] >> word * 32);
		machine->sreg_taints[number] =
			value->taints[word][lane] | (run->unsure ? TAINT_UNKNOWN : 0);
		return;
	}

	struct vector *vector = machine_vector(machine, run->bus, number);

	each_lane(lane, run->lanes) {
		vector->values[lane] = (uint32_t)(value->bits[lane] >> word * 32);
		vector->taints[lane] =
			value->taints[word][lane] | (run->unsure >> lane & 1 ? TAINT_UNKNOWN : 0);
	}
}

void sass_write(const struct sass_run *run, struct sass_operand operand,
		const struct sass_value *value)
{
	if (is_fixed(operand))
		return;
	if (is_predicate(operand))
		run->sass->has_low_half &=
			~(1U << (operand.value + (is_uniform(operand) ? SASS_PT + 1 : 0)));
	for (unsigned word = 0; word < operand.words; word++)
		write_word(run, is_uniform(operand), number_of(operand) + word, word % 2, value);
}

void sass_write_unknown(const struct sass_run *run, struct sass_operand operand)
{
	struct sass_value unknown;

	for (size_t lane = 0; lane < SASS_LANES; lane++)
		sass_set(&unknown, lane, 0, TAINT_UNKNOWN);
	sass_write(run, operand, &unknown);
}

void sass_show_comparison(const struct sass_run *run, struct comparison comparison,
			  const struct sass_value operands[2], struct sass_value *result)
{
	struct vector words[2][2];

	each_lane(lane, run->lanes) {
		comparison.taint |= sass_taint(&operands[0], lane) | sass_taint(&operands[1], lane);
		comparison.result |= result->bits[lane] << lane;
	}
	if (!comparison.taint || !run->bus->compared)
		return;
	memset(words, 0, sizeof(words));
	for (size_t side = 0; side < 2; side++) {
		for (size_t word = 0; word < 2; word++) {
			comparison.operands[side].words[word] = &words[side][word];
			each_lane(lane, run->lanes) {
				words[side][word].values[lane] =
					(uint32_t)(operands[side].bits[lane] >> word * 32);
				words[side][word].taints[lane] = operands[side].taints[word][lane];
			}
		}
	}
	comparison.lanes = run->lanes;
	comparison.scalar = run->in->is_uniform;
	run->bus->compared(run->bus, run->machine, &comparison);
	each_lane(lane, run->lanes)
		sass_set(result, lane, comparison.result >> lane & 1, comparison.taint);
}
