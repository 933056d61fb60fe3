/* Finds the warps that wait at a barrier, which a core does not say.
 *
 * A warp runs on past BAR until it comes to a branch or a memory access, and waits there, looking
 * ready. So a warp may be waiting if only arithmetic lies between a BAR and its PC:
 *
 *	BAR.SYNC 0x0
 *	IMAD R29, R30, R29, RZ
 *	@!P0 BRA 0x4160		<- the saved PC
 *
 * It is not waiting if enough warps have arrived at that barrier. And if its PC is the head of a
 * loop, it is not waiting once a warp of its block is seen further inside that loop. */
#pragma once

#include "schema/nvidia/core.h"

/* A barrier that some warps of a block wait at. */
struct cuda_barrier {
	const struct gpu_workgroup *workgroup;
	size_t first_wave;
	uint64_t warps;		  /* a mask of their numbers */
	int number;		  /* -1 if it was in a register that has been overwritten */
	uint32_t awaited_threads; /* 0 if unknown */
	bool blocks_all;	  /* every warp of the block waits at one barrier or another */
};

struct cuda_barriers {
	VEC(struct cuda_barrier) list;
};

/* Sets the blocker of each part of the core. MEMORY must hold the code. */
void cuda_find_barriers(const struct gpu_state *state, struct memory *memory,
			struct cuda_barriers *barriers);
