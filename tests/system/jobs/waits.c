/* A process that waits in one of several ways. usage: waits WAY [FILE]. It prints "ready" first. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both_hold;
static const char *file;
static char bytes[1 << 20];

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

static pid_t start_child(void)
{
	pid_t child = fork();

	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

static void *update_table(void *unused)
{
	pthread_rwlock_wrlock(&table_lock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&index_lock);
	return unused;
}

static void *update_index(void *unused)
{
	pthread_mutex_lock(&index_lock);
	pthread_barrier_wait(&both_hold);
	ready();
	pthread_rwlock_rdlock(&table_lock);
	return unused;
}

static void lock_order(void)
{
	pthread_t threads[2];

	pthread_barrier_init(&both_hold, NULL, 2);
	pthread_create(&threads[0], NULL, update_table, NULL);
	pthread_create(&threads[1], NULL, update_index, NULL);
	pthread_join(threads[0], NULL);
}

static void *leave_locked(void *unused)
{
	pthread_mutex_lock(&index_lock);
	return unused;
}

static void abandoned(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, leave_locked, NULL);
	pthread_join(thread, NULL);
	ready();
	pthread_mutex_lock(&index_lock);
}

static void relock(void)
{
	pthread_mutex_lock(&index_lock);
	ready();
	pthread_mutex_lock(&index_lock);
}

/* The parent waits for the child's end before it reads the child's output. */
static void full_pipe(void)
{
	int ends[2];
	pid_t child = pipe(ends) ? -1 : start_child();

	close(ends[child ? 1 : 0]);
	if (child) {
		waitpid(child, NULL, 0);
		return;
	}
	ready();
	while (write(ends[1], bytes, sizeof(bytes)) > 0)
		continue;
}

/* The parent holds the lock, and waits for a child that wants it. */
static void file_lock(void)
{
	flock(open(file, O_RDWR), LOCK_EX);
	if (start_child()) {
		wait(NULL);
		return;
	}
	ready();
	flock(open(file, O_RDWR), LOCK_EX);
}

/* As a DataLoader does, it polls a worker's pipe with a timeout. */
static void take_batches(bool is_fed)
{
	int ends[2];
	pid_t child = pipe(ends) ? -1 : start_child();

	while (!child && usleep(20000) == 0 && write(ends[1], bytes, is_fed) >= 0)
		continue;
	ready();
	for (;;)
		if (poll(&(struct pollfd){ ends[0], POLLIN }, 1, 50) && read(ends[0], bytes, 1) < 1)
			return;
}

static void fed_pipe(void)
{
	take_batches(true);
}

static void dry_pipe(void)
{
	take_batches(false);
}

static void connection(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), fd;

	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size))
		return;
	if (start_child()) {
		fd = accept(listener, NULL, NULL);
		ready();
	} else if (connect(fd = socket(AF_INET, SOCK_STREAM, 0), (void *)&address, size)) {
		return;
	}
	recv(fd, bytes, 1, 0);
}

static void open_fifo(void)
{
	ready();
	open(file, O_RDONLY);
}

/* It is in the same call at every look, and has no counter. */
static void naps(void)
{
	ready();
	for (;;)
		usleep(20000);
}

static void counted_naps(void)
{
	ready();
	for (long i = 0; i < 1L << 40; i++)
		usleep(20000);
}

static void spin(void)
{
	static pthread_spinlock_t lock;

	pthread_spin_init(&lock, 0);
	pthread_spin_lock(&lock);
	ready();
	pthread_spin_lock(&lock);
}

static void spin_on_flag(void)
{
	static volatile int flag;

	ready();
	while (!flag)
		continue;
}

static void wait_for_file(void)
{
	ready();
	for (long tries = 0; tries < 1L << 40 && access("done", F_OK); tries++)
		usleep(20000);
}

static void count(void)
{
	ready();
	for (volatile unsigned long i = 1; i; i++)
		continue;
}

static void *count_in_thread(void *unused)
{
	count();
	return unused;
}

static void delegate(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, count_in_thread, NULL);
	pthread_join(thread, NULL);
}

static void lost_wakeup(void)
{
	static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;

	pthread_cond_signal(&filled);
	pthread_mutex_lock(&index_lock);
	ready();
	pthread_cond_wait(&filled, &index_lock);
}

static void *nap_in_thread(void *unused)
{
	naps();
	return unused;
}

/* The other thread could still signal. */
static void late_wakeup(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, nap_in_thread, NULL);
	lost_wakeup();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "lock-order", lock_order },
		{ "abandoned", abandoned },
		{ "relock", relock },
		{ "full-pipe", full_pipe },
		{ "file-lock", file_lock },
		{ "fed-pipe", fed_pipe },
		{ "dry-pipe", dry_pipe },
		{ "connection", connection },
		{ "open-fifo", open_fifo },
		{ "naps", naps },
		{ "counted-naps", counted_naps },
		{ "spin", spin },
		{ "spin-on-flag", spin_on_flag },
		{ "poll", wait_for_file },
		{ "count", count },
		{ "delegate", delegate },
		{ "lost-wakeup", lost_wakeup },
		{ "late-wakeup", late_wakeup },
	};

	file = argv[argc - 1];
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	return 1;
}
