/* SASS, the machine code of NVIDIA's GPUs, from sm_80 to sm_121. NVIDIA publishes no encodings, so
 * tests/sass compares this decoder with nvdisasm. It knows the integer, memory and control
 * instructions that wait loops use, and of most arithmetic on floats only what it overwrites. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "schema/stepper/machine.h"

enum { SASS_SIZE = 16, SASS_TEXT_SIZE = 128, SASS_UNIFORM_LIMIT = 80 };
/* The register that reads as 0, and the predicate that reads as true. Writes to them are lost. */
enum { SASS_RZ = 255, SASS_PT = 7 };

enum sass_operation {
	/* These only compute. */
	SASS_OPAQUE, /* its results are unknown */
	SASS_MOVE,
	SASS_SELECT,
	SASS_ADD,
	SASS_SHIFT_ADD,
	SASS_MULTIPLY_ADD,
	SASS_MIN_MAX,
	SASS_ADD_MIN_MAX,
	SASS_LOGIC,
	SASS_SHIFT,
	SASS_PERMUTE,
	SASS_EXTEND,
	SASS_ABSOLUTE,
	SASS_COUNT_BITS,
	SASS_FIND_BIT,
	SASS_REVERSE_BITS,
	SASS_COMPARE,
	SASS_COMPARE_FLOAT,
	SASS_PREDICATE_LOGIC,
	SASS_PACK_PREDICATES,
	SASS_UNPACK_PREDICATES,
	SASS_READ_SPECIAL,
	SASS_VOTE,
	SASS_ELECT,
	SASS_SHUFFLE,
	SASS_NOTHING,
	/* These reach memory. */
	SASS_LOAD,
	SASS_STORE,
	SASS_ATOMIC,
	SASS_QUERY_SPACE,
	SASS_TEST_MBARRIER,
	SASS_CHANGE_MBARRIER,
	/* These steer. */
	SASS_BRANCH,
	SASS_CALL,
	SASS_JUMP,
	SASS_EXIT,
	SASS_TRAP,
	SASS_SLEEP,
	SASS_SYNC_WARP,
	SASS_RECONVERGE,
	SASS_BARRIER,
	SASS_CLUSTER_BARRIER,
};

enum sass_flag {
	SASS_SIGNED = 1 << 0,
	SASS_CARRY = 1 << 1, /* .X or .EX: the upper half of a wider operation */
	SASS_HIGH = 1 << 2,
	SASS_WIDE = 1 << 3, /* the product has 64 bits */
	SASS_64 = 1 << 4,   /* all operands do */
	SASS_RIGHT = 1 << 5,
	SASS_WRAP = 1 << 6,
	SASS_SHIFT_64 = 1 << 7,
	SASS_SIGN_AS_HIGH = 1 << 8, /* .SX32 */
	SASS_AS_SHIFT = 1 << 9,	    /* FLO.SH */
	SASS_STRONG = 1 << 10,	    /* it sees the stores of other threads */
	SASS_ABSOLUTE_TARGET = 1 << 11,
	SASS_GIVES_SUCCESS = 1 << 12, /* .CAST: a compare-and-swap that does not return the word */
	SASS_ARRIVE = 1 << 13,	      /* a barrier that does not wait */
	SASS_AND_PREDICATE = 1 << 14, /* LOP3.PAND */
	SASS_VARIANT = 1 << 15,	      /* one that is not computed, such as packed halves */
	SASS_FLUSH = 1 << 16,	      /* .FTZ: a denormal reads as zero */
};

enum sass_kind {
	SASS_ABSENT,
	SASS_REGISTER,
	SASS_UNIFORM,
	SASS_PREDICATE,
	SASS_UNIFORM_PREDICATE,
	SASS_IMMEDIATE,
	SASS_CONSTANT,
};

struct sass_operand {
	uint8_t kind, words, bank;
	bool is_negated;
	uint64_t value; /* its number, its bits, or its offset in the bank */
};

/* SPACE_GLOBAL also stands for generic addresses, which may fall in a window of another space. */
struct sass_address {
	enum address_space space;
	struct sass_operand base, uniform_base;
	uint8_t bank, scale; /* the base is shifted left by the scale */
	int32_t offset;
};

/* The values of `mode`. */
enum sass_combination { SASS_AND, SASS_OR, SASS_XOR };
enum sass_vote { SASS_VOTE_ALL, SASS_VOTE_ANY, SASS_VOTE_EQUAL };
enum sass_shuffle { SASS_INDEX, SASS_UP, SASS_DOWN, SASS_BUTTERFLY };
enum sass_branch { SASS_EACH_LANE, SASS_WHOLE_WARP, SASS_IF_DIVERGED, SASS_IF_CONVERGED };
enum sass_queried { SASS_IS_GLOBAL, SASS_IS_LOCAL, SASS_IS_SHARED };

struct sass_instruction {
	const struct sass_opcode *opcode;
	enum sass_operation operation;
	uint32_t flags;
	struct sass_operand guard, result, predicate_results[2], sources[3], predicates[3];
	struct sass_address address;
	bool is_uniform;   /* it runs once for the warp */
	uint8_t size;	   /* of an access, in bytes */
	uint8_t relation;  /* ORDER_ bits */
	uint8_t mode;	   /* one of the above, an atomic_op, a shift, or a register's number */
	uint8_t tables[2]; /* truth tables, in which the first input is 0xf0 */
	uint64_t target;
};

static inline bool sass_covers(unsigned sm)
{
	return sm >= 80 && sm < 130;
}

/* False for an instruction that this decoder does not know. */
bool sass_decode(unsigned sm, const uint8_t bytes[SASS_SIZE], uint64_t address,
		 struct sass_instruction *instruction);
const char *sass_name(const struct sass_instruction *instruction);
/* As nvdisasm prints it, less what makes no difference to replay, such as cache policies. */
void sass_format(const struct sass_instruction *instruction, char text[SASS_TEXT_SIZE]);

static inline bool sass_only_computes(const struct sass_instruction *instruction)
{
	return instruction->operation < SASS_LOAD;
}
