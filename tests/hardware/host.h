/* The host's side of fixtures/kernels/rounds.hip, as check.py expects it. For C and for HIP. */
#pragma once

#include <stdio.h>

#include "fixtures/kernels/rounds.h"

/* Each round lasts until a line of input, or its end: the hang never outlives check.py.
 * LET_RUN returns once the waves have had time to reach their places. */
static inline void play_rounds(struct round_board *board, const void *marks, void (*let_run)(void))
{
	for (unsigned round = 1; round <= ROUNDS; round++) {
		for (unsigned workgroup = 0; workgroup < ROUND_WORKGROUPS; workgroup++)
			while (__atomic_load_n(&board->reached[workgroup], __ATOMIC_ACQUIRE) <
			       round)
				let_run();
		let_run();
		printf("waiting %p %p\n", (void *)&board->released, marks);
		fflush(stdout);
		getchar();
		__atomic_store_n(&board->released, round, __ATOMIC_RELEASE);
	}
	let_run();
}

static inline void print_result(const struct round_board *board)
{
	unsigned wrong = 0;

	for (unsigned workgroup = 0; workgroup < ROUND_WORKGROUPS; workgroup++)
		for (unsigned thread = 0; thread < ROUND_THREADS; thread++)
			wrong += board->results[workgroup][thread] !=
				 ROUND_PATTERN + (workgroup + 1) * ROUND_THREADS - 1;
	puts(wrong ? "wrong" : "right");
}
