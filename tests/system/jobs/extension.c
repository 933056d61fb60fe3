/* A library that the Python jobs load with ctypes. Tests find a line by the comment that ends it.
 */
#include <pthread.h>

int PyGILState_Ensure(void);

/* GNU OpenMP's pool of threads does not survive a fork. */
int resize(void)
{
	int rows = 0;

#pragma omp parallel num_threads(2) reduction(+ : rows)
	rows++;
	return rows;
}

static void *free_tensors(void *unused)
{
	if (PyGILState_Ensure() < 0) /* free */
		return NULL;
	return unused;
}

/* Called with the GIL held, as a destructor is. */
int close_group(void)
{
	pthread_t worker;

	return pthread_create(&worker, NULL, free_tensors, NULL) || pthread_join(worker, NULL);
}
