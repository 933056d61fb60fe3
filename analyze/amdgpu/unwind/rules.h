/* Register rules: where the value that each register had at the function's entry is now. Both CFI
 * and the prologue scan give their answers in this form. */
#pragma once

#include "analyze/amdgpu/unwind/registers.h"

enum origin_kind {
	ORIGIN_LOST,
	ORIGIN_REGISTER, /* in `reg`; a scalar also adds `offset` */
	ORIGIN_SLOT,	 /* in scratch, `offset` wave bytes past where `reg` points */
};

/* A scalar that was copied to a whole VGPR is in every lane that entered the function. */
enum { ANY_LANE = 0xff };

struct origin {
	int32_t offset;
	uint16_t reg;
	uint8_t lane; /* of a scalar that lies in a vector register or a slot */
	uint8_t kind : 2;
	bool is_partial : 1;  /* lanes that were off at entry are still in the register itself */
	bool is_doubtful : 1; /* may have been overwritten; used for unwinding, never for values */
};

struct frame_rules {
	bool flat_scratch; /* pointers to the stack count lane bytes */
	struct origin origins[REG_COUNT];
};

static inline struct origin origin_in(unsigned reg)
{
	return (struct origin){ .kind = ORIGIN_REGISTER, .reg = (uint16_t)reg, .lane = ANY_LANE };
}

static inline bool origin_is_unmoved(struct origin origin, unsigned reg)
{
	return origin.kind == ORIGIN_REGISTER && origin.reg == reg && !origin.offset;
}
