/* Splits x86-64 machine code into instructions and their operand fields. It does not know what
 * they do. */
#pragma once

#include <stdbool.h>

#include "schema/base/cursor.h"

/* Registers as instructions number them. r8 to r15 follow. */
enum { X86_RAX, X86_RCX, X86_RDX, X86_RBX, X86_RSP, X86_RBP, X86_RSI, X86_RDI };
enum { X86_REGISTER_COUNT = 16, X86_RIP = 32, X86_NONE };
/* An opcode's high byte says which escape came before it. */
enum { X86_0F = 0x100, X86_0F38 = 0x200, X86_0F3A = 0x300 };

struct x86_instruction {
	unsigned opcode;
	uint8_t operand_size; /* 2, 4 or 8, by its prefixes; byte forms have their own opcodes */
	uint8_t vector_size;  /* 0 unless it has a VEX or EVEX prefix */
	bool has_rex, has_segment;
	uint8_t reg;	      /* from ModRM, or else from the opcode's low bits */
	uint8_t vex_register; /* X86_NONE without such a prefix */
	bool has_memory;
	uint8_t rm;	     /* X86_NONE if it is in memory, or there is no ModRM */
	uint8_t base, index; /* of the memory operand; either may be X86_NONE */
	int32_t displacement;
	int64_t immediate; /* sign-extended; for a branch, the distance from its end */
};

/* Moves CODE past one instruction. False if it is cut short or no such instruction exists. */
bool x86_decode(struct cursor *code, struct x86_instruction *instruction);
