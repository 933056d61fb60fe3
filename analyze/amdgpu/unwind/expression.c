#include "analyze/amdgpu/unwind/expression.h"

#include <dwarf.h>

#include "analyze/amdgpu/unwind/location_list.h"
#include "schema/base/bits.h"

/* The newer encoding is AMD_PREFIX and then a number, which read_operation() maps to these. */
enum {
	AMD_FORM_ADDRESS = 0xe1,
	AMD_PUSH_LANE,
	AMD_OFFSET,
	AMD_OFFSET_CONSTANT,
	AMD_BIT_OFFSET,
	AMD_ENTRY_REGISTER,
	AMD_UNDEFINED,
	AMD_SPACE_REGISTER,
	AMD_PREFIX,
	AMD_PIECE_END,
	AMD_EXTEND,
	AMD_SELECT_PIECES,
};

/* A failure of any kind fails the cursor. */
struct evaluator {
	struct evaluation *evaluation;
	struct cursor code;
	size_t depth;
	struct location stack[EXPRESSION_STACK_LIMIT];
};

static const struct location undefined;

static void require(struct evaluator *m, bool condition)
{
	m->code.failed |= !condition;
}

static void push(struct evaluator *m, struct location operand)
{
	require(m, m->depth < EXPRESSION_STACK_LIMIT);
	if (!m->code.failed)
		m->stack[m->depth++] = operand;
}

static void push_value(struct evaluator *m, uint64_t value)
{
	push(m, (struct location){ .kind = LOCATION_VALUE, .value = value });
}

static void push_memory(struct evaluator *m, uint64_t space, uint64_t address)
{
	require(m, space <= DWARF_SPACE_WAVE);
	push(m, (struct location){ .kind = LOCATION_MEMORY,
				   .space = (uint8_t)space,
				   .offset = space > DWARF_SPACE_GENERIC ? (uint32_t)address :
									   address });
}

static struct location peek(struct evaluator *m, size_t index)
{
	require(m, index < m->depth);
	return m->code.failed ? undefined : m->stack[m->depth - 1 - index];
}

static struct location pop(struct evaluator *m)
{
	struct location top = peek(m, 0);

	m->depth -= !m->code.failed;
	return top;
}

static struct location register_location(struct evaluator *m, uint64_t number)
{
	return location_of_register(number, m->evaluation->lane_count);
}

static uint64_t load(struct evaluator *m, struct location location, unsigned size)
{
	struct evaluation *e = m->evaluation;
	struct argument read;

	require(m, size <= sizeof(uint64_t));
	if (!m->code.failed &&
	    location_read(e->reader, &e->pieces, &location, size, UINT64_C(1) << e->lane, &read))
		return read.value;
	require(m, false);
	return 0;
}

static uint64_t register_value(struct evaluator *m, struct location reg)
{
	if (reg.kind == LOCATION_REGISTER_VALUE)
		reg.kind = LOCATION_REGISTER;
	return load(m, reg, reg.words == 2 ? 8 : 4);
}

static uint64_t pop_value(struct evaluator *m)
{
	struct location top = pop(m);

	if (top.kind == LOCATION_REGISTER_VALUE)
		return register_value(m, top) + top.value;
	if (top.kind == LOCATION_MEMORY && top.space == DWARF_SPACE_GLOBAL)
		return top.offset;
	require(m, top.kind == LOCATION_VALUE);
	return top.value;
}

static struct location stack_location(struct evaluator *m, uint64_t pointer, uint64_t offset)
{
	return (struct location){
		.kind = LOCATION_MEMORY,
		.space = DWARF_SPACE_LANE,
		.offset = (uint32_t)(pointer / m->evaluation->variable->stack_unit + offset),
	};
}

/* Upstream LLVM writes "in this register" as "at the address in this register", so a whole
 * structure there may as well have been passed by reference. */
static struct location upstream_location(struct evaluator *m, struct location operand,
					 bool is_piece)
{
	if (operand.reg == REG_STACK || operand.reg == REG_FRAME)
		return stack_location(m, register_value(m, operand), operand.value);
	if (operand.value || !(is_piece || m->evaluation->variable->is_scalar))
		return undefined;
	operand.kind = LOCATION_REGISTER;
	return operand;
}

static struct location pop_any_location(struct evaluator *m, bool is_piece)
{
	struct location top = peek(m, 0);

	if (top.kind == LOCATION_REGISTER_VALUE && m->evaluation->variable)
		return upstream_location(m, pop(m), is_piece);
	if (top.kind == LOCATION_REGISTER_VALUE || top.kind == LOCATION_VALUE)
		return (struct location){ .kind = LOCATION_MEMORY, .offset = pop_value(m) };
	return pop(m);
}

static struct location pop_location(struct evaluator *m)
{
	struct location location = pop_any_location(m, false);

	require(m, !location.is_open);
	return location;
}

static uint64_t whole_bytes(struct evaluator *m, uint64_t bits)
{
	require(m, bits % 8 == 0);
	return (uint64_t)((int64_t)bits / 8);
}

static void move_top(struct evaluator *m, uint64_t bytes)
{
	struct location location = pop_location(m);

	location.offset += bytes;
	push(m, location);
}

static void append(struct evaluator *m, struct location *composite, struct location source,
		   uint64_t offset, uint64_t size)
{
	source.offset += offset;
	require(m, !m->code.failed &&
			   location_append(&m->evaluation->pieces, composite, source, size));
}

static bool composite_is_open(const struct evaluator *m)
{
	return m->depth && m->stack[m->depth - 1].is_open;
}

static void add_piece(struct evaluator *m, uint64_t size, uint64_t offset)
{
	struct location source =
		!m->depth || composite_is_open(m) ? undefined : pop_any_location(m, true);
	struct location composite = { .kind = LOCATION_COMPOSITE, .is_open = true };

	if (composite_is_open(m))
		composite = pop(m);
	append(m, &composite, source, offset, size);
	push(m, composite);
}

static void close_composite(struct evaluator *m)
{
	require(m, composite_is_open(m));
	if (!m->code.failed)
		m->stack[m->depth - 1].is_open = false;
}

/* Makes a composite of one part for each lane: all the same one, or chosen by a mask. */
static void spread(struct evaluator *m, bool selects)
{
	uint64_t size = whole_bytes(m, cursor_uleb(&m->code)), count = cursor_uleb(&m->code);
	uint64_t mask = selects ? pop_value(m) : UINT64_MAX;
	struct location on = pop_location(m), off = selects ? pop_location(m) : undefined;
	struct location composite = { .kind = LOCATION_COMPOSITE };

	require(m, count <= MAX_LANES);
	for (uint64_t part = 0; part < count && !m->code.failed; part++)
		append(m, &composite, mask >> part & 1 ? on : off, selects ? part * size : 0, size);
	push(m, composite);
}

static unsigned read_operation(struct cursor *code)
{
	unsigned operation = cursor_u8(code);

	if (operation != AMD_PREFIX)
		return operation;

	uint64_t number = cursor_uleb(code);

	if (number == 1)
		return DW_OP_nop;
	if (number < 2 || number > 12)
		return 0;
	return (unsigned)(number < 10 ? AMD_FORM_ADDRESS + number - 2 :
					AMD_PIECE_END + number - 10);
}

/* The usual way to say "this lane's word" needs no evaluation for each lane. */
static void push_lane(struct evaluator *m)
{
	struct evaluation *e = m->evaluation;
	struct cursor rest = m->code;
	unsigned next = read_operation(&rest);
	bool times_four = next == DW_OP_lit4 || (next == DW_OP_constu && cursor_uleb(&rest) == 4);

	if (e->variable && m->depth && peek(m, 0).kind == LOCATION_REGISTER &&
	    reg_is_vector(peek(m, 0).reg) && times_four && read_operation(&rest) == DW_OP_mul &&
	    read_operation(&rest) == AMD_OFFSET) {
		m->code = rest;
		return;
	}
	e->names_lane = true;
	push_value(m, e->lane);
}

static void push_register_value(struct evaluator *m, uint64_t number)
{
	struct location operand = register_location(m, number);

	operand.value = (uint64_t)cursor_sleb(&m->code);
	if (operand.kind == LOCATION_REGISTER)
		operand.kind = LOCATION_REGISTER_VALUE;
	push(m, operand);
}

static bool run_amd(struct evaluator *m, unsigned operation)
{
	struct location reg;
	uint64_t space;

	switch (operation) {
	case AMD_SPACE_REGISTER:
		space = pop_value(m);
		push_register_value(m, cursor_uleb(&m->code));
		push_memory(m, space, pop_value(m));
		return true;
	case AMD_FORM_ADDRESS:
		space = pop_value(m);
		push_memory(m, space, pop_value(m));
		return true;
	case AMD_PUSH_LANE:
		push_lane(m);
		return true;
	case AMD_OFFSET:
		move_top(m, pop_value(m));
		return true;
	case AMD_OFFSET_CONSTANT:
		move_top(m, cursor_uleb(&m->code));
		return true;
	case AMD_BIT_OFFSET:
		move_top(m, whole_bytes(m, pop_value(m)));
		return true;
	case AMD_ENTRY_REGISTER:
		reg = register_location(m, cursor_uleb(&m->code));
		reg.at_entry = true;
		push(m, reg);
		return true;
	case AMD_UNDEFINED:
		push(m, undefined);
		return true;
	case AMD_PIECE_END:
		close_composite(m);
		return true;
	case AMD_EXTEND:
	case AMD_SELECT_PIECES:
		spread(m, operation == AMD_SELECT_PIECES);
		return true;
	default:
		return false;
	}
}

static bool run_constant(struct evaluator *m, unsigned operation)
{
	unsigned size;

	switch (operation) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push_value(m, operation - DW_OP_lit0);
		return true;
	case DW_OP_const1u ... DW_OP_const8s:
		size = 1U << (operation - DW_OP_const1u) / 2;
		push_value(m, (operation - DW_OP_const1u) % 2 ?
				      (uint64_t)sign_extend(cursor_uint(&m->code, size), 8 * size) :
				      cursor_uint(&m->code, size));
		return true;
	case DW_OP_constu:
		push_value(m, cursor_uleb(&m->code));
		return true;
	case DW_OP_consts:
		push_value(m, (uint64_t)cursor_sleb(&m->code));
		return true;
	default:
		return false;
	}
}

static uint64_t calculate(struct evaluator *m, unsigned operation, uint64_t a, uint64_t b)
{
	int64_t left = (int64_t)a, right = (int64_t)b;

	/* clang-format off */
	switch (operation) {
	case DW_OP_and: return a & b;
	case DW_OP_or: return a | b;
	case DW_OP_xor: return a ^ b;
	case DW_OP_plus: return a + b;
	case DW_OP_minus: return a - b;
	case DW_OP_mul: return a * b;
	case DW_OP_shl: return b < 64 ? a << b : 0;
	case DW_OP_shr: return b < 64 ? a >> b : 0;
	case DW_OP_shra: return (uint64_t)(left >> MIN(b, 63));
	case DW_OP_eq: return a == b;
	case DW_OP_ne: return a != b;
	case DW_OP_lt: return left < right;
	case DW_OP_le: return left <= right;
	case DW_OP_gt: return left > right;
	case DW_OP_ge: return left >= right;
	default: break;
	}
	/* clang-format on */
	require(m, b);
	if (!b)
		return 0;
	if (operation == DW_OP_mod)
		return a % b;
	return right == -1 ? -a : (uint64_t)(left / right);
}

static bool run_arithmetic(struct evaluator *m, unsigned operation)
{
	uint64_t top;

	switch (operation) {
	case DW_OP_abs:
		top = pop_value(m);
		push_value(m, (int64_t)top < 0 ? -top : top);
		return true;
	case DW_OP_neg:
		push_value(m, -pop_value(m));
		return true;
	case DW_OP_not:
		push_value(m, ~pop_value(m));
		return true;
	case DW_OP_plus_uconst:
		top = pop_value(m);
		push_value(m, top + cursor_uleb(&m->code));
		return true;
	case DW_OP_and ... DW_OP_mul:
	case DW_OP_or ... DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
	case DW_OP_eq ... DW_OP_ne:
		top = pop_value(m);
		push_value(m, calculate(m, operation, pop_value(m), top));
		return true;
	default:
		return false;
	}
}

/* Moves the top operand down past COUNT others. */
static void sink(struct evaluator *m, size_t count)
{
	struct location top = peek(m, 0);

	require(m, count < m->depth);
	if (m->code.failed)
		return;

	struct location *bottom = &m->stack[m->depth - 1 - count];

	memmove(bottom + 1, bottom, count * sizeof(*bottom));
	*bottom = top;
}

static bool run_stack(struct evaluator *m, unsigned operation)
{
	int16_t distance;

	switch (operation) {
	case DW_OP_dup:
	case DW_OP_over:
		push(m, peek(m, operation == DW_OP_over));
		return true;
	case DW_OP_pick:
		push(m, peek(m, cursor_u8(&m->code)));
		return true;
	case DW_OP_drop:
		pop(m);
		return true;
	case DW_OP_swap:
	case DW_OP_rot:
		sink(m, operation == DW_OP_swap ? 1 : 2);
		return true;
	case DW_OP_skip:
	case DW_OP_bra:
		distance = (int16_t)cursor_u16(&m->code);
		if (operation == DW_OP_skip || pop_value(m))
			cursor_seek(&m->code, m->code.offset + (uint64_t)distance);
		return true;
	default:
		return operation == DW_OP_nop;
	}
}

static bool run_location(struct evaluator *m, unsigned operation)
{
	uint64_t size;

	switch (operation) {
	case DW_OP_reg0 ... DW_OP_reg31:
		push(m, register_location(m, operation - DW_OP_reg0));
		return true;
	case DW_OP_regx:
		push(m, register_location(m, cursor_uleb(&m->code)));
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register_value(m, operation - DW_OP_breg0);
		return true;
	case DW_OP_bregx:
		push_register_value(m, cursor_uleb(&m->code));
		return true;
	case DW_OP_deref:
	case DW_OP_deref_size:
		size = operation == DW_OP_deref ? sizeof(uint64_t) : cursor_u8(&m->code);
		push_value(m, load(m, pop_location(m), (unsigned)size));
		return true;
	case DW_OP_stack_value:
		push(m, (struct location){ .kind = LOCATION_IMPLICIT, .value = pop_value(m) });
		return true;
	case DW_OP_implicit_value:
		size = cursor_uleb(&m->code);
		require(m, size <= sizeof(uint64_t));
		push(m, (struct location){ .kind = LOCATION_IMPLICIT,
					   .value = cursor_uint(&m->code, size) });
		return true;
	case DW_OP_piece:
		add_piece(m, cursor_uleb(&m->code), 0);
		return true;
	case DW_OP_bit_piece:
		size = whole_bytes(m, cursor_uleb(&m->code));
		add_piece(m, size, whole_bytes(m, cursor_uleb(&m->code)));
		return true;
	default:
		return false;
	}
}

static void convert(struct evaluator *m, const struct unit_tables *tables)
{
	uint64_t offset = cursor_uleb(&m->code), value = pop_value(m);
	const struct base_type *type = tables->types, *end = type + tables->type_count;

	while (type < end && type->offset != offset)
		type++;
	if (type < end && type->size && type->size <= sizeof(value))
		value = type->is_signed ? (uint64_t)sign_extend(value, 8U * type->size) :
					  value & low_bits(8U * type->size);
	else
		require(m, !offset); /* which means the generic type */
	push_value(m, value);
}

static void push_frame_address(struct evaluator *m, const struct variable_context *variable)
{
	struct cursor base = variable->frame_base;
	uint64_t pointer = 0;

	if (base.size) {
		require(m, cursor_u8(&base) == DW_OP_regx);
		pointer = register_value(m, register_location(m, cursor_uleb(&base)));
	}
	require(m, base.size ? !cursor_left(&base) : variable->in_kernel);
	push(m, stack_location(m, pointer, (uint64_t)cursor_sleb(&m->code)));
}

static bool run_variable(struct evaluator *m, unsigned operation)
{
	const struct variable_context *variable = m->evaluation->variable;
	uint64_t address;

	switch (variable ? operation : 0) {
	case DW_OP_addr:
		push_memory(m, DWARF_SPACE_GLOBAL, cursor_u64(&m->code) + variable->bias);
		return true;
	case DW_OP_addrx:
		address = address_table_read(variable->tables->addresses, cursor_uleb(&m->code),
					     &m->code);
		push_memory(m, DWARF_SPACE_GLOBAL, address + variable->bias);
		return true;
	case DW_OP_fbreg:
		push_frame_address(m, variable);
		return true;
	case DW_OP_convert:
		convert(m, variable->tables);
		return true;
	case DW_OP_xderef: /* Upstream LLVM ends every location with this, to no purpose. */
		sink(m, 1);
		pop(m);
		return true;
	default:
		return false;
	}
}

bool expression_evaluate(struct evaluation *evaluation, struct cursor expression,
			 const struct location *first, struct location *result)
{
	struct evaluator machine, *m = &machine;

	m->evaluation = evaluation;
	m->code = expression;
	m->depth = 0;
	evaluation->names_lane = false;
	evaluation->pieces.count = 0;
	if (first)
		push(m, *first);
	for (unsigned steps = 0; cursor_left(&m->code); steps++) {
		unsigned operation = read_operation(&m->code);

		require(m, steps < EXPRESSION_STEP_LIMIT &&
				   (run_constant(m, operation) || run_location(m, operation) ||
				    run_stack(m, operation) || run_variable(m, operation) ||
				    run_amd(m, operation) || run_arithmetic(m, operation)));
	}
	if (composite_is_open(m))
		close_composite(m);
	*result = pop_location(m);
	return !m->code.failed;
}
