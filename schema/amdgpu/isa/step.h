/* What the parts of the stepper share: one step's context, and access to its operands. */
#pragma once

#include "schema/amdgpu/isa/instruction.h"
#include "schema/stepper/arithmetic.h"
#include "schema/stepper/numbers.h"

enum { MODE_INDEXING = 1 << 27, MODE_SKIP_VECTORS = 1 << 28 }; /* on gfx9 */

struct step {
	struct machine *machine;
	struct bus *bus;
	const struct instruction *instruction;
	const struct opcode *opcode;
	struct lanes lanes; /* those that a vector instruction writes */
	uint64_t next_pc;
};

extern const struct vector zero_vector;

static inline taint_t scalar_taint(struct scalar scalar)
{
	return scalar.taints[0] | scalar.taints[1];
}

static inline struct lanes all_lanes(const struct machine *machine)
{
	return lanes_of(low_bits(machine->lane_count));
}

static inline unsigned compared_size(const struct step *step)
{
	return step->opcode->flags & HALF ? 2 : 4U * step->opcode->words[1];
}

static inline void set_scc(struct machine *machine, bool value, taint_t taint)
{
	machine->sregs[SREG_SCC] = value;
	machine->sreg_taints[SREG_SCC] = computed(taint);
}

/* On gfx1250 a flat address of private memory is this, plus the offset, plus the lane shifted left
 * by FLAT_SCRATCH_LANE_SHIFT. That is the word's process address with the lane's bits moved up. */
struct scalar flat_scratch_base(const struct machine *machine);
enum { FLAT_SCRATCH_LANE_SHIFT = 52 };

struct scalar read_special(const struct machine *machine, const struct operand *operand);

/* Zero for an absent operand. Only the first two words of a longer one. */
static inline struct scalar read_scalar(const struct machine *machine,
					const struct operand *operand)
{
	unsigned number = operand->number;

	if (operand->kind == OPERAND_SPECIAL)
		return read_special(machine, operand);
	if (operand->kind != OPERAND_SCALAR)
		return (struct scalar){ .value = operand->constant };
	if (operand->words > 1)
		return read_pair(machine, number);
	return (struct scalar){ machine->sregs[number], { machine->sreg_taints[number] } };
}

static inline void write_scalar(struct machine *machine, const struct operand *operand,
				struct scalar scalar)
{
	if (operand->words > 1) {
		write_pair(machine, operand->number, scalar);
	} else if (operand->words) {
		machine->sregs[operand->number] = (uint32_t)scalar.value;
		machine->sreg_taints[operand->number] = scalar.taints[0];
	}
}

static inline void write_exec(struct machine *machine, struct scalar mask)
{
	write_scalar(machine,
		     &(struct operand){ .number = SREG_EXEC,
					.words = (uint8_t)(machine->lane_count / 32) },
		     mask);
}

/* The first of the operand's registers, which lie in a row, all filled. */
struct vector *operand_vectors(const struct step *step, const struct operand *operand);
/* One word of any operand, without its modifiers. SPACE is used unless it is a vector register. */
const struct vector *read_word(const struct step *step, const struct operand *operand,
			       unsigned word, struct vector *space);
/* With its modifiers, and from the lanes that DPP names. */
struct wide read_source(const struct step *step, unsigned index, struct vector space[2]);
/* Writes the step's lanes of one word of the destination, or of the part that it names. */
void write_word(const struct step *step, unsigned word, const struct vector *result);

/* FROM may be TO. */
void extract_part(const struct vector *from, enum word_part part, bool is_signed,
		  struct lanes lanes, struct vector *to);

/* Unknown wherever the wave's MODE or the hardware's handling of odd values could matter. */
void compute_floats(const struct opcode *opcode, const struct wide sources[3], uint32_t mode,
		    struct lanes lanes, struct vector result[restrict 2]);
/* The float of SIZE bytes in BITS, with a denormal flushed to zero if MODE says so. */
double float_input(uint64_t bits, unsigned size, uint32_t mode);

uint64_t dpp_written_lanes(const struct step *step);
void dpp_gather(const struct step *step, const struct vector *from, struct vector *to);

/* Reports a comparison with a tainted RESULT to the bus, and returns the result to write, which the
 * bus may have changed. */
struct scalar review_comparison(const struct step *step, struct wide left, struct wide right,
				struct scalar result);

enum step_result step_scalar(const struct step *step);
enum step_result step_control(struct step *step);
enum step_result step_vector(struct step *step);
enum step_result step_compare(const struct step *step);
enum step_result step_lanes(const struct step *step);
enum step_result step_scalar_memory(const struct step *step);
enum step_result step_vector_memory(const struct step *step);
/* Makes every result unknown in the step's lanes. */
enum step_result step_unknown(const struct step *step);
