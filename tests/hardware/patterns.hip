// A wide hang on a real GPU, for check.py. With an argument, a GPU fault instead.
#include "tests/hardware/hip_check.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixtures/kernels/patterns.hip"
#include "tests/hardware/patterns_host.h"

int main(int argc, char **)
{
	const size_t size = PATTERN_WORDS * sizeof(unsigned);
	pattern_board *board;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	check(hipHostMalloc(&board, sizeof(*board), hipHostMallocCoherent));
	memset(board, 0, sizeof(*board));
	if (argc > 1) {
		board->buffers[0] = UNMAPPED_ADDRESS;
		follow_bad_pointer<<<1, PATTERN_THREADS>>>(board);
		check(hipDeviceSynchronize());
		return 0;
	}
	for (unsigned i = 0; i < PATTERN_WORKGROUPS; i++) {
		check(hipMalloc(&board->buffers[i], size));
		check(hipMemcpy(board->buffers[i], pattern_of(i), size, hipMemcpyHostToDevice));
	}
	await_key<<<PATTERN_WORKGROUPS, PATTERN_THREADS>>>(board);
	check(hipGetLastError());
	hold_workgroups(board, [] { usleep(100000); });
	check(hipDeviceSynchronize());
	puts("finished");
}
