#include "schema/host/value_flow.h"

#include "schema/base/alloc.h"
#include "schema/base/map.h"

enum { STEP_LIMIT = 1 << 20, TARGET_LIMIT = 1 << 13, WORD = 8 };

const uint8_t flow_argument_registers[6] = { X86_RDI, X86_RSI, X86_RDX, X86_RCX, 8, 9 };

struct x86_step {
	struct value_flow *flow;
	const struct x86_instruction *instruction;
	uint64_t start, end;
};

static const struct flow_value unknown;

static struct flow_value constant(int64_t number)
{
	return (struct flow_value){ .kind = FLOW_CONSTANT, .number = number };
}

static struct flow_value result_of(const struct x86_step *step)
{
	return (struct flow_value){ .kind = FLOW_RESULT, .number = (int64_t)step->start };
}

static struct flow_value with_size(struct flow_value value, unsigned size)
{
	if (size == WORD)
		return value;
	if (size != 4 || value.kind == FLOW_STACK)
		return unknown;
	if (value.kind == FLOW_CONSTANT)
		return constant((uint32_t)value.number);
	value.is_narrow = true;
	return value;
}

/* An unknown value is labelled when it is copied, so that its copies can be recognised later. */
static struct flow_value read_register(const struct x86_step *step, unsigned number)
{
	struct flow_value *value = &step->flow->places.registers[number];

	if (value->kind == FLOW_UNKNOWN)
		*value = result_of(step);
	return *value;
}

static struct flow_value derive(const struct x86_step *step, struct flow_value base, int64_t offset,
				bool is_load)
{
	struct value_flow *flow = step->flow;

	if (base.kind != FLOW_UNKNOWN && !base.is_narrow && flow->recipe_count < FLOW_SLOT_LIMIT)
		flow->recipes[flow->recipe_count++] =
			(struct flow_recipe){ (int64_t)step->start, base, offset, is_load };
	return result_of(step);
}

static struct flow_value add(const struct x86_step *step, struct flow_value base, int64_t offset)
{
	if (base.kind != FLOW_CONSTANT && base.kind != FLOW_STACK)
		return derive(step, base, offset, false);
	base.number = (int64_t)((uint64_t)base.number + (uint64_t)offset);
	return base;
}

/* The memory operand's address, less its displacement. */
static struct flow_value base_of(const struct x86_step *step)
{
	const struct x86_instruction *instruction = step->instruction;

	if (instruction->index != X86_NONE || instruction->has_segment)
		return unknown;
	if (instruction->base >= X86_REGISTER_COUNT)
		return constant(instruction->base == X86_RIP ? (int64_t)step->end : 0);
	return step->flow->places.registers[instruction->base];
}

static void set_slot(struct flow_places *places, int64_t offset, unsigned size,
		     struct flow_value value)
{
	struct flow_slot *spare = NULL;

	for (struct flow_slot *slot = places->slots; slot < places->slots + FLOW_SLOT_LIMIT;
	     slot++) {
		uint64_t distance = (uint64_t)slot->offset - (uint64_t)offset;

		if (distance < size || -distance < (slot->value.is_narrow ? 4U : WORD))
			slot->value = unknown;
		if (slot->value.kind == FLOW_UNKNOWN ||
		    (!spare && slot->value.kind != FLOW_ARGUMENT))
			spare = slot;
	}
	value.is_narrow |= size < WORD;
	if (spare && value.kind != FLOW_UNKNOWN)
		*spare = (struct flow_slot){ offset, value };
}

static struct flow_value load(const struct x86_step *step, struct flow_value base, int64_t offset,
			      unsigned size)
{
	struct flow_places *places = &step->flow->places;

	if (base.kind != FLOW_STACK)
		return derive(step, base, offset, true);
	offset = add(step, base, offset).number;
	for (size_t i = 0; i < FLOW_SLOT_LIMIT; i++)
		if (places->slots[i].offset == offset &&
		    places->slots[i].value.kind != FLOW_UNKNOWN)
			return places->slots[i].value;
	set_slot(places, offset, size, with_size(result_of(step), size));
	return result_of(step);
}

static struct flow_value read_rm(const struct x86_step *step, unsigned size)
{
	const struct x86_instruction *instruction = step->instruction;

	return with_size(instruction->has_memory ?
				 load(step, base_of(step), instruction->displacement, size) :
				 read_register(step, instruction->rm),
			 size);
}

/* Without a REX prefix, byte registers 4 to 7 are the second bytes of registers 0 to 3. */
static void write_register(const struct x86_step *step, unsigned number, unsigned size,
			   struct flow_value value)
{
	if (size == 1 && !step->instruction->has_rex)
		number &= 3;
	if (number < X86_REGISTER_COUNT)
		step->flow->places.registers[number] = with_size(value, size);
}

static void write_rm(const struct x86_step *step, unsigned size, struct flow_value value)
{
	const struct x86_instruction *instruction = step->instruction;
	struct flow_value base = base_of(step);

	if (instruction->rm != X86_NONE)
		write_register(step, instruction->rm, size, value);
	else if (instruction->has_memory && base.kind == FLOW_STACK)
		set_slot(&step->flow->places, add(step, base, instruction->displacement).number,
			 size, with_size(value, size));
	else if (instruction->has_memory)
		step->flow->recipe_count = 0;
}

static void forget(const struct x86_step *step, unsigned registers)
{
	for (unsigned i = 0; i < X86_REGISTER_COUNT; i++)
		if (registers >> i & 1)
			step->flow->places.registers[i] = unknown;
}

static void move_stack_pointer(const struct x86_step *step, int64_t distance)
{
	struct flow_value *pointer = &step->flow->places.registers[X86_RSP];

	*pointer = pointer->kind == FLOW_STACK ? add(step, *pointer, distance) : unknown;
}

static void push(const struct x86_step *step, struct flow_value value)
{
	struct flow_places *places = &step->flow->places;

	move_stack_pointer(step, -WORD);
	if (places->registers[X86_RSP].kind == FLOW_STACK)
		set_slot(places, places->registers[X86_RSP].number, WORD, value);
}

/* The callee may write any slot whose address has been taken. An argument's has not: see `lea`. */
static void step_over_call(const struct x86_step *step)
{
	enum { CALLER_SAVED = 0x0fc7 };
	struct flow_places *places = &step->flow->places;
	struct flow_value top = places->registers[X86_RSP];

	forget(step, CALLER_SAVED);
	step->flow->recipe_count = 0;
	for (struct flow_slot *slot = places->slots; slot < places->slots + FLOW_SLOT_LIMIT; slot++)
		if (slot->value.kind != FLOW_ARGUMENT ||
		    (top.kind == FLOW_STACK && slot->offset < top.number))
			slot->value = unknown;
}

static void step_lea(const struct x86_step *step)
{
	const struct x86_instruction *instruction = step->instruction;
	struct flow_value base = base_of(step);

	base.is_narrow &= instruction->operand_size == WORD;

	struct flow_value address = add(step, base, instruction->displacement);

	if (address.kind == FLOW_STACK && instruction->reg != X86_RSP)
		set_slot(&step->flow->places, address.number, 1, unknown);
	write_register(step, instruction->reg, instruction->operand_size, address);
}

/* Opcodes 80, 81 and 83: `reg` selects the operation. */
static void step_with_immediate(const struct x86_step *step, unsigned size)
{
	enum { ADD = 0, SUB = 5, CMP = 7 };
	const struct x86_instruction *instruction = step->instruction;
	unsigned operation = instruction->reg & 7;
	struct flow_value value = unknown;

	if (!instruction->has_memory && (operation == ADD || operation == SUB))
		value = add(step, step->flow->places.registers[instruction->rm],
			    operation == ADD ? instruction->immediate : -instruction->immediate);
	if (operation != CMP)
		write_rm(step, size, value);
}

/* Opcodes below 40: eight operations, each in six forms. */
static void step_arithmetic(const struct x86_step *step, unsigned size)
{
	enum { XOR = 6, CMP = 7 };
	const struct x86_instruction *instruction = step->instruction;
	unsigned operation = instruction->opcode >> 3, form = instruction->opcode & 7;
	struct flow_value value =
		operation == XOR && instruction->reg == instruction->rm ? constant(0) : unknown;

	if (operation == CMP)
		return;
	if (form < 2)
		write_rm(step, size, value);
	else
		write_register(step, form < 4 ? instruction->reg : X86_RAX, size, value);
}

/* Opcodes F6, F7, FE and FF: `reg` selects the operation. */
static void step_unary(const struct x86_step *step, unsigned size)
{
	unsigned operation = step->instruction->reg & 7;

	if (step->instruction->opcode < 0xfe ? operation == 2 || operation == 3 : operation < 2)
		write_rm(step, size, unknown); /* not, neg; inc, dec */
	else if (step->instruction->opcode < 0xfe)
		forget(step, operation < 2 ? 0 : 1 << X86_RAX | 1 << X86_RDX); /* test; mul, div */
	else if (operation < 4)
		step_over_call(step);
	else if (operation == 6)
		push(step, read_rm(step, WORD));
}

/* What the remaining instructions may write. Those not listed write no general register or memory.
 */
enum { WRITES_REG = 1, WRITES_RM = 2, WRITES_MEMORY = 4, WRITES_VEX = 8, WRITES_BYTE = 16 };
enum { AX = 1 << X86_RAX, CX = 1 << X86_RCX, DX = 1 << X86_RDX, BX = 1 << X86_RBX };
enum { STRING_REGISTERS = AX | CX | 1 << X86_RSI | 1 << X86_RDI };

static const struct {
	uint16_t first, last, operands, registers;
} clobbers[] = {
	{ 0x69, 0x69, WRITES_REG, 0 },					      /* imul */
	{ 0x6b, 0x6b, WRITES_REG, 0 },					      /* imul */
	{ 0x86, 0x86, WRITES_REG | WRITES_RM | WRITES_BYTE, 0 },	      /* xchg */
	{ 0x87, 0x87, WRITES_REG | WRITES_RM, 0 },			      /* xchg */
	{ 0x8c, 0x8f, WRITES_RM, 1 << X86_RSP },			      /* pop to memory */
	{ 0x91, 0x97, WRITES_REG, AX },					      /* xchg with rax */
	{ 0x98, 0x98, 0, AX },						      /* cltq */
	{ 0x99, 0x99, 0, DX },						      /* cltd */
	{ 0x9c, 0xa3, 0, AX | 1 << X86_RSP },				      /* pushf, movabs */
	{ 0xa4, 0xa7, 0, STRING_REGISTERS },				      /* movs, cmps */
	{ 0xaa, 0xaf, 0, STRING_REGISTERS },				      /* stos, lods, scas */
	{ 0xb0, 0xb7, WRITES_REG | WRITES_BYTE, 0 },			      /* mov */
	{ 0xc8, 0xc9, 0, 1 << X86_RSP | 1 << X86_RBP },			      /* enter, leave */
	{ 0xd8, 0xdf, WRITES_MEMORY, AX },				      /* x87 */
	{ 0xe0, 0xe2, 0, CX },						      /* loop */
	{ X86_0F | 0x01, X86_0F | 0x05, 0, AX | CX | DX | 1 << 11 },	      /* rdtscp, syscall */
	{ X86_0F | 0x11, X86_0F | 0x11, WRITES_MEMORY, 0 },		      /* movups */
	{ X86_0F | 0x13, X86_0F | 0x13, WRITES_MEMORY, 0 },		      /* movlps */
	{ X86_0F | 0x17, X86_0F | 0x17, WRITES_MEMORY, 0 },		      /* movhps */
	{ X86_0F | 0x29, X86_0F | 0x29, WRITES_MEMORY, 0 },		      /* movaps */
	{ X86_0F | 0x2b, X86_0F | 0x2b, WRITES_MEMORY, 0 },		      /* movntps */
	{ X86_0F | 0x2c, X86_0F | 0x2d, WRITES_REG, 0 },		      /* cvtsd2si */
	{ X86_0F | 0x31, X86_0F | 0x33, 0, AX | DX },			      /* rdtsc */
	{ X86_0F | 0x40, X86_0F | 0x50, WRITES_REG, 0 },		      /* cmov, movmskps */
	{ X86_0F | 0x78, X86_0F | 0x79, WRITES_REG, 0 },		      /* vcvtsd2usi */
	{ X86_0F | 0x7e, X86_0F | 0x7e, WRITES_RM, 0 },			      /* movd */
	{ X86_0F | 0x7f, X86_0F | 0x7f, WRITES_MEMORY, 0 },		      /* movdqa */
	{ X86_0F | 0x90, X86_0F | 0x9f, WRITES_RM | WRITES_BYTE, 0 },	      /* setcc */
	{ X86_0F | 0xa2, X86_0F | 0xa2, 0, AX | BX | CX | DX },		      /* cpuid */
	{ X86_0F | 0xa4, X86_0F | 0xad, WRITES_RM, 0 },			      /* shld, bts, shrd */
	{ X86_0F | 0xae, X86_0F | 0xae, WRITES_MEMORY, 0 },		      /* stmxcsr */
	{ X86_0F | 0xaf, X86_0F | 0xaf, WRITES_REG, 0 },		      /* imul */
	{ X86_0F | 0xb0, X86_0F | 0xb3, WRITES_RM, AX },		      /* cmpxchg, btr */
	{ X86_0F | 0xb6, X86_0F | 0xb8, WRITES_REG, 0 },		      /* movzx, popcnt */
	{ X86_0F | 0xba, X86_0F | 0xbb, WRITES_RM, 0 },			      /* bts, btc */
	{ X86_0F | 0xbc, X86_0F | 0xbf, WRITES_REG, 0 },		      /* bsf, movsx */
	{ X86_0F | 0xc0, X86_0F | 0xc1, WRITES_REG | WRITES_RM, 0 },	      /* xadd */
	{ X86_0F | 0xc3, X86_0F | 0xc3, WRITES_MEMORY, 0 },		      /* movnti */
	{ X86_0F | 0xc5, X86_0F | 0xc5, WRITES_REG, 0 },		      /* pextrw */
	{ X86_0F | 0xc7, X86_0F | 0xc7, WRITES_RM | WRITES_MEMORY, AX | DX }, /* cmpxchg16b */
	{ X86_0F | 0xc8, X86_0F | 0xcf, WRITES_REG, 0 },		      /* bswap */
	{ X86_0F | 0xd6, X86_0F | 0xd6, WRITES_MEMORY, 0 },		      /* movq */
	{ X86_0F | 0xd7, X86_0F | 0xd7, WRITES_REG, 0 },		      /* pmovmskb */
	{ X86_0F | 0xe7, X86_0F | 0xe7, WRITES_MEMORY, 0 },		      /* movntdq */
	{ X86_0F38 | 0xf0, X86_0F38 | 0xf7, WRITES_REG | WRITES_VEX, 0 },     /* crc32, BMI */
	{ X86_0F3A | 0x14, X86_0F3A | 0x17, WRITES_RM, 0 },		      /* pextr */
	{ X86_0F3A | 0x19, X86_0F3A | 0x1d, WRITES_MEMORY, 0 },		      /* vextractf128 */
	{ X86_0F3A | 0x39, X86_0F3A | 0x3b, WRITES_MEMORY, 0 },		      /* vextracti128 */
	{ X86_0F3A | 0x60, X86_0F3A | 0x63, 0, CX },			      /* pcmpistri */
	{ X86_0F3A | 0xf0, X86_0F3A | 0xf0, WRITES_REG, 0 },		      /* rorx */
};

static void step_other(const struct x86_step *step)
{
	const struct x86_instruction *instruction = step->instruction;

	for (size_t i = 0; i < COUNT_OF(clobbers); i++) {
		unsigned operands = clobbers[i].operands;
		unsigned size = operands & WRITES_BYTE ? 1 : WORD;

		if (instruction->opcode < clobbers[i].first ||
		    instruction->opcode > clobbers[i].last)
			continue;
		/* With a VEX prefix, setcc's opcodes move AVX-512 masks to registers. */
		if (operands & WRITES_REG || (operands & WRITES_BYTE && instruction->vector_size))
			write_register(step, instruction->reg,
				       instruction->vector_size ? WORD : size, unknown);
		if (operands & WRITES_RM)
			write_rm(step, size, unknown);
		if (operands & WRITES_MEMORY && instruction->has_memory)
			write_rm(step, instruction->vector_size ?: 16, unknown);
		if (operands & WRITES_VEX)
			write_register(step, instruction->vex_register, WORD, unknown);
		forget(step, clobbers[i].registers);
	}
}

static void step_instruction(const struct x86_step *step)
{
	const struct x86_instruction *instruction = step->instruction;
	unsigned reg = instruction->reg, opcode = instruction->opcode;
	unsigned size = opcode & 1 ? instruction->operand_size : 1;

	switch (opcode) {
	case 0x00 ... 0x3f:
		return step_arithmetic(step, size);
	case 0x50 ... 0x57:
		return push(step, step->flow->places.registers[reg]);
	case 0x58 ... 0x5f:
		write_register(step, reg, WORD, unknown);
		return move_stack_pointer(step, WORD);
	case 0x63: { /* movslq */
		struct flow_value value = read_rm(step, 4);

		return write_register(
			step, reg, WORD,
			value.kind == FLOW_CONSTANT ? constant((int32_t)value.number) : value);
	}
	case 0x68:
	case 0x6a:
		return push(step, constant(instruction->immediate));
	case 0x80 ... 0x83:
		return step_with_immediate(step, size);
	case 0x88 ... 0x89:
		return write_rm(step, size, size == 1 ? unknown : read_register(step, reg));
	case 0x8a ... 0x8b:
		return write_register(step, reg, size, size == 1 ? unknown : read_rm(step, size));
	case 0x8d:
		return step_lea(step);
	case 0x90: /* nop, or xchg with r8 */
		return forget(step, reg ? AX | 1U << reg : 0);
	case 0xb8 ... 0xbf:
		return write_register(step, reg, instruction->operand_size,
				      constant(instruction->immediate));
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd3:
		return write_rm(step, size, unknown);
	case 0xc6 ... 0xc7:
		return write_rm(step, size, constant(instruction->immediate));
	case 0xe8:
		return step_over_call(step);
	case 0xf6 ... 0xf7:
	case 0xfe ... 0xff:
		return step_unary(step, size);
	default:
		return step_other(step);
	}
}

/* A basic block. */
struct flow_block {
	size_t offset;
	bool is_reached, is_queued;
	bool is_orphan; /* no jump that can be followed leads here, as with a case of a switch */
	struct flow_places places;
};

struct flow_search {
	struct cursor code;
	uint64_t start;
	VEC(struct flow_block) blocks;
	struct map block_at; /* 1 + its index, by offset */
	VEC(size_t) queue;
};

static bool is_direct_jump(unsigned opcode)
{
	return opcode >> 4 == 0x7 || opcode >> 4 == 0x18 || (opcode >= 0xe0 && opcode <= 0xe3) ||
	       opcode == 0xe9 || opcode == 0xeb;
}

static bool is_indirect_jump(const struct x86_instruction *instruction)
{
	return instruction->opcode == 0xff && (instruction->reg & 7) == 4;
}

static bool falls_through(const struct x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode;

	return opcode != 0xe9 && opcode != 0xeb && opcode != 0xc3 && opcode != (X86_0F | 0x0b) &&
	       !is_indirect_jump(instruction);
}

static struct flow_block *block_at(const struct flow_search *search, uint64_t offset)
{
	uint64_t number = map_get(&search->block_at, offset);

	return number ? &search->blocks.items[number - 1] : NULL;
}

static void add_block(struct flow_search *search, size_t offset, bool is_orphan)
{
	if (offset < search->code.size && !block_at(search, offset)) {
		vec_push(&search->blocks, { .offset = offset, .is_orphan = true });
		map_put(&search->block_at, offset, search->blocks.count);
	}
	if (offset < search->code.size)
		block_at(search, offset)->is_orphan &= is_orphan;
}

static bool find_blocks(struct flow_search *search)
{
	struct cursor code = search->code;
	struct x86_instruction instruction;
	bool follows_jump = false;

	add_block(search, 0, false);
	for (size_t offset = 0; offset < code.size; offset = code.offset) {
		if (!x86_decode(&code, &instruction) || search->blocks.count > TARGET_LIMIT)
			return false;
		if (instruction.opcode == 0x90 || instruction.opcode == (X86_0F | 0x1f) ||
		    instruction.opcode == 0xcc)
			continue; /* padding */
		if (follows_jump)
			add_block(search, offset, true);
		if (is_direct_jump(instruction.opcode))
			add_block(search, code.offset + (size_t)instruction.immediate, false);
		follows_jump = !falls_through(&instruction);
	}
	return true;
}

static bool keep_if_agreed(struct flow_value *value, struct flow_value other)
{
	struct flow_value before = *value;

	if (flow_is_same(before, other))
		value->is_narrow |= other.is_narrow;
	else
		*value = unknown;
	return value->kind != before.kind || value->is_narrow > before.is_narrow;
}

static struct flow_value slot_value(const struct flow_places *places, int64_t offset)
{
	for (size_t i = 0; i < FLOW_SLOT_LIMIT; i++)
		if (places->slots[i].offset == offset &&
		    places->slots[i].value.kind != FLOW_UNKNOWN)
			return places->slots[i].value;
	return unknown;
}

static void reach(struct flow_search *search, struct flow_block *block,
		  const struct flow_places *places)
{
	bool has_changed = !block->is_reached;

	if (!block->is_reached)
		block->places = *places;
	block->is_reached = true;
	for (size_t i = 0; i < X86_REGISTER_COUNT; i++)
		has_changed |= keep_if_agreed(&block->places.registers[i], places->registers[i]);
	for (struct flow_slot *slot = block->places.slots;
	     slot < block->places.slots + FLOW_SLOT_LIMIT; slot++)
		if (slot->value.kind != FLOW_UNKNOWN)
			has_changed |=
				keep_if_agreed(&slot->value, slot_value(places, slot->offset));
	if (has_changed && !block->is_queued)
		vec_push(&search->queue, (size_t)(block - search->blocks.items));
	block->is_queued |= has_changed;
}

/* Runs one block, and sets *RESULT if it has the instruction that ends at END. Returns the number
 * of steps taken. */
static size_t run_block(struct flow_search *search, const struct flow_block *block, uint64_t end,
			struct value_flow *result)
{
	struct value_flow flow = { .places = block->places };
	struct x86_step step = { &flow, &flow.instruction, 0, search->start + block->offset };
	struct cursor code = search->code;
	struct flow_block *next = NULL;
	size_t steps = 0;

	code.offset = block->offset;
	while (!next && x86_decode(&code, &flow.instruction)) {
		struct flow_block *target =
			is_direct_jump(flow.instruction.opcode) ?
				block_at(search, code.offset + (size_t)flow.instruction.immediate) :
				NULL;

		step.start = step.end;
		step.end = search->start + code.offset;
		if (step.end == end)
			*result = flow;
		step_instruction(&step);
		steps++;
		if (target)
			reach(search, target, &flow.places);
		/* Through a slot of the GOT, it is a tail call. */
		if (is_indirect_jump(&flow.instruction) && flow.instruction.base != X86_RIP) {
			vec_each(orphan, &search->blocks)
				if (orphan->is_orphan)
					reach(search, orphan, &flow.places);
			steps += search->blocks.count;
		}
		if (!falls_through(&flow.instruction))
			return steps;
		next = block_at(search, code.offset);
	}
	if (next)
		reach(search, next, &flow.places);
	return steps;
}

bool value_flow_find(struct cursor code, uint64_t start, uint64_t end, struct value_flow *result)
{
	struct flow_search search = { .code = code, .start = start };
	struct flow_places entry = { .registers[X86_RSP].kind = FLOW_STACK };
	struct value_flow flow = { 0 };
	size_t steps = 0;

	for (size_t i = 0; i < COUNT_OF(flow_argument_registers); i++)
		entry.registers[flow_argument_registers[i]] =
			(struct flow_value){ .kind = FLOW_ARGUMENT, .number = (int64_t)i };
	if (code.size && find_blocks(&search))
		reach(&search, search.blocks.items, &entry);
	while (search.queue.count && steps < STEP_LIMIT) {
		struct flow_block *block =
			&search.blocks.items[search.queue.items[--search.queue.count]];

		block->is_queued = false;
		steps += run_block(&search, block, end, &flow);
	}

	bool is_found = flow.instruction.operand_size && !search.queue.count;

	free(search.blocks.items);
	free(search.queue.items);
	map_deinit(&search.block_at);
	if (is_found)
		*result = flow;
	return is_found;
}
