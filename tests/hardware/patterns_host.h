/* The host's side of fixtures/kernels/patterns.hip, as check.py expects it. For C and for HIP. */
#pragma once

#include <stdio.h>

#include "fixtures/kernels/patterns.h"

#define UNMAPPED_ADDRESS ((unsigned *)0xdead0000UL)

static inline const unsigned *pattern_of(unsigned workgroup)
{
	static unsigned words[PATTERN_WORDS];

	for (unsigned i = 0; i < PATTERN_WORDS; i++)
		words[i] = PATTERN_WORD(workgroup, i);
	return words;
}

/* The hang lasts until a line of input, or its end. LET_RUN gives the waves some time. */
static inline void hold_workgroups(struct pattern_board *board, void (*let_run)(void))
{
	for (unsigned workgroup = 0; workgroup < PATTERN_WORKGROUPS; workgroup++)
		while (!__atomic_load_n(&board->reached[workgroup], __ATOMIC_ACQUIRE))
			let_run();
	let_run();
	printf("waiting");
	for (unsigned workgroup = 0; workgroup < PATTERN_WORKGROUPS; workgroup++)
		printf(" %p", (void *)board->buffers[workgroup]);
	printf("\n");
	fflush(stdout);
	getchar();
	for (unsigned workgroup = 0; workgroup < PATTERN_WORKGROUPS; workgroup++)
		__atomic_store_n(&board->keys[workgroup], PATTERN_WORD(workgroup, 0),
				 __ATOMIC_RELEASE);
	let_run();
}
