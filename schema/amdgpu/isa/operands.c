/* Reading and writing registers, whole or in part. */
#include "schema/amdgpu/isa/step.h"

const struct vector zero_vector;

static const struct {
	uint8_t shift, bits;
} parts[] = {
	[PART_WHOLE] = { 0, 32 },      [PART_BYTE_0] = { 0, 8 },  [PART_BYTE_1] = { 8, 8 },
	[PART_BYTE_2] = { 16, 8 },     [PART_BYTE_3] = { 24, 8 }, [PART_LOW_HALF] = { 0, 16 },
	[PART_HIGH_HALF] = { 16, 16 },
};

static struct scalar aperture_edge(struct address_range aperture, bool is_limit)
{
	taint_t taint = aperture.size ? 0 : TAINT_UNKNOWN;

	return (struct scalar){ aperture.start + (is_limit ? aperture.size - 1 : 0),
				{ taint, taint } };
}

struct scalar flat_scratch_base(const struct machine *machine)
{
	struct scalar base = read_pair(machine, SREG_SCRATCH_BASE);
	taint_t taint = scalar_taint(base) | (machine->private_aperture.size ? 0 : TAINT_UNKNOWN);

	return (struct scalar){ machine->private_aperture.start | base.value >> 7 << 2,
				{ taint, taint } };
}

static struct scalar special_value(const struct machine *machine, enum special_operand special)
{
	struct scalar mask;

	switch (special) {
	case SPECIAL_SCRATCH_BASE:
		return flat_scratch_base(machine);
	case SPECIAL_SCRATCH_BASE_HIGH:
		mask = flat_scratch_base(machine);
		return (struct scalar){ mask.value >> 32, { mask.taints[1] } };
	case SPECIAL_LDS_BASE:
	case SPECIAL_LDS_LIMIT:
		return aperture_edge(machine->lds_aperture, special == SPECIAL_LDS_LIMIT);
	case SPECIAL_PRIVATE_BASE:
	case SPECIAL_PRIVATE_LIMIT:
		return aperture_edge(machine->private_aperture, special == SPECIAL_PRIVATE_LIMIT);
	case SPECIAL_VCC_IS_ZERO:
	case SPECIAL_EXEC_IS_ZERO:
		mask = read_lane_mask(machine,
				      special == SPECIAL_VCC_IS_ZERO ? SREG_VCC : SREG_EXEC);
		return (struct scalar){ !mask.value, { zero_test_taint(mask) } };
	default:
		return (struct scalar){ machine->sregs[SREG_SCC],
					{ machine->sreg_taints[SREG_SCC] } };
	}
}

struct scalar read_special(const struct machine *machine, const struct operand *operand)
{
	struct scalar special = special_value(machine, operand->number);

	if (operand->words > 1)
		return special;
	return (struct scalar){ (uint32_t)special.value, { special.taints[0] } };
}

struct vector *operand_vectors(const struct step *step, const struct operand *operand)
{
	for (unsigned word = 0; word < operand->words; word++)
		machine_vector(step->machine, step->bus, operand->number + word);
	return &step->machine->vectors[operand->number];
}

const struct vector *read_word(const struct step *step, const struct operand *operand,
			       unsigned word, struct vector *space)
{
	if (word >= operand->words)
		return &zero_vector;
	if (operand->kind == OPERAND_VECTOR)
		return machine_vector(step->machine, step->bus, operand->number + word);
	struct scalar scalar = read_scalar(step->machine, operand);
	uint32_t value = (uint32_t)(scalar.value >> 32 * (word & 1));
	taint_t taint = scalar.taints[word & 1];

	if (!value && !taint)
		return &zero_vector;
	fill_lanes(space, value, taint, UINT64_MAX);
	return space;
}

LANE_LOOPS
void extract_part(const struct vector *from, enum word_part part, bool is_signed,
		  struct lanes lanes, struct vector *to)
{
	unsigned unused = 32U - parts[part].bits, above = unused - parts[part].shift;

	each_in_run(lane, lanes) {
		uint32_t top = from->values[lane] << above;

		to->values[lane] = is_signed ? (uint32_t)((int32_t)top >> unused) : top >> unused;
		to->taints[lane] = from->taints[lane];
	}
}

static void mark_computed(struct vector *vector, struct lanes lanes)
{
	each_in_run(lane, lanes)
		vector->taints[lane] = computed(vector->taints[lane]);
}

static void change_sign(const struct operand *operand, uint32_t sign, const struct vector *from,
			struct lanes lanes, struct vector *to)
{
	uint32_t kept = operand->absolute ? ~sign : UINT32_MAX,
		 flipped = operand->negate ? sign : 0;

	each_in_run(lane, lanes) {
		to->values[lane] = (from->values[lane] & kept) ^ flipped;
		to->taints[lane] = computed(from->taints[lane]);
	}
}

struct wide read_source(const struct step *step, unsigned index, struct vector space[2])
{
	const struct operand *operand = &step->instruction->sources[index];
	struct wide source = { { &zero_vector, &zero_vector } };
	unsigned top = operand->words > 1;

	if (!operand->words)
		return source;
	for (unsigned word = 0; word <= top; word++) {
		source.words[word] = read_word(step, operand, word, &space[word]);
		if (index == 0 && step->instruction->dpp.enabled) {
			dpp_gather(step, source.words[word], &space[word]);
			source.words[word] = &space[word];
		}
	}
	if (operand->part != PART_WHOLE) {
		extract_part(source.words[0], operand->part, operand->fill == FILL_SIGN,
			     step->lanes, &space[0]);
		mark_computed(&space[0], step->lanes);
		source.words[0] = &space[0];
	}
	if (operand->negate || operand->absolute) {
		change_sign(operand, 1U << (step->opcode->flags & HALF ? 15 : 31),
			    source.words[top], step->lanes, &space[top]);
		source.words[top] = &space[top];
	}
	return source;
}

static void write_part(const struct operand *operand, const struct vector *result, uint64_t lanes,
		       struct vector *to)
{
	unsigned shift = parts[operand->part].shift, bits = parts[operand->part].bits;
	uint32_t mask = (uint32_t)low_bits(bits) << shift;

	each_lane(lane, lanes) {
		uint32_t value = (uint32_t)sign_extend(result->values[lane], bits) << shift;
		taint_t taint = result->taints[lane];

		if (operand->fill != FILL_SIGN)
			value &= mask;
		if (operand->fill == FILL_PRESERVE) {
			value |= to->values[lane] & ~mask;
			taint |= to->taints[lane];
		}
		to->values[lane] = value;
		to->taints[lane] = computed(taint);
	}
}

void write_word(const struct step *step, unsigned word, const struct vector *result)
{
	const struct operand *operand = &step->instruction->destination;
	struct vector *to = machine_vector(step->machine, step->bus, operand->number + word);

	if (operand->part != PART_WHOLE)
		write_part(operand, result, step->lanes.mask, to);
	else if (to != result)
		copy_lanes(to, result, step->lanes.mask);
}
