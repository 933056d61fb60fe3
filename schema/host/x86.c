#include "schema/host/x86.h"

#include <string.h>

enum { PREFIX_LIMIT = 14, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

/* What follows each one-byte opcode: `m` ModRM; `b`, `w`, `d` and `q` an immediate of 1, 2, 4 and
 * 8 bytes; `z` one of the operand's size, up to 4; `v` likewise, up to 8; `B` and `Z` ModRM and
 * such an immediate; `t` and `T` the same, but only for `test`; `e` 3 bytes. `x` is invalid. */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "xxxxxxxxxxxxxxxx"
				     "................"
				     "xxxmxxxxzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "qqqq....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "x.xx..tT......mm";

/* The same after 0F. */
static const char two_byte_forms[] = "mmmmx.....x.xmxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

static int64_t take_signed(struct cursor *code, size_t size)
{
	const uint8_t *bytes = cursor_take(code, size);
	unsigned unused = 64 - 8 * (unsigned)size;
	uint64_t value = 0;

	if (!bytes || !size)
		return 0;
	memcpy(&value, bytes, size);
	return (int64_t)(value << unused) >> unused;
}

static uint8_t extend(unsigned field, unsigned has_high_bit)
{
	return (uint8_t)((field & 7) | (has_high_bit ? 8 : 0));
}

static void take_modrm(struct cursor *code, unsigned rex, struct x86_instruction *instruction)
{
	enum { IS_REGISTER = 3, HAS_SIB = 4, NO_BASE = 5 };
	unsigned modrm = cursor_u8(code), mode = modrm >> 6, base = modrm & 7;

	instruction->reg = extend(modrm >> 3, rex & REX_R);
	if (mode == IS_REGISTER) {
		instruction->rm = extend(base, rex & REX_B);
		return;
	}
	instruction->has_memory = true;
	if (base == HAS_SIB) {
		unsigned sib = cursor_u8(code);

		base = sib & 7;
		if (extend(sib >> 3, rex & REX_X) != X86_RSP)
			instruction->index = extend(sib >> 3, rex & REX_X);
	}
	if (mode || base != NO_BASE)
		instruction->base = extend(base, rex & REX_B);
	else if ((modrm & 7) == NO_BASE)
		instruction->base = X86_RIP;
	instruction->displacement = (int32_t)take_signed(code, mode == 1	       ? 1 :
							       mode || base == NO_BASE ? 4 :
											 0);
}

/* Returns the bits that stand for a REX prefix's. */
static unsigned take_vex(struct cursor *code, unsigned escape, struct x86_instruction *instruction)
{
	enum { TWO_BYTES = 0xc5, EVEX = 0x62 };
	unsigned first = cursor_u8(code), last = escape == TWO_BYTES ? first : cursor_u8(code);
	unsigned length = escape == EVEX ? cursor_u8(code) >> 5 & 3U : last >> 2 & 1;

	instruction->vector_size = (uint8_t)(16 << length);
	instruction->vex_register = ~last >> 3 & 15;
	instruction->opcode = (escape == TWO_BYTES ? 1 : first & 7) << 8 | cursor_u8(code);
	return escape == TWO_BYTES ? ~first >> 5 & REX_R : (~first >> 5 & 7) | (last >> 4 & REX_W);
}

/* Returns the REX prefix, or 0. */
static unsigned take_opcode(struct cursor *code, struct x86_instruction *instruction)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	unsigned rex = 0, byte = cursor_u8(code);

	for (unsigned i = 0; i < PREFIX_LIMIT; i++, byte = cursor_u8(code)) {
		if (byte >> 4 != 4 && !memchr(prefixes, (int)byte, sizeof(prefixes)))
			break;
		rex = byte >> 4 == 4 ? byte : 0;
		instruction->has_segment |= byte == 0x64 || byte == 0x65;
		if (byte == 0x66)
			instruction->operand_size = 2;
	}
	instruction->has_rex = rex;
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
		return take_vex(code, byte, instruction);
	if (byte == 0x0f)
		byte = X86_0F | cursor_u8(code);
	if (byte == (X86_0F | 0x38) || byte == (X86_0F | 0x3a))
		byte = (byte & 2 ? X86_0F3A : X86_0F38) | cursor_u8(code);
	instruction->opcode = byte;
	return rex;
}

static size_t immediate_size(char form, const struct x86_instruction *instruction)
{
	size_t up_to_4 = instruction->operand_size == 2 ? 2 : 4;
	bool is_test = (instruction->reg & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'q':
		return 8;
	case 'z':
	case 'Z':
		return up_to_4;
	case 'v':
		return instruction->operand_size;
	case 't':
		return is_test;
	case 'T':
		return is_test ? up_to_4 : 0;
	default:
		return 0;
	}
}

bool x86_decode(struct cursor *code, struct x86_instruction *instruction)
{
	*instruction = (struct x86_instruction){ .operand_size = 4,
						 .vex_register = X86_NONE,
						 .rm = X86_NONE,
						 .base = X86_NONE,
						 .index = X86_NONE };

	unsigned rex = take_opcode(code, instruction), opcode = instruction->opcode;
	const char *form = opcode < X86_0F		? &one_byte_forms[opcode] :
			   opcode < X86_0F38		? &two_byte_forms[opcode - X86_0F] :
			   opcode >> 8 == X86_0F3A >> 8 ? "B" :
							  "m";

	if (rex & REX_W)
		instruction->operand_size = 8;
	instruction->reg = extend(opcode, rex & REX_B);
	if (strchr("mBZtT", *form))
		take_modrm(code, rex, instruction);
	instruction->immediate = take_signed(code, immediate_size(*form, instruction));
	return *form != 'x' && !code->failed;
}
