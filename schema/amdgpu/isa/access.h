/* What scalar and vector memory instructions share. */
#pragma once

#include "schema/amdgpu/isa/step.h"

struct buffer_resource {
	uint64_t base;
	uint64_t records;
	uint32_t stride, index_stride;
	bool swizzled, adds_lane, has_format;
	taint_t taint;
};

/* The descriptor that a buffer instruction names. */
struct buffer_resource read_descriptor(const struct step *step);

/* Sets all but the addresses and the data. */
static inline void begin_access(const struct step *step, struct access *access)
{
	const struct instruction *instruction = step->instruction;
	bool is_atomic = instruction->operation == OP_ATOMIC;

	access->kind = is_atomic			 ? ACCESS_ATOMIC :
		       instruction->operation == OP_LOAD ? ACCESS_LOAD :
							   ACCESS_STORE;
	access->space = SPACE_GLOBAL;
	access->atomic = is_atomic ? (enum atomic_op)step->opcode->detail : ATOMIC_SWAP;
	access->coherent = instruction->coherent;
	access->scalar = instruction->encoding == ENCODING_SMEM;
	access->size = instruction->access_size;
	access->lanes = step->lanes.mask;
	access->address_taint = 0;
	access->expected = NULL;
	access->is_mbarrier = false;
}

static inline bool is_compare_swap(const struct access *access)
{
	return access->kind == ACCESS_ATOMIC && access->atomic == ATOMIC_COMPARE_SWAP;
}

static inline enum step_result send_access(const struct step *step, struct access *access)
{
	if (access->address_taint & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	return step->bus->access(step->bus, step->machine, access) ? STEP_NEXT : STEP_FAULT;
}

/* Finds the addresses of a vector instruction, and makes its accesses. ACCESS has its data. */
enum step_result access_lanes(const struct step *step, struct access *access);
