/* PE 1 waits for more arrivals than there are other PEs, while they go on to a barrier.
 * With an argument, it goes to the barrier itself, and holds a lock that they want. */
#include <shmem.h>
#include <stdio.h>

static int arrivals;
static long lock;

int main(int argc, char **argv)
{
	shmem_init();
	if (argc > 1 && shmem_my_pe() == 1)
		shmem_set_lock(&lock);
	if (shmem_my_pe() != 1)
		shmem_int_atomic_inc(&arrivals, 1);
	shmem_barrier_all();
	puts("ready");
	fflush(stdout);
	if (argc > 1 && shmem_my_pe() != 1)
		shmem_set_lock(&lock);
	if (argc == 1 && shmem_my_pe() == 1)
		shmem_int_wait_until(&arrivals, SHMEM_CMP_EQ, 3);
	shmem_barrier_all();
	shmem_finalize();
	return 0;
}
