/* Instructions as text. */
#include <inttypes.h>
#include <string.h>

#include "schema/base/alloc.h"
#include "schema/nvidia/sass/opcodes.h"

struct sass_printer {
	const struct sass_instruction *in;
	char *text;
	size_t source_count, operand_count;
};

__attribute__((format(printf, 2, 3))) static void put(struct sass_printer *p, const char *format,
						      ...)
{
	size_t length = strlen(p->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(p->text + length, SASS_TEXT_SIZE - length, format, arguments);
	va_end(arguments);
}

static void put_operand(struct sass_printer *p, struct sass_operand operand)
{
	bool is_uniform = operand.kind == SASS_UNIFORM || operand.kind == SASS_UNIFORM_PREDICATE;
	bool is_predicate =
		operand.kind == SASS_PREDICATE || operand.kind == SASS_UNIFORM_PREDICATE;
	bool inverts = p->in->flags & SASS_CARRY || p->in->operation > SASS_ADD_MIN_MAX;

	if (operand.is_negated)
		put(p, is_predicate ? "!" : inverts ? "~" : "-");
	if (operand.kind == SASS_IMMEDIATE)
		put(p, "0x%" PRIx64, operand.value);
	else if (operand.kind == SASS_CONSTANT)
		put(p, "c[0x%x][0x%" PRIx64 "]", operand.bank, operand.value);
	else if (operand.value == (is_predicate ? SASS_PT : SASS_RZ))
		put(p, "%s%s", is_uniform ? "U" : "", is_predicate ? "PT" : "RZ");
	else
		put(p, "%s%c%" PRIu64, is_uniform ? "U" : "", is_predicate ? 'P' : 'R',
		    operand.value);
}

static void begin_operand(struct sass_printer *p)
{
	put(p, p->operand_count++ ? ", " : " ");
}

static void list_operand(struct sass_printer *p, struct sass_operand operand, bool is_optional)
{
	if (!operand.kind || (is_optional && operand.value == SASS_PT && !operand.is_negated))
		return;
	begin_operand(p);
	put_operand(p, operand);
}

static void list_number(struct sass_printer *p, const char *prefix, uint64_t number)
{
	begin_operand(p);
	put(p, "%s0x%" PRIx64, prefix, number);
}

static void list_address(struct sass_printer *p)
{
	const struct sass_address *address = &p->in->address;
	const struct sass_operand bases[] = { address->base, address->uniform_base };
	const char *plus = "";

	begin_operand(p);
	if (address->space == SPACE_CONSTANT)
		put(p, "c[0x%x]", address->bank);
	put(p, "[");
	for (size_t i = 0; i < COUNT_OF(bases); i++) {
		if (!bases[i].kind || bases[i].value == SASS_RZ)
			continue;
		put(p, "%s", plus);
		put_operand(p, bases[i]);
		if (!i && bases[i].words > 1)
			put(p, ".64");
		if (!i && address->scale)
			put(p, ".X%d", 1 << address->scale);
		plus = "+";
	}
	if (address->offset || !*plus)
		put(p, "%s%s0x%x", plus, address->offset < 0 ? "-" : "", abs(address->offset));
	put(p, "]");
}

static void list_sources(struct sass_printer *p, size_t count)
{
	for (; count && p->source_count < COUNT_OF(p->in->sources); count--)
		list_operand(p, p->in->sources[p->source_count++], false);
}

static void list_letter(struct sass_printer *p, char letter)
{
	const struct sass_instruction *in = p->in;

	if (strchr("duDW", letter))
		list_operand(p, in->result, false);
	else if (strchr("pqPQ", letter))
		list_operand(p, in->predicate_results[letter == 'q' || letter == 'Q'],
			     letter < 'a');
	else if (strchr("abchefxXvBS", letter))
		list_sources(p, letter == 'B' || letter == 'S' ? 2 : 1);
	else if (strchr("iIn", letter))
		list_operand(p, in->predicates[0], letter == 'n');
	else if (strchr("jJykK", letter))
		list_operand(p, in->predicates[letter == 'k' || letter == 'K' ? 2 : 1], false);
	else if (strchr("mMAC", letter))
		list_address(p);
	else if (letter == 't')
		list_number(p, "", in->target);
	else if (strchr("srN", letter))
		list_number(p, letter == 's' ? "" : letter == 'r' ? "SR_" : "B", in->mode);
	if (letter == 'l' || letter == 'L')
		list_number(p, "", in->tables[0]);
	if (letter == 'L')
		list_number(p, "", in->tables[1]);
}

static const char *mode_name(const struct sass_instruction *in)
{
	static const char *const names[][ATOMIC_FLOAT] = {
		[SASS_COMPARE] = { "AND", "OR", "XOR" },
		[SASS_COMPARE_FLOAT] = { "AND", "OR", "XOR" },
		[SASS_PACK_PREDICATES] = { NULL, "B1", "B2", "B3" },
		[SASS_UNPACK_PREDICATES] = { NULL, "B1", "B2", "B3" },
		[SASS_VOTE] = { "ALL", "ANY", "EQ" },
		[SASS_SHUFFLE] = { "IDX", "UP", "DOWN", "BFLY" },
		[SASS_ATOMIC] = { "EXCH", "CAS", "ADD", "SUB", "MIN", "MIN", "MAX", "MAX", "AND",
				  "OR", "XOR", "INC", "DEC" },
		[SASS_QUERY_SPACE] = { "G", "L", "S", "D" },
		[SASS_BRANCH] = { NULL, "U", "DIV", "CONV" },
	};

	return in->operation < COUNT_OF(names) && in->mode < ATOMIC_FLOAT ?
		       names[in->operation][in->mode] :
		       NULL;
}

/* Such as U32. nvdisasm leaves out the usual one, which is not the same for every operation. */
static void put_type(struct sass_printer *p)
{
	const struct sass_instruction *in = p->in;
	bool has_sign = in->operation == SASS_SHIFT || in->operation == SASS_ATOMIC || in->size;
	unsigned bits = in->size ? in->size * 8U : in->flags & (SASS_64 | SASS_SHIFT_64) ? 64 : 32;

	for (size_t i = 0; i < COUNT_OF(in->opcode->flag_bits); i++)
		has_sign |= in->opcode->flag_bits[i].flag == SASS_SIGNED;
	if (in->size >= 4 && !(in->flags & SASS_SIGNED))
		has_sign = false;
	if (has_sign)
		put(p, ".%c%u", in->flags & SASS_SIGNED ? 'S' : 'U', bits);
	else if (bits != 32)
		put(p, ".%u", bits);
}

static void put_modifiers(struct sass_printer *p)
{
	static const char *const relations[] = { "F",	"LT",  "EQ",  "LE",  "GT",  "NE",
						 "GE",	"T",   "NAN", "LTU", "EQU", "LEU",
						 "GTU", "NEU", "GEU", "T" };
	static const struct {
		uint32_t flag;
		const char *name;
	} flags[] = { { SASS_WIDE, "WIDE" },
		      { SASS_RIGHT, "R" },
		      { SASS_WRAP, "W" },
		      { SASS_HIGH, "HI" },
		      { SASS_SIGN_AS_HIGH, "SX32" },
		      { SASS_AS_SHIFT, "SH" },
		      { SASS_STRONG, "STRONG" },
		      { SASS_ABSOLUTE_TARGET, "ABS" },
		      { SASS_GIVES_SUCCESS, "CAST" },
		      { SASS_ARRIVE, "ARV" },
		      { SASS_AND_PREDICATE, "PAND" } };
	const struct sass_instruction *in = p->in;
	bool compares = in->operation == SASS_COMPARE || in->operation == SASS_COMPARE_FLOAT;

	if (compares)
		put(p, ".%s", relations[in->relation]);
	if (in->flags & SASS_FLUSH)
		put(p, ".FTZ");
	if (in->operation == SASS_SHIFT && !(in->flags & SASS_RIGHT))
		put(p, ".L");
	if (mode_name(in))
		put(p, ".%s", mode_name(in));
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (in->flags & flags[i].flag)
			put(p, ".%s", flags[i].name);
	put_type(p);
	if (in->flags & SASS_CARRY)
		put(p, compares ? ".EX" : ".X");
}

void sass_format(const struct sass_instruction *instruction, char text[SASS_TEXT_SIZE])
{
	struct sass_printer p = { instruction, .text = text };
	bool is_opaque = instruction->operation == SASS_OPAQUE;

	*text = '\0';
	if (instruction->guard.value != SASS_PT || instruction->guard.is_negated) {
		put(&p, "@");
		put_operand(&p, instruction->guard);
		put(&p, " ");
	}
	put(&p, "%s", sass_name(instruction));
	if (!is_opaque)
		put_modifiers(&p);
	for (const char *letter = instruction->opcode->operands; *letter; letter++)
		if (!is_opaque || strchr("duDWpqPQ", *letter))
			list_letter(&p, *letter);
	if (is_opaque)
		put(&p, ", ...");
	else if (instruction->operation == SASS_MOVE)
		list_sources(&p, 1);
}
