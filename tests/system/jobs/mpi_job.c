/* An MPI job with a choice of faults. usage: mpi_job FAULT. Each rank prints "ready" just before
 * the call in which it will stay. Tests find a line by the comment that ends it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { LARGE = 1 << 20, ODD_RANK = 1 };

static int rank, size;
static double cells[LARGE], sums[LARGE];

KEPT static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

KEPT static void load_mesh(void)
{
	int ends[2];

	ready();
	if (pipe(ends) || read(ends[0], cells, 1)) /* mesh */
		exit(1);
}

KEPT static void add_up(MPI_Comm comm)
{
	if (MPI_Allreduce(cells, sums, 1, MPI_DOUBLE, MPI_SUM, comm)) /* add up */
		exit(1);
}

KEPT static void receive(int source, int tag, MPI_Comm comm)
{
	ready();
	if (MPI_Recv(cells, 1, MPI_DOUBLE, source, tag, comm, MPI_STATUS_IGNORE)) /* receive */
		exit(1);
}

/* The ranks in falling order, so that a rank in it is not the world's. */
static MPI_Comm split(int color)
{
	MPI_Comm part;

	MPI_Comm_split(MPI_COMM_WORLD, color, -rank, &part);
	return part;
}

static void late(void)
{
	if (rank == ODD_RANK)
		load_mesh();
}

static void other_collective(void)
{
	if (rank != ODD_RANK)
		return;
	ready();
	MPI_Barrier(MPI_COMM_WORLD);
	exit(1);
}

static void wrong_tag(void)
{
	MPI_Comm reversed = split(0);

	if (rank == 0)
		MPI_Send(cells, 8, MPI_DOUBLE, size - 1 - ODD_RANK, 41, reversed);
	if (rank == ODD_RANK)
		receive(size - 1, 42, reversed);
}

/* Messages that are too large to be buffered. */
static void all_send(void)
{
	ready();
	MPI_Send(cells, LARGE, MPI_DOUBLE, (rank + 1) % size, 5, MPI_COMM_WORLD);
	exit(1);
}

static void late_in_half(void)
{
	MPI_Comm half = split(rank % 2);

	late();
	if (rank % 2 == ODD_RANK % 2)
		ready();
	add_up(half);
}

static void other_communicator(void)
{
	MPI_Comm copy;

	MPI_Comm_dup(MPI_COMM_WORLD, &copy);
	if (rank != ODD_RANK)
		return;
	ready();
	add_up(copy);
}

static void halo(void)
{
	MPI_Request requests[2];

	late();
	MPI_Irecv(sums, 1, MPI_DOUBLE, (rank + size - 1) % size, 9, MPI_COMM_WORLD, &requests[0]);
	MPI_Isend(cells, 1, MPI_DOUBLE, (rank + 1) % size, 9, MPI_COMM_WORLD, &requests[1]);
	if (rank == ODD_RANK + 1)
		ready();
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Its calls return all the time, yet it waits. */
static void polling(void)
{
	MPI_Request request;
	int is_done = 0;

	late();
	MPI_Irecv(sums, 1, MPI_DOUBLE, ODD_RANK, 3, MPI_COMM_WORLD, &request);
	ready();
	while (!is_done) {
		MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
		usleep(1000);
	}
}

/* The root is computed, so that only the library's inner frames hold it. */
static void two_roots(void)
{
	ready();
	if (MPI_Bcast(cells, LARGE, MPI_DOUBLE, rank == ODD_RANK, MPI_COMM_WORLD))
		exit(1);
}

static void skipped_nonblocking(void)
{
	MPI_Request request;

	if (rank == ODD_RANK)
		return;
	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	ready();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void any_source(void)
{
	late();
	receive(rank ? 0 : MPI_ANY_SOURCE, 1, MPI_COMM_WORLD);
}

/* Each rank waits for its neighbour's message before it sends its own. */
static void wait_before_send(void)
{
	MPI_Request request;

	MPI_Irecv(sums, 1, MPI_DOUBLE, (rank + 1) % size, 4, MPI_COMM_WORLD, &request);
	ready();
	if (MPI_Wait(&request, MPI_STATUS_IGNORE)) /* wait */
		exit(1);
}

static void early_finalize(void)
{
	if (rank != ODD_RANK)
		return;
	ready();
	exit(MPI_Finalize());
}

static void suspended(void)
{
	if (rank != ODD_RANK)
		return;
	ready();
	raise(SIGSTOP);
}

static void forked_helper(void)
{
	if (rank == 0 && fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
	}
	late();
}

/* The text is in the rank's buffers, and in a message that nobody receives. */
static void secret(void)
{
	strcpy((char *)cells, getenv("PAYLOAD"));
	wrong_tag();
}

/* An error path closes the file, which is collective, and skips the broadcast of its size. */
static void close_on_error(void)
{
	MPI_Offset length = 0;
	MPI_File file;

	MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
		      &file);
	ready();
	if (rank == 0)
		exit(MPI_File_close(&file)); /* close */
	MPI_Bcast(&length, 1, MPI_OFFSET, 0, MPI_COMM_WORLD);
	exit(1);
}

static void gather(int is_wanted)
{
	ready();
	if (is_wanted)
		MPI_Gather(cells, 1, MPI_DOUBLE, sums, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	add_up(MPI_COMM_WORLD);
}

/* These two leave the same stacks: the root is in the gather, and all others are past it. */
static void skipped_gather(void)
{
	gather(rank != ODD_RANK);
}

static void lone_gather(void)
{
	gather(rank == 0);
}

/* The shell gets no dump, and its children inherit the rank. */
static void shell_command(void)
{
	if (rank == ODD_RANK)
		exit(system("sleep 3600 | { echo ready; exec cat; }"));
}

/* No fault. There is no loop counter, so every look finds the same stacks and registers. */
static void uneven(void)
{
	ready();
	for (;;) {
		if (rank == ODD_RANK)
			usleep(100000);
		add_up(MPI_COMM_WORLD);
	}
}

/* No fault. */
static void uneven_polling(void)
{
	MPI_Request request;

	ready();
	for (;;) {
		if (rank == ODD_RANK)
			usleep(200000);
		MPI_Ibarrier(MPI_COMM_WORLD, &request);
		for (int is_done = 0; !is_done;)
			MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
	}
}

static void nap_and_work(clock_t work)
{
	ready();
	while (rank == ODD_RANK) {
		for (clock_t end = clock() + work; clock() < end;)
			continue;
		usleep(20000);
	}
}

static void naps(void)
{
	nap_and_work(0);
}

/* No fault. */
static void throttled(void)
{
	nap_and_work(CLOCKS_PER_SEC / 50);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} faults[] = {
		{ "late", late },
		{ "other-collective", other_collective },
		{ "wrong-tag", wrong_tag },
		{ "all-send", all_send },
		{ "late-in-half", late_in_half },
		{ "other-communicator", other_communicator },
		{ "halo", halo },
		{ "polling", polling },
		{ "two-roots", two_roots },
		{ "skipped-nonblocking", skipped_nonblocking },
		{ "any-source", any_source },
		{ "wait-before-send", wait_before_send },
		{ "early-finalize", early_finalize },
		{ "suspended", suspended },
		{ "forked-helper", forked_helper },
		{ "secret", secret },
		{ "close-on-error", close_on_error },
		{ "skipped-gather", skipped_gather },
		{ "lone-gather", lone_gather },
		{ "shell-command", shell_command },
		{ "naps", naps },
		{ "throttled", throttled },
		{ "uneven", uneven },
		{ "uneven-polling", uneven_polling },
	};

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
		if (strcmp(argv[1], faults[i].name) == 0)
			faults[i].run();
	ready();
	add_up(MPI_COMM_WORLD);
	return MPI_Finalize();
}
