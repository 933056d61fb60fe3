/* The instruction stepper: one wave's registers, and a bus to everything outside them. */
#pragma once

#include <string.h>

#include "schema/amdgpu/family.h"
#include "schema/amdgpu/isa/instruction.h"
#include "schema/base/memory.h"

/* Every 32-bit value carries a taint. A result has the union of the taints of the inputs that
 * can affect it. The bus gives loads their taint, and may use the free bits to trace them. */
typedef uint32_t taint_t;
enum {
	TAINT_UNKNOWN = 1 << 0, /* the value means nothing */
	TAINT_CLOCK = 1 << 1,
	/* Added to a result that has any other taint, unless the instruction only moves the value:
	 * moves, selects, lane reads and writes, stores and loads. */
	TAINT_COMPUTED = 1 << 2,
	TAINT_FIRST_FREE_BIT = 3,
};

struct vector {
	uint32_t values[MAX_LANES];
	taint_t taints[MAX_LANES];
};

/* One or two words. */
struct scalar {
	uint64_t value;
	taint_t taints[2];
};

static inline taint_t computed(taint_t taint)
{
	return taint ? taint | TAINT_COMPUTED : 0;
}

/* One or two vectors. An absent word is all zeros, never NULL. */
struct wide {
	const struct vector *words[2];
};

static inline uint64_t wide_value(struct wide wide, size_t lane)
{
	return (uint64_t)wide.words[1]->values[lane] << 32 | wide.words[0]->values[lane];
}

enum address_space { SPACE_GLOBAL, SPACE_LDS, SPACE_PRIVATE };
enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC };

/* What an atomic of SIZE bytes leaves in memory. */
uint64_t atomic_apply(enum atomic_op op, unsigned size, uint64_t old, uint64_t operand,
		      uint64_t expected);

/* One access by some lanes to one space. An instruction may make several. */
struct access {
	enum access_kind kind;
	enum address_space space;
	enum atomic_op atomic;
	bool coherent;	/* an atomic, or an access that bypasses the nearest cache or has none */
	bool scalar;	/* made for the whole wave, as lane 0 */
	unsigned size;	/* bytes for each lane: 1, 2, or up to 16 words */
	uint64_t lanes; /* never 0 */
	/* An LDS offset, or a process address. In private space lanes are interleaved, so the word
	 * after an address is 256 bytes on. Never unknown: that stops the step. */
	uint64_t addresses[MAX_LANES];
	taint_t address_taint;
	/* A vector for each word. A store or an atomic reads its operand here. A load or an atomic
	 * writes what memory held, zero-extended, for LANES only. */
	struct vector *data;
	const struct vector *expected; /* of a compare-and-swap */
};

/* A comparison with a tainted operand. */
struct comparison {
	unsigned size; /* 2, 4 or 8 bytes; of a 2-byte operand, only the low half counts */
	bool is_signed, is_float;
	unsigned relation; /* the ORDER_ bits, of left to right, that make it true */
	uint64_t lanes;	   /* lane 0 alone if scalar */
	bool scalar;
	struct wide operands[2]; /* left and right */
	/* The bus may change these, and the instruction then writes them. */
	uint64_t result;
	taint_t taint;
};

struct machine;

/* Embedded in its implementation. During a call, the PC is on the instruction that makes it. */
struct bus {
	/* False means a memory fault. Bytes that are merely unknown load as TAINT_UNKNOWN. */
	bool (*access)(struct bus *bus, struct machine *machine, struct access *access);
	/* Fills a vector register on its first use. AGPRs are numbered from FIRST_AGPR. */
	void (*fill_vector)(struct bus *bus, unsigned number, struct vector *vector);
	uint64_t (*clock)(struct bus *bus);
	/* May be NULL. */
	void (*compared)(struct bus *bus, const struct machine *machine,
			 struct comparison *comparison);
};

/* Copying this copies the wave, less its vectors. */
struct machine {
	enum gpu_isa isa;
	uint64_t pc;
	uint32_t sregs[SREG_COUNT];
	taint_t sreg_taints[SREG_COUNT];
	bool scc;
	taint_t scc_taint;
	uint32_t mode;
	struct address_range lds_aperture, private_aperture;
	/* After STEP_BRANCH: the taint of what chose the way, and the way that was not taken. */
	taint_t branch_taint;
	uint64_t other_way;
	uint64_t vectors_filled[VECTOR_COUNT / 64];
	/* VECTOR_COUNT of them, the caller's; only filled ones are touched. */
	struct vector *vectors;
};

static inline struct scalar read_pair(const struct machine *machine, unsigned number)
{
	return (struct scalar){ (uint64_t)machine->sregs[number + 1] << 32 | machine->sregs[number],
				{ machine->sreg_taints[number],
				  machine->sreg_taints[number + 1] } };
}

static inline void write_pair(struct machine *machine, unsigned number, struct scalar scalar)
{
	memcpy(&machine->sregs[number], &scalar.value, sizeof(scalar.value));
	machine->sreg_taints[number] = scalar.taints[0];
	machine->sreg_taints[number + 1] = scalar.taints[1];
}

enum step_result {
	STEP_NEXT,
	STEP_BRANCH, /* conditional, taken or not */
	STEP_CALL,   /* the return address is the instruction after */
	STEP_JUMP,   /* to an address in registers: a return, a tail call or a long branch */
	STEP_SLEEP,
	STEP_BARRIER, /* the PC has moved past it */
	/* From here on, the PC stays on the instruction. */
	STEP_END,
	STEP_TRAP, /* or a halt */
	STEP_FAULT,
	STEP_UNSUPPORTED,
	STEP_UNKNOWN_INPUT, /* a branch, an address or a store's exec mask is unknown */
};

/* Runs INSTRUCTION, which was decoded from the bytes at the machine's PC. */
enum step_result machine_step(struct machine *machine, struct bus *bus,
			      const struct instruction *instruction);

/* The vector register, filled through the bus if this is its first use. */
struct vector *machine_vector(struct machine *machine, struct bus *bus, unsigned number);
