/* PE 1 waits for more arrivals than there are other PEs, while they go on to a barrier. */
#include <shmem.h>
#include <stdio.h>

static int arrivals;

int main(void)
{
	shmem_init();
	if (shmem_my_pe() != 1)
		shmem_int_atomic_inc(&arrivals, 1);
	shmem_barrier_all();
	puts("ready");
	fflush(stdout);
	if (shmem_my_pe() == 1)
		shmem_int_wait_until(&arrivals, SHMEM_CMP_EQ, 3);
	shmem_barrier_all();
	shmem_finalize();
	return 0;
}
