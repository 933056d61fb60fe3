/* Steps SASS.
 *
 * Lanes that part at a branch are run in turn, as the hardware does. Those at the lower address go
 * first, and the others are parked. Parked lanes join in when the PC reaches them, and get their
 * turn when the running lanes exit, or wait at BSYNC, WARPSYNC or BAR. Lanes that were already
 * apart when the warp was saved are other waves, and are taken to arrive when awaited. */
#pragma once

#include "schema/nvidia/sass/instruction.h"

/* Vector registers come first. Predicates are vectors of 0 and 1. */
enum { SASS_LANES = 32, SASS_FIRST_PREDICATE = 256 };
/* Uniform registers come first among the scalars. */
enum { SASS_FIRST_UNIFORM_PREDICATE = 96 };

enum { SASS_BANK_COUNT = 32 };
#define SASS_UNPLACED (UINT64_C(0xc) << 60)

/* An operand in every lane, with a taint for each of its words. */
struct sass_value {
	uint64_t bits[SASS_LANES];
	taint_t taints[2][SASS_LANES];
};

/* Where a warp is in its grid. */
struct sass_identity {
	bool is_known;
	uint32_t block[3], block_size[3], warp, rank_in_cluster;
};

struct sass_machine {
	struct machine machine;
	struct sass_identity identity;
	struct address_range banks[SASS_BANK_COUNT];
	/* Of the parked lanes, those in `synced` are at an instruction that waits for others. */
	uint32_t parked, synced;
	uint64_t parked_at[SASS_LANES];
	/* A 64-bit comparison is two instructions. This keeps the operands of the first, for each
	 * predicate and uniform predicate whose bit is in has_low_half. */
	uint32_t has_low_half;
	struct sass_value low_halves[2 * (SASS_PT + 1)][2];
	/* Whether an ISETP.EX takes up the result of the ISETP at the PC. */
	bool (*is_low_half)(struct sass_machine *machine);
};

/* A constant's address on the bus: its true one, if it lies in a bank whose place is known. */
static inline uint64_t sass_constant_address(const struct sass_machine *machine, unsigned bank,
					     uint32_t offset)
{
	return offset < machine->banks[bank].size ? machine->banks[bank].start + offset :
						    SASS_UNPLACED | (uint64_t)bank << 32 | offset;
}

/* Runs INSTRUCTION, which was decoded from the bytes at the machine's PC. */
enum step_result sass_step(struct sass_machine *machine, struct bus *bus,
			   const struct sass_instruction *instruction);
