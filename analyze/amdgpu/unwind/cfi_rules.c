/* Runs an FDE's instructions, and compiles the row that they give. Each DWARF expression is
 * evaluated once, on made-up register values, to reduce it to a register and an offset. */
#include <dwarf.h>

#include "analyze/amdgpu/unwind/cfi.h"
#include "analyze/amdgpu/unwind/expression.h"

enum { AMD_CFA_IN_SPACE = 0x30, AMD_CFA_IN_SPACE_FACTORED, COLUMN_PC = REG_NONE + 1, COLUMN_COUNT };
enum { REMEMBER_LIMIT = 8, CFI_STEP_LIMIT = 1 << 16 };

struct cfi_rule {
	enum { RULE_SAME, RULE_UNDEFINED, RULE_OFFSET, RULE_REGISTER, RULE_EXPRESSION } kind;
	uint32_t size; /* of the expression */
	union {
		uint64_t number; /* an offset, or a DWARF register */
		const uint8_t *expression;
	};
};

struct cfi_row {
	struct cfi_rule cfa;
	uint64_t cfa_offset;
	struct cfi_rule columns[COLUMN_COUNT];
};

struct program {
	const struct fde *fde;
	unsigned lane_count;
	uint64_t location;
	struct cfi_row row;
	struct cfi_row *initial; /* NULL while the initial rules run */
	VEC(struct cfi_row) remembered;
};

static unsigned column_of(const struct program *p, uint64_t number)
{
	return number == DWARF_PC ? COLUMN_PC : reg_from_dwarf(number, p->lane_count).first;
}

static struct cfi_rule read_expression(struct cursor *c)
{
	struct cursor bytes = cursor_slice(c, cursor_uleb(c));

	return (struct cfi_rule){ RULE_EXPRESSION, (uint32_t)bytes.size, .expression = bytes.data };
}

static uint64_t read_factored(const struct program *p, struct cursor *c, bool is_signed)
{
	return (is_signed ? (uint64_t)cursor_sleb(c) : cursor_uleb(c)) *
	       (uint64_t)p->fde->data_unit;
}

static struct cfi_rule read_rule(const struct program *p, struct cursor *c, unsigned opcode,
				 unsigned column)
{
	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return (struct cfi_rule){ RULE_OFFSET,
					  .number = read_factored(
						  p, c, opcode == DW_CFA_offset_extended_sf) };
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		return p->initial ? p->initial->columns[column] :
				    (struct cfi_rule){ .kind = RULE_SAME };
	case DW_CFA_same_value:
		return (struct cfi_rule){ .kind = RULE_SAME };
	case DW_CFA_register:
		return (struct cfi_rule){ RULE_REGISTER, .number = cursor_uleb(c) };
	case DW_CFA_expression:
		return read_expression(c);
	/* No GPU compiler emits the DW_CFA_val_ rules. */
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(c);
		break;
	case DW_CFA_val_expression:
		read_expression(c);
		break;
	default:
		c->failed |= opcode != DW_CFA_undefined;
	}
	return (struct cfi_rule){ .kind = RULE_UNDEFINED };
}

static bool run_cfa(struct program *p, struct cursor *c, unsigned opcode)
{
	bool in_space = opcode == AMD_CFA_IN_SPACE || opcode == AMD_CFA_IN_SPACE_FACTORED;
	bool is_factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf ||
			   opcode == AMD_CFA_IN_SPACE_FACTORED;
	bool has_both = in_space || opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf;
	bool has_register = has_both || opcode == DW_CFA_def_cfa_register;
	bool has_offset = has_both || is_factored || opcode == DW_CFA_def_cfa_offset;

	if (opcode == DW_CFA_def_cfa_expression) {
		p->row.cfa = read_expression(c);
		p->row.cfa_offset = 0;
		return true;
	}
	if (has_register)
		p->row.cfa = (struct cfi_rule){ RULE_REGISTER, .number = cursor_uleb(c) };
	if (has_offset)
		p->row.cfa_offset = is_factored ? read_factored(p, c, true) : cursor_uleb(c);
	if (in_space && cursor_uleb(c) != DWARF_SPACE_WAVE)
		c->failed = true;
	return has_register || has_offset;
}

static bool run_control(struct program *p, struct cursor *c, unsigned opcode)
{
	switch (opcode) {
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		p->location +=
			cursor_uint(c, 1U << (opcode - DW_CFA_advance_loc1)) * p->fde->code_unit;
		return true;
	case DW_CFA_remember_state:
		c->failed |= p->remembered.count == REMEMBER_LIMIT;
		*vec_extend(&p->remembered, 1) = p->row;
		return true;
	case DW_CFA_restore_state:
		c->failed |= !p->remembered.count;
		if (p->remembered.count)
			p->row = p->remembered.items[--p->remembered.count];
		return true;
	default:
		return opcode == DW_CFA_nop;
	}
}

static bool run(struct program *p, struct cursor c, uint64_t address)
{
	enum { OPERAND_BITS = 0x3f };

	for (size_t steps = 0; cursor_left(&c) && p->location <= address; steps++) {
		unsigned byte = cursor_u8(&c), opcode = byte & ~(unsigned)OPERAND_BITS ?: byte;

		c.failed |= steps == CFI_STEP_LIMIT;
		if (opcode == DW_CFA_advance_loc) {
			p->location += (byte & OPERAND_BITS) * p->fde->code_unit;
		} else if (!run_control(p, &c, opcode) && !run_cfa(p, &c, opcode)) {
			unsigned column = column_of(p, byte > OPERAND_BITS ? byte & OPERAND_BITS :
									     cursor_uleb(&c));

			p->row.columns[column] = read_rule(p, &c, opcode, column);
		}
	}
	return !c.failed;
}

/* A reader that gives a made-up value for the one register that an expression may read. */
struct probe {
	struct location_reader reader;
	struct evaluation evaluation;
	uint32_t value;
	unsigned reg;
};

static void probe_read(struct location_reader *reader, const struct location *location,
		       __attribute__((unused)) unsigned size, uint64_t lanes,
		       struct lane_words *out)
{
	struct probe *probe = CONTAINER_OF(reader, struct probe, reader);

	if (location->kind != LOCATION_REGISTER || reg_is_vector(location->reg) ||
	    location->at_entry != reg_is_exec(location->reg) ||
	    (probe->reg != REG_NONE && probe->reg != location->reg))
		return;
	probe->reg = location->reg;
	out->lanes = lanes;
	out->is_uniform = true;
	out->words[0] = probe->value;
}

static bool probe_rule(struct probe *probe, struct cfi_rule rule, uint32_t value,
		       const struct location *first, struct location *result)
{
	probe->value = value;
	probe->reg = REG_NONE;
	return expression_evaluate(&probe->evaluation, cursor_over(rule.expression, rule.size),
				   first, result);
}

struct compiler {
	struct probe probe;
	unsigned lane_count;
	unsigned base;	      /* the register that the CFA follows; REG_NONE if it is fixed */
	uint64_t base_offset; /* in wave bytes */
	struct frame_rules *rules;
};

static bool compile_cfa(struct compiler *compiler, const struct cfi_row *row)
{
	struct location at_0, at_1;

	/* Upstream LLVM writes this form for flat scratch too, so it does not tell whether the
	 * stack pointer counts lane bytes or wave bytes. */
	if (row->cfa.kind == RULE_REGISTER) {
		compiler->base = reg_from_dwarf(row->cfa.number, compiler->lane_count).first;
		compiler->base_offset = row->cfa_offset *
					(compiler->rules->flat_scratch ? compiler->lane_count : 1);
		return true;
	}
	if (row->cfa.kind != RULE_EXPRESSION ||
	    !probe_rule(&compiler->probe, row->cfa, 0, NULL, &at_0) ||
	    !probe_rule(&compiler->probe, row->cfa, 1, NULL, &at_1) ||
	    at_0.kind != LOCATION_MEMORY || at_0.space != DWARF_SPACE_WAVE)
		return false;

	uint64_t unit = at_1.offset - at_0.offset;

	compiler->base = compiler->probe.reg;
	compiler->base_offset = at_0.offset;
	compiler->rules->flat_scratch = unit == compiler->lane_count;
	return unit == 1 || unit == compiler->lane_count || compiler->base == REG_NONE;
}

/* Where the word or the vector at byte OFFSET of a saved register lies. */
static struct origin origin_of(struct compiler *compiler, const struct location *saved,
			       unsigned offset, bool is_vector)
{
	unsigned row_size = 4 * compiler->lane_count;
	struct piece piece = location_piece(&compiler->probe.evaluation.pieces, saved, offset);
	struct location *at = &piece.location;
	struct origin origin = origin_in(at->reg);

	if (piece.size < (is_vector ? row_size : 4) || at->offset % 4 || at->at_entry)
		return (struct origin){ 0 };
	if (at->kind == LOCATION_MEMORY && at->space == DWARF_SPACE_WAVE) {
		origin.kind = ORIGIN_SLOT;
		origin.reg = (uint16_t)compiler->base;
		origin.offset = (int32_t)(at->offset + compiler->base_offset);
	} else if (at->kind == LOCATION_REGISTER && reg_is_vector(at->reg) &&
		   at->offset < (is_vector ? 1 : row_size)) {
		origin.lane = is_vector ? ANY_LANE : (uint8_t)(at->offset / 4);
	} else if (at->kind == LOCATION_REGISTER && !reg_is_vector(at->reg) && !is_vector &&
		   at->offset < 4U * at->words) {
		origin.reg = (uint16_t)(at->reg + at->offset / 4);
	} else {
		return (struct origin){ 0 };
	}
	return origin;
}

/* Evaluates RULE. True if it selects each lane's location by the caller's exec. */
static bool locate(struct compiler *compiler, struct cfi_rule rule, uint32_t exec,
		   struct location *saved)
{
	struct location cfa = { .kind = LOCATION_MEMORY, .space = DWARF_SPACE_WAVE };

	switch (rule.kind) {
	case RULE_OFFSET:
		*saved = cfa;
		saved->offset = rule.number;
		return false;
	case RULE_REGISTER:
		*saved = location_of_register(rule.number, compiler->lane_count);
		return false;
	default:
		if (rule.kind == RULE_EXPRESSION &&
		    probe_rule(&compiler->probe, rule, exec, &cfa, saved) &&
		    (compiler->probe.reg == REG_NONE || compiler->probe.reg == REG_EXEC))
			return compiler->probe.reg == REG_EXEC;
		*saved = (struct location){ 0 };
		return false;
	}
}

/* False for an unsupported rule. */
static bool compile_rule(struct compiler *compiler, struct cfi_rule rule, unsigned reg,
			 unsigned words)
{
	struct origin *origins = &compiler->rules->origins[reg];
	struct location saved;
	bool is_masked = locate(compiler, rule, UINT32_MAX, &saved);

	for (unsigned word = 0; word < words; word++)
		origins[word] = origin_of(compiler, &saved, 4 * word, reg_is_vector(reg));
	if (origins[0].kind == ORIGIN_LOST || origins[words - 1].kind == ORIGIN_LOST)
		return rule.kind <= RULE_UNDEFINED;
	if (!is_masked)
		return true;
	locate(compiler, rule, 0, &saved);
	origins->is_partial = true;
	return reg_is_vector(reg) && origin_is_unmoved(origin_of(compiler, &saved, 0, true), reg);
}

static enum cfi_result compile(const struct cfi_row *row, const struct code_target *target,
			       struct frame_rules *rules)
{
	struct compiler compiler;

	compiler.probe.reader = (struct location_reader){ .read = probe_read };
	compiler.probe.evaluation.reader = &compiler.probe.reader;
	compiler.probe.evaluation.variable = NULL;
	compiler.probe.evaluation.lane = 0;
	compiler.probe.evaluation.lane_count = compiler.lane_count = target->lane_count;
	compiler.rules = rules;
	rules->flat_scratch = target->family->flat_scratch;
	if (row->columns[COLUMN_PC].kind == RULE_UNDEFINED)
		return CFI_OUTERMOST;
	if (!compile_cfa(&compiler, row) || compiler.base >= REG_EXEC)
		return CFI_NONE;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		rules->origins[reg] = origin_in(reg);
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		if (row->columns[reg].kind != RULE_SAME &&
		    !compile_rule(&compiler, row->columns[reg], reg,
				  reg == REG_EXEC || reg == REG_VCC ? target->lane_count / 32 : 1))
			return CFI_NONE;
	if (!compile_rule(&compiler, row->columns[COLUMN_PC], REG_RETURN, 2))
		return CFI_NONE;
	rules->origins[REG_STACK] = origin_in(compiler.base);
	rules->origins[REG_STACK].offset =
		(int32_t)((int64_t)compiler.base_offset /
			  (rules->flat_scratch ? target->lane_count : 1));
	return CFI_RULES;
}

enum cfi_result cfi_rules(const struct fde *fde, const struct code_target *target, uint64_t address,
			  struct frame_rules *rules)
{
	struct program program = { fde, target->lane_count, .location = fde->range.start };
	bool is_sound = run(&program, fde->initial, address);
	struct cfi_row initial = program.row;

	program.initial = &initial;
	is_sound = is_sound && run(&program, fde->instructions, address);
	free(program.remembered.items);
	return is_sound ? compile(&program.row, target, rules) : CFI_NONE;
}
