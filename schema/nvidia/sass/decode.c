#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"
#include "schema/nvidia/sass/opcodes.h"

enum { HOPPER = 90, BLACKWELL = 100, OLD_URZ = 63, HAS_UNIFORM_BIT = 91 };

/* Which source is not a register. It takes bit 32, and a displaced b moves to bit 64. */
enum sass_form {
	FORM_REGISTERS = 1,
	FORM_C_IMMEDIATE,
	FORM_C_CONSTANT,
	FORM_B_IMMEDIATE,
	FORM_B_CONSTANT,
	FORM_B_UNIFORM,
	FORM_C_UNIFORM,
};

struct sass_decoder {
	unsigned __int128 bits;
	unsigned sm, code, form;
	uint64_t next; /* the address after the instruction */
	struct sass_instruction *out;
	size_t source_count;
	bool failed;
};

static uint64_t field(const struct sass_decoder *d, unsigned low, unsigned width)
{
	return (uint64_t)(d->bits >> low) & low_bits(width);
}

static bool has(const struct sass_decoder *d, uint32_t flags)
{
	return d->out->flags & flags;
}

static uint8_t operand_words(const struct sass_decoder *d)
{
	return has(d, SASS_64) ? 2 : 1;
}

static struct sass_operand immediate(uint64_t value)
{
	return (struct sass_operand){ SASS_IMMEDIATE, 1, .value = value };
}

static struct sass_operand uniform_of(struct sass_decoder *d, unsigned low, unsigned width,
				      uint8_t words)
{
	uint64_t number = field(d, low, width);

	if (number == low_bits(width))
		number = SASS_RZ;
	d->failed |= number != SASS_RZ && number + words > SASS_UNIFORM_LIMIT;
	return (struct sass_operand){ SASS_UNIFORM, words, .value = number };
}

static struct sass_operand uniform_at(struct sass_decoder *d, unsigned low, uint8_t words)
{
	return uniform_of(d, low, d->sm >= BLACKWELL ? 8 : 6, words);
}

static struct sass_operand register_at(struct sass_decoder *d, unsigned low, uint8_t words)
{
	uint64_t number = field(d, low, 8);

	if (d->out->is_uniform)
		return uniform_at(d, low, words);
	d->failed |= number != SASS_RZ && number + words > SASS_RZ + 1;
	return (struct sass_operand){ SASS_REGISTER, words, .value = number };
}

static struct sass_operand predicate_at(const struct sass_decoder *d, unsigned low, bool is_uniform)
{
	return (struct sass_operand){ is_uniform ? SASS_UNIFORM_PREDICATE : SASS_PREDICATE, 1,
				      .is_negated = field(d, low + 3, 1),
				      .value = field(d, low, 3) };
}

static struct sass_operand predicate_result(const struct sass_decoder *d, unsigned low)
{
	struct sass_operand result =
		predicate_at(d, low, d->out->is_uniform || !strcmp(d->out->opcode->name, "VOTEU"));

	result.is_negated = false;
	return result;
}

static struct sass_operand negated_by(const struct sass_decoder *d, unsigned bit,
				      struct sass_operand operand)
{
	operand.is_negated = d->out->opcode->has_negation && field(d, bit, 1);
	return operand;
}

static struct sass_operand source_at_32(struct sass_decoder *d, uint8_t words)
{
	uint64_t bits = field(d, 32, 32);

	if (d->form == FORM_C_IMMEDIATE || d->form == FORM_B_IMMEDIATE)
		return (struct sass_operand){ SASS_IMMEDIATE, words,
					      .value = words > 1 ? (uint64_t)sign_extend(bits, 32) :
								   bits };
	if (d->form == FORM_B_UNIFORM || d->form == FORM_C_UNIFORM)
		return negated_by(d, 63, uniform_at(d, 32, words));
	/* Blackwell's arithmetic takes no constants, and uses form 3 for 64-bit registers. */
	if (d->form == FORM_REGISTERS || d->sm >= BLACKWELL)
		return negated_by(d, 63, register_at(d, 32, words));
	return negated_by(d, 63,
			  (struct sass_operand){ SASS_CONSTANT, words, (uint8_t)field(d, 54, 5),
						 .value = field(d, 38, 16) });
}

static struct sass_operand source_b_or_c(struct sass_decoder *d, bool is_c)
{
	bool is_displaced = strpbrk(d->out->opcode->operands, "ch") &&
			    (d->form == FORM_C_IMMEDIATE || d->form == FORM_C_CONSTANT ||
			     d->form == FORM_C_UNIFORM);
	bool is_addend = is_c && d->out->operation == SASS_MULTIPLY_ADD;
	uint8_t words = is_addend && has(d, SASS_WIDE | SASS_HIGH) ? 2 : operand_words(d);

	if (is_c == is_displaced)
		return source_at_32(d, words);
	/* LEA has its shift where others have this bit. */
	return d->out->operation == SASS_SHIFT_ADD ? register_at(d, 64, words) :
						     negated_by(d, 75, register_at(d, 64, words));
}

static void add_source(struct sass_decoder *d, struct sass_operand operand)
{
	d->out->sources[d->source_count++] = operand;
}

/* Since sm_80 the uniform register of a global address is usually a descriptor of cache policies,
 * and no part of the address. */
static void decode_address(struct sass_decoder *d, char letter)
{
	struct sass_address *address = &d->out->address;
	bool is_global = address->space == SPACE_GLOBAL, has_uniform = field(d, HAS_UNIFORM_BIT, 1);
	bool is_reduction = letter == 'A' && !strchr(d->out->opcode->operands, 'd');
	/* Blackwell's wider numbers of uniform registers displaced two bits of an atomic. */
	bool is_displaced = letter == 'A' && has_uniform && d->sm >= BLACKWELL;
	bool is_descriptor = is_global && field(d, letter != 'A' ? 76 : is_displaced ? 72 : 71, 1);
	unsigned wide_bit = !has_uniform		  ? 72 :
			    letter != 'A' || is_reduction ? 90 :
			    is_displaced		  ? 63 :
							    70;
	/* A generic load or store with no uniform register has a longer offset in its place. */
	bool is_long = !has_uniform && d->out->opcode->name[2] == '\0';
	unsigned offset_bits = is_long ? 32 : is_displaced && !is_reduction ? 23 : 24;

	address->base = register_at(d, 24, is_global && field(d, wide_bit, 1) ? 2 : 1);
	address->offset =
		(int32_t)sign_extend(field(d, is_long ? 32 : 40, offset_bits), offset_bits);
	if (has_uniform && !is_descriptor)
		address->uniform_base = uniform_of(d, letter == 'm' ? 32 : 64,
						   d->sm >= BLACKWELL ? 8 : 6, is_global ? 2 : 1);
	if (address->space == SPACE_LDS)
		address->scale = (uint8_t[]){ 0, 2, 3, 4 }[field(d, 78, 2)];
}

static void decode_constant_address(struct sass_decoder *d)
{
	enum { ULDC_FIXED = 0xab9, LDCU = 0x7ac };
	struct sass_address *address = &d->out->address;

	address->bank = (uint8_t)field(d, 54, 5);
	address->offset = (int32_t)(d->code == LDCU ? sign_extend(field(d, 37, 17), 17) :
						      sign_extend(field(d, 38, 16), 16));
	if (d->code != ULDC_FIXED)
		address->base = register_at(d, 24, 1);
	/* The modes of LDC take the bank from the register too. */
	d->failed |= !d->out->is_uniform && field(d, 78, 2);
}

static uint64_t decode_target(const struct sass_decoder *d)
{
	uint64_t words = (uint64_t)sign_extend(field(d, 34, 48), 48);

	if (d->sm >= HOPPER)
		words = words << 8 | field(d, 16, 8);
	return words * 4 + (has(d, SASS_ABSOLUTE_TARGET) ? 0 : d->next);
}

/* The barrier's number, then how many threads it awaits: 0 for the whole block. */
static void decode_barrier(struct sass_decoder *d)
{
	bool number_in_register = d->form == FORM_REGISTERS || d->form == FORM_C_IMMEDIATE;
	bool count_in_register = d->form == FORM_REGISTERS || d->form == FORM_B_IMMEDIATE;

	add_source(d, number_in_register ? register_at(d, 32, 1) : immediate(field(d, 54, 4)));
	add_source(d, count_in_register ? register_at(d, 32, 1) : immediate(field(d, 42, 12)));
}

static void decode_shuffle(struct sass_decoder *d)
{
	bool lane_in_register = d->form == FORM_REGISTERS || d->form == FORM_C_IMMEDIATE;
	bool bounds_in_register = d->form == FORM_REGISTERS || d->form == FORM_B_IMMEDIATE;

	add_source(d, lane_in_register ? register_at(d, 32, 1) : immediate(field(d, 53, 5)));
	add_source(d, bounds_in_register ? register_at(d, 64, 1) : immediate(field(d, 40, 13)));
}

static struct sass_operand wide_immediate(const struct sass_decoder *d)
{
	uint64_t value = field(d, 24, 64);

	if (!strcmp(d->out->opcode->name, "LEPC"))
		value = d->sm < HOPPER ? d->next - SASS_SIZE :
					 d->next + (uint64_t)sign_extend(value, 58);
	return (struct sass_operand){ SASS_IMMEDIATE, 2, .value = value };
}

static uint8_t data_words(const struct sass_decoder *d)
{
	return (uint8_t)(d->out->size ? howmany(d->out->size, 4) : operand_words(d));
}

static bool decode_result(struct sass_decoder *d, char letter)
{
	struct sass_instruction *out = d->out;

	if (letter == 'u')
		out->result = uniform_at(d, 16, data_words(d));
	else if (letter == 'd')
		out->result = register_at(d, 16, has(d, SASS_GIVES_SUCCESS) ? 1 : data_words(d));
	else if (letter == 'D' || letter == 'W')
		out->result = register_at(d, 16, letter == 'D' ? 2 : 4);
	else if (letter == 'p' || letter == 'P')
		out->predicate_results[0] = predicate_result(d, 81);
	else if (letter == 'q' || letter == 'Q')
		out->predicate_results[1] = predicate_result(d, 84);
	else
		return false;
	return true;
}

static bool decode_predicate(struct sass_decoder *d, char letter)
{
	struct sass_instruction *out = d->out;

	if (strchr("IJK", letter) && !has(d, SASS_CARRY))
		return true;
	if (strchr("iIn", letter))
		out->predicates[0] = predicate_at(d, 87, out->is_uniform);
	else if (strchr("jJ", letter))
		out->predicates[1] = predicate_at(d, 77, out->is_uniform);
	else if (strchr("kK", letter))
		out->predicates[2] =
			predicate_at(d, 68, out->is_uniform || (letter == 'k' && field(d, 67, 1)));
	else if (letter == 'y')
		out->predicates[1] = predicate_at(d, 24, true);
	else
		return false;
	return true;
}

static void decode_operand(struct sass_decoder *d, char letter)
{
	struct sass_instruction *out = d->out;
	bool has_high = has(d, SASS_HIGH) && !has(d, SASS_SIGN_AS_HIGH);

	if (decode_result(d, letter) || decode_predicate(d, letter))
		return;
	switch (letter) {
	case 'a':
		add_source(d, register_at(d, 24, operand_words(d)));
		if (out->operation == SASS_ADD || out->operation == SASS_SHIFT_ADD)
			out->sources[0] = negated_by(d, 72, out->sources[0]);
		break;
	case 'b':
	case 'c':
	case 'h':
		if (letter != 'h' || has_high)
			add_source(d, source_b_or_c(d, letter != 'b'));
		break;
	case 'e':
	case 'f':
		add_source(d, register_at(d, letter == 'e' ? 32 : 64, data_words(d)));
		break;
	case 'm':
	case 'M':
	case 'A':
		decode_address(d, letter);
		break;
	case 'C':
		decode_constant_address(d);
		break;
	case 't':
		out->target = decode_target(d);
		break;
	case 'x':
	case 'X':
		d->failed |= field(d, HAS_UNIFORM_BIT, 1) || (letter == 'X' && field(d, 34, 48));
		add_source(d, register_at(d, 24, 2));
		break;
	case 'v':
		add_source(d, wide_immediate(d));
		break;
	case 'B':
		decode_barrier(d);
		break;
	case 'S':
		decode_shuffle(d);
		break;
	default:
		break;
	}
}

static void decode_size(struct sass_decoder *d)
{
	static const uint8_t sizes[] = { 1, 1, 2, 2, 4, 8, 16, 0 };
	enum { FIRST_STRONG_ORDER = 5 };
	uint64_t type = field(d, 73, 3);

	d->out->size = sizes[type];
	d->failed |= !d->out->size;
	if (d->out->size < 4 && type % 2)
		d->out->flags |= SASS_SIGNED;
	if (d->out->address.space == SPACE_GLOBAL && field(d, 77, 4) >= FIRST_STRONG_ORDER)
		d->out->flags |= SASS_STRONG;
}

static void decode_atomic(struct sass_decoder *d)
{
	static const uint8_t operations[] = { ATOMIC_ADD,	   ATOMIC_UNSIGNED_MIN,
					      ATOMIC_UNSIGNED_MAX, ATOMIC_INCREMENT,
					      ATOMIC_DECREMENT,	   ATOMIC_AND,
					      ATOMIC_OR,	   ATOMIC_XOR,
					      ATOMIC_SWAP };
	struct sass_instruction *out = d->out;
	const char *operands = out->opcode->operands;
	uint64_t type = field(d, 73, out->address.space == SPACE_LDS ? 2 : 3);
	uint64_t number = field(d, 87, strchr(operands, 'd') ? 4 : 3);
	bool is_signed_64 = type == (d->sm >= HOPPER || out->address.space == SPACE_LDS ? 3 : 5);

	out->size = type == 2 || is_signed_64 ? 8 : 4;
	out->flags |= type == 1 || is_signed_64 ? SASS_SIGNED : 0;
	d->failed |= type > 2 && !is_signed_64;
	if (strchr(operands, 'f'))
		out->mode = ATOMIC_COMPARE_SWAP;
	else if (number < COUNT_OF(operations))
		out->mode = operations[number];
	else
		d->failed = true;
	if (has(d, SASS_SIGNED) && out->mode == ATOMIC_UNSIGNED_MIN)
		out->mode = ATOMIC_SIGNED_MIN;
	if (has(d, SASS_SIGNED) && out->mode == ATOMIC_UNSIGNED_MAX)
		out->mode = ATOMIC_SIGNED_MAX;
}

static void decode_comparison(struct sass_decoder *d)
{
	bool is_float = d->out->operation == SASS_COMPARE_FLOAT;

	d->out->relation = (uint8_t)field(d, 76, is_float ? 4 : 3);
	d->out->mode = (uint8_t)field(d, 74, 2);
	d->failed |= d->out->mode > SASS_XOR;
	/* Operands with a changed sign. */
	if (is_float && (field(d, 72, 1) || (d->form != FORM_B_IMMEDIATE && field(d, 62, 2))))
		d->out->flags |= SASS_VARIANT;
}

static void decode_modifiers(struct sass_decoder *d)
{
	struct sass_instruction *out = d->out;

	switch (out->operation) {
	case SASS_LOAD:
	case SASS_STORE:
		decode_size(d);
		break;
	case SASS_ATOMIC:
		decode_atomic(d);
		break;
	case SASS_COMPARE:
	case SASS_COMPARE_FLOAT:
		decode_comparison(d);
		break;
	case SASS_SHIFT:
		out->flags |=
			(field(d, 73, 1) ? 0 : SASS_SIGNED) | (field(d, 74, 1) ? 0 : SASS_SHIFT_64);
		break;
	case SASS_LOGIC:
		out->tables[0] = (uint8_t)field(d, 72, 8);
		break;
	case SASS_PREDICATE_LOGIC:
		out->tables[0] = (uint8_t)(field(d, 72, 5) << 3 | field(d, 64, 3));
		out->tables[1] = (uint8_t)field(d, 16, 8);
		break;
	default:
		break;
	}
}

/* Where each operation keeps its `mode`. */
static void decode_mode(struct sass_decoder *d)
{
	static const struct {
		uint8_t low, width;
	} modes[] = {
		[SASS_SHIFT_ADD] = { 75, 5 },
		[SASS_PACK_PREDICATES] = { 76, 2 },
		[SASS_UNPACK_PREDICATES] = { 76, 2 },
		[SASS_READ_SPECIAL] = { 72, 8 },
		[SASS_VOTE] = { 72, 2 },
		[SASS_SHUFFLE] = { 58, 2 },
		[SASS_QUERY_SPACE] = { 73, 2 },
		[SASS_BRANCH] = { 32, 2 },
		[SASS_RECONVERGE] = { 16, 4 },
	};
	enum sass_operation operation = d->out->operation;

	if (operation < COUNT_OF(modes) && modes[operation].width)
		d->out->mode = (uint8_t)field(d, modes[operation].low, modes[operation].width);
}

/* The compiler loads a small constant with HFMA2 R, -RZ, RZ, constant, to use an idle pipe. */
static void decode_half_move(struct sass_decoder *d)
{
	if (d->form != FORM_C_IMMEDIATE || field(d, 24, 8) != SASS_RZ ||
	    field(d, 64, 8) != SASS_RZ || field(d, 72, 19) != 1)
		return;
	d->out->operation = SASS_MOVE;
	add_source(d, immediate(field(d, 32, 32)));
}

static bool runs_once(const struct sass_opcode *opcode)
{
	return opcode->name[0] == 'U' || (opcode->operands[0] == 'u' &&
					  strchr("rC", opcode->operands[1]) && opcode->operands[1]);
}

bool sass_decode(unsigned sm, const uint8_t bytes[SASS_SIZE], uint64_t address,
		 struct sass_instruction *out)
{
	struct sass_decoder d = { .sm = sm, .next = address + SASS_SIZE, .out = out };

	memcpy(&d.bits, bytes, SASS_SIZE);
	d.code = (unsigned)field(&d, 0, SASS_OPCODE_BITS + SASS_FORM_BITS);
	d.form = d.code >> SASS_OPCODE_BITS;

	const struct sass_opcode *opcode = sass_find_opcode(sm, d.code);

	if (!opcode || !d.form)
		return false;
	*out = (struct sass_instruction){ opcode, opcode->operation, opcode->flags,
					  .address.space = opcode->space,
					  .is_uniform = runs_once(opcode) };
	for (size_t i = 0; i < COUNT_OF(opcode->flag_bits); i++)
		out->flags |=
			field(&d, opcode->flag_bits[i].bit, 1) ? opcode->flag_bits[i].flag : 0;
	out->guard = predicate_at(&d, 12, out->is_uniform);
	decode_modifiers(&d);
	decode_mode(&d);
	for (const char *letter = opcode->operands; *letter; letter++)
		decode_operand(&d, *letter);
	if (!strcmp(opcode->name, "HFMA2"))
		decode_half_move(&d);
	if (has(&d, SASS_VARIANT))
		out->operation = SASS_OPAQUE;
	return !d.failed;
}

const char *sass_name(const struct sass_instruction *instruction)
{
	return instruction->opcode->name;
}
