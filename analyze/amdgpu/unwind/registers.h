/* One numbering for a wave's 32-bit registers, and what the calling convention says of them. */
#pragma once

#include "schema/amdgpu/isa/instruction.h"

enum {
	REG_RETURN = 30, /* and the next */
	REG_STACK = 32,
	REG_FRAME = 33,
	REG_VCC = SREG_VCC,
	REG_EXEC = SREG_EXEC,
	REG_VGPR = 128,
	REG_AGPR = REG_VGPR + 256,
	REG_COUNT = REG_AGPR + 256,
	REG_NONE = REG_COUNT,
};

enum { DWARF_PC = 16 };

/* What code was compiled for. */
struct code_target {
	const struct gpu_family *family;
	unsigned lane_count;
};

static inline bool reg_is_vector(unsigned reg)
{
	return reg >= REG_VGPR && reg < REG_COUNT;
}

static inline bool reg_is_exec(unsigned reg)
{
	return reg == REG_EXEC || reg == REG_EXEC + 1;
}

static inline bool reg_is_return(unsigned reg)
{
	return reg == REG_RETURN || reg == REG_RETURN + 1;
}

/* Whether every version of the convention has a call leave REG as it was. */
bool reg_is_preserved(unsigned reg);

struct register_span {
	unsigned first, count; /* the count is 0 for a register that is not numbered here */
};

struct register_span reg_from_dwarf(uint64_t number, unsigned lane_count);
