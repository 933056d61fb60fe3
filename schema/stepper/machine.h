/* What every vendor's stepper works on: one wave's registers, and a bus to all that lies outside
 * them. */
#pragma once

#include <string.h>

#include "schema/base/memory.h"
#include "schema/gpu/state.h"

enum { VECTOR_COUNT = 1024, SREG_COUNT = 136 };

/* A vendor numbers its scalar registers, flags and predicates as it likes, except for this pair of
 * words, which holds the mask of active lanes. */
enum { SREG_EXEC = 126 };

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

enum address_space { SPACE_GLOBAL, SPACE_LDS, SPACE_PRIVATE, SPACE_CONSTANT };
enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC };

enum atomic_op {
	ATOMIC_SWAP,
	ATOMIC_COMPARE_SWAP,
	ATOMIC_ADD,
	ATOMIC_SUB,
	ATOMIC_SIGNED_MIN,
	ATOMIC_UNSIGNED_MIN,
	ATOMIC_SIGNED_MAX,
	ATOMIC_UNSIGNED_MAX,
	ATOMIC_AND,
	ATOMIC_OR,
	ATOMIC_XOR,
	ATOMIC_INCREMENT,
	ATOMIC_DECREMENT,
	ATOMIC_FLOAT, /* leaves an unknown value */
};

/* A comparison's condition is the set of orders for which it is true. */
enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_UNORDERED = 8 };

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
	/* A process address, an LDS offset, a private_address(), or the vendor's name for a place
	 * in a constant bank. Never unknown: that stops the step. */
	uint64_t addresses[MAX_LANES];
	taint_t address_taint;
	/* A vector for each word. A store or an atomic reads its operand here. A load or an atomic
	 * writes what memory held, zero-extended, for LANES only. */
	struct vector *data;
	const struct vector *expected; /* of a compare-and-swap */
	bool is_mbarrier; /* a load by the instruction that tests one of NVIDIA's mbarriers */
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

/* A machine's view of memory and the clock. Replay and the simulated GPU each embed one. During a
 * callback, the PC is still on the instruction that caused it. */
struct bus {
	/* False means a memory fault. Bytes that are merely unknown load as TAINT_UNKNOWN. */
	bool (*access)(struct bus *bus, struct machine *machine, struct access *access);
	/* Fills a vector register on its first use. */
	void (*fill_vector)(struct bus *bus, unsigned number, struct vector *vector);
	uint64_t (*clock)(struct bus *bus);
	/* These two may be NULL. */
	void (*compared)(struct bus *bus, const struct machine *machine,
			 struct comparison *comparison);
	/* The scalar register FLAG, which is 0 or 1, is about to choose between two values. */
	void (*selecting)(struct bus *bus, struct machine *machine, unsigned flag);
};

/* One wave's state. A copy of this structure shares the original's vector registers. */
struct machine {
	uint64_t pc;
	unsigned lane_count;
	uint32_t sregs[SREG_COUNT];
	taint_t sreg_taints[SREG_COUNT];
	uint32_t mode; /* the vendor's own settings, such as rounding */
	struct address_range lds_aperture, private_aperture;
	uint64_t fall_through; /* after a step, the address of the instruction that follows */
	/* After STEP_BRANCH: the condition's taint, and the address that was not branched to. */
	taint_t branch_taint;
	uint64_t other_way;
	uint64_t vectors_filled[VECTOR_COUNT / 64];
	/* The caller allocates VECTOR_COUNT of these. Each is filled on its first use. */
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

/* Only the words of a lane mask that the wave's lanes fill. */
static inline struct scalar read_lane_mask(const struct machine *machine, unsigned number)
{
	if (machine->lane_count > 32)
		return read_pair(machine, number);
	return (struct scalar){ machine->sregs[number], { machine->sreg_taints[number] } };
}

enum step_result {
	STEP_NEXT,
	STEP_BRANCH, /* conditional, taken or not */
	STEP_CALL,   /* the return address is machine.fall_through */
	STEP_JUMP,   /* to an address in registers: a return, a tail call or a long branch */
	STEP_SLEEP,
	STEP_BARRIER, /* the PC has moved past it */
	/* From here on, the PC stays on the instruction. */
	STEP_END,
	STEP_TRAP, /* or a halt */
	STEP_FAULT,
	STEP_NO_CODE, /* the bytes at the PC are missing, or are no instruction */
	STEP_UNSUPPORTED,
	STEP_UNKNOWN_INPUT, /* a branch, an address or a store's exec mask is unknown */
};

/* The vector register, filled through the bus if this is its first use. */
static inline struct vector *machine_vector(struct machine *machine, struct bus *bus,
					    unsigned number)
{
	uint64_t bit = UINT64_C(1) << number % 64;

	if (!(machine->vectors_filled[number / 64] & bit)) {
		machine->vectors_filled[number / 64] |= bit;
		bus->fill_vector(bus, number, &machine->vectors[number]);
	}
	return &machine->vectors[number];
}

/* Private memory interleaves the lanes. A row holds one word of each, in order. */
static inline unsigned private_row_size(const struct machine *machine)
{
	return machine->lane_count * 4;
}

/* BASE is the start of the wave's first row, and OFFSET counts the bytes of one lane. */
static inline uint64_t private_address(const struct machine *machine, uint64_t base,
				       uint32_t offset, size_t lane)
{
	return base + (uint64_t)(offset & ~3U) * machine->lane_count + lane * 4 + (offset & 3);
}
