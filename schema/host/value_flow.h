/* Follows values through one x86-64 function, to learn where each is at one of its instructions.
 * It is a forward data-flow analysis over the registers and the function's own stack slots:
 *
 *	mov  %ecx,%r12d		r12 holds argument 3
 *	mov  $8,%r8d		r8 holds the constant 8
 *	mov  (%rbx),%r9		r9 holds the result of this instruction, a load through rbx
 *	call MPI_Recv
 *
 * Where paths meet, a place keeps its value only if all of them agree. Any instruction that is not
 * a move, a push or a simple sum makes what it could write unknown. */
#pragma once

#include "schema/host/x86.h"

enum { FLOW_SLOT_LIMIT = 32, FLOW_CODE_LIMIT = 256 << 10 };

enum flow_kind { FLOW_UNKNOWN, FLOW_CONSTANT, FLOW_ARGUMENT, FLOW_STACK, FLOW_RESULT };

struct flow_value {
	enum flow_kind kind;
	bool is_narrow; /* only its low 32 bits are that value's */
	/* The constant, the argument's position, the distance from the stack pointer at entry, or
	 * the address of the instruction that first handled it. */
	int64_t number;
};

struct flow_slot {
	int64_t offset; /* from the stack pointer at entry */
	struct flow_value value;
};

struct flow_places {
	struct flow_value registers[X86_REGISTER_COUNT];
	struct flow_slot slots[FLOW_SLOT_LIMIT]; /* those with an unknown value are free */
};

/* How to compute a result again: BASE plus OFFSET, or what memory holds there. */
struct flow_recipe {
	int64_t result;
	struct flow_value base;
	int64_t offset;
	bool is_load;
};

struct value_flow {
	struct flow_places places;
	/* Only for results since the last call, store or meeting of paths. */
	struct flow_recipe recipes[FLOW_SLOT_LIMIT];
	size_t recipe_count;
	struct x86_instruction instruction; /* the one asked about */
};

/* The registers that hold the first six arguments. */
extern const uint8_t flow_argument_registers[6];

/* CODE is a whole function, loaded at START. Gives the state just before the instruction that ends
 * at END. False if there is none, or the code cannot be followed. */
bool value_flow_find(struct cursor code, uint64_t start, uint64_t end, struct value_flow *flow);

static inline bool flow_is_same(struct flow_value a, struct flow_value b)
{
	return a.kind != FLOW_UNKNOWN && a.kind == b.kind && a.number == b.number;
}
