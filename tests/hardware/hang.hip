// A small hang on a real GPU, for check.py.
#include "tests/hardware/hip_check.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixtures/kernels/rounds.hip"
#include "tests/hardware/host.h"

int main()
{
	round_board *board;
	unsigned *marks;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	check(hipHostMalloc(&board, sizeof(*board), hipHostMallocCoherent));
	memset(board, 0, sizeof(*board));
	check(hipMalloc(&marks, ROUND_WORKGROUPS * sizeof(*marks)));
	check(hipMemset(marks, 0, ROUND_WORKGROUPS * sizeof(*marks)));
	check(hipDeviceSynchronize());
	rounds<<<ROUND_WORKGROUPS, ROUND_THREADS>>>(board, marks);
	check(hipGetLastError());
	play_rounds(board, marks, [] { usleep(100000); });
	check(hipDeviceSynchronize());
	print_result(board);
}
