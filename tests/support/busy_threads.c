#include "tests/support/busy_threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "schema/base/alloc.h"
#include "tests/support/transfers.h"

enum { BURST = 200, REST_US = 200, FOREVER_S = 1000000 };

static atomic_long interruptions, signals_sent, signals_taken, threads_started, threads_run;
static atomic_bool finishing;
static pthread_t busy[2];
static bool is_busy;

static long call_epoll_wait(void)
{
	AUTO_CLOSE int fd = epoll_create1(0);

	return epoll_wait(fd, &(struct epoll_event){ 0 }, 1, -1);
}

static long call_sigtimedwait(void)
{
	sigset_t none;

	sigemptyset(&none);
	return sigtimedwait(&none, NULL, &(struct timespec){ .tv_sec = FOREVER_S });
}

static long call_recv(void)
{
	const struct timeval timeout = { .tv_sec = FOREVER_S };
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		abort();
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	return recv(ends[0], &byte, 1, 0);
}

static long call_nanosleep(void)
{
	return nanosleep(&(struct timespec){ .tv_sec = FOREVER_S }, NULL);
}

static void *block_in(void *call)
{
	while ((*(long (**)(void))call)() < 0 && errno == EINTR)
		interruptions++;
	abort();
}

void start_blocked_calls(void)
{
	static long (*calls[])(void) = { call_epoll_wait, call_sigtimedwait, call_recv,
					 call_nanosleep };
	pthread_t thread;

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		pthread_create(&thread, NULL, block_in, &calls[i]);
}

static void take_signal(int signal)
{
	(void)signal;
	signals_taken++;
}

static void *send_signals(void *unused)
{
	for (; !finishing; usleep(REST_US))
		for (int i = 0; i < BURST; i++)
			signals_sent += pthread_kill(pthread_self(), SIGRTMIN) == 0;
	return unused;
}

static void *count_thread(void *unused)
{
	threads_run++;
	return unused;
}

static void *start_threads(void *unused)
{
	for (; !finishing; usleep(REST_US)) {
		pthread_t threads[4];

		for (size_t i = 0; i < COUNT_OF(threads); i++, threads_started++)
			if (pthread_create(&threads[i], NULL, count_thread, NULL))
				abort();
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			pthread_join(threads[i], NULL);
	}
	return unused;
}

void start_busy_threads(void)
{
	signal(SIGRTMIN, take_signal);
	pthread_create(&busy[0], NULL, send_signals, NULL);
	pthread_create(&busy[1], NULL, start_threads, NULL);
	is_busy = true;
}

void print_disturbances(void)
{
	finishing = true;
	interruptions += end_transfers();
	for (size_t i = 0; is_busy && i < COUNT_OF(busy); i++)
		pthread_join(busy[i], NULL);
	if (is_busy && (!signals_sent || !threads_started))
		puts("no work was done");
	printf("lost %ld signals and %ld threads; %ld calls interrupted\n",
	       signals_sent - signals_taken, threads_started - threads_run, (long)interruptions);
	fflush(stdout);
}
