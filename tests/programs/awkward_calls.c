/* Makes the call that its argument names, which tracing could disturb. Tests compile it themselves,
 * with and without frame pointers. */
#include <alloca.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum { NAP_US = 20000 };

static char bytes[1 << 20];
static volatile size_t depth, extra = 3000;

static void say_ready(void)
{
	printf("ready %d\n", getpid());
	fflush(stdout);
}

/* Each child's end is a SIGCHLD, which the program ignores. */
static void start_ending_children(void)
{
	for (int i = 1; i <= 20; i++) {
		if (fork() == 0) {
			usleep((useconds_t)i * NAP_US);
			_exit(0);
		}
	}
}

static long time_out(void)
{
	say_ready();
	return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 1500);
}

/* The other end works only once the children have ended. */
static long transfer_beside_children(int is_writing)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		abort();
	if (fork() == 0) {
		close(ends[0]);
		send(ends[1], bytes, 1, 0);
		usleep(25 * NAP_US);
		if (is_writing)
			recv(ends[1], bytes, sizeof(bytes), MSG_WAITALL);
		else
			send(ends[1], bytes, sizeof(bytes) - 1, 0);
		_exit(0);
	}
	start_ending_children();
	return is_writing ? write(ends[0], bytes, sizeof(bytes)) :
			    recv(ends[0], bytes, sizeof(bytes), MSG_WAITALL);
}

static int input_has_ended(void)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0);
}

/* These never block, but a stop ends them early. Returns how many were short when the input ends.
 */
static long copy_until_input_ends(void)
{
	int from = memfd_create("from", 0), to = memfd_create("to", 0);
	int device = open("/dev/urandom", O_RDONLY);
	struct iovec whole = { bytes, sizeof(bytes) };
	long short_count = write(from, bytes, sizeof(bytes)) != sizeof(bytes);

	say_ready();
	while (!input_has_ended()) {
		short_count += pread(device, bytes, sizeof(bytes), 0) != sizeof(bytes);
		short_count += readv(device, &whole, 1) != sizeof(bytes);
		short_count += getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes);
		for (int i = 0; i < 8; i++)
			short_count += copy_file_range(from, &(off_t){ 0 }, to, &(off_t){ 0 },
						       sizeof(bytes), 0) != sizeof(bytes);
	}
	return short_count;
}

/* These are short by themselves. To go on with the first would raise SIGXFSZ, and with the second
 * would block for good. Returns how many had another count. */
static long fall_short_until_input_ends(int is_limited)
{
	enum { HALF = sizeof(bytes) / 2 };
	int file = memfd_create("file", 0), null = open("/dev/null", O_WRONLY), ends[2];
	long odd_count = write(file, bytes, sizeof(bytes)) != sizeof(bytes);

	if (pipe(ends) || fcntl(ends[0], F_SETPIPE_SZ, HALF) != HALF ||
	    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ HALF, HALF }))
		abort();
	say_ready();
	while (!input_has_ended()) {
		lseek(file, 0, SEEK_SET);
		if (is_limited)
			odd_count += write(file, bytes, sizeof(bytes)) != HALF;
		else
			odd_count += sendfile(ends[1], file, NULL, sizeof(bytes)) !=
				     splice(ends[0], NULL, null, NULL, HALF, 0);
	}
	return odd_count;
}

FRAME static void leave_stale_frames(unsigned count)
{
	if (count)
		leave_stale_frames(count - 1);
	depth++;
}

FRAME static long with_alloca(int fd)
{
	char *volatile space = alloca(extra);

	return write(fd, bytes, sizeof(bytes)) + (space == bytes);
}

FRAME static long with_locals(int fd)
{
	char unused[2000], *volatile space = unused;

	return with_alloca(fd) + (space == bytes);
}

static long (*volatile indirect)(int fd) = with_locals;

FRAME static void *block_in_write(void *unused)
{
	int ends[2];

	leave_stale_frames(400);
	if (pipe(ends) == 0)
		depth += (size_t)indirect(ends[1]);
	return unused;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *exec_soon(void *arguments)
{
	usleep((useconds_t)(random() % 3000));
	execv("/proc/self/exe", arguments);
	return NULL;
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (strcmp(way, "timeout") == 0)
		printf("%ld\n", time_out());
	if (strcmp(way, "write") == 0 || strcmp(way, "recv") == 0)
		printf("%ld\n", transfer_beside_children(*way == 'w'));
	if (strcmp(way, "copy") == 0)
		printf("%ld\n", copy_until_input_ends());
	if (strcmp(way, "limit") == 0 || strcmp(way, "pipe") == 0)
		printf("%ld\n", fall_short_until_input_ends(*way == 'l'));
	if (strcmp(way, "frames") == 0) {
		pthread_create(&thread, NULL, block_in_write, NULL);
		say_ready();
		block_in_write(NULL);
	}
	if (strcmp(way, "exec") == 0) {
		srandom((unsigned)(size_t)&thread >> 4);
		for (int i = 0; i < 8; i++)
			pthread_create(&thread, NULL, idle, NULL);
		pthread_create(&thread, NULL, exec_soon, argv);
		pause();
	}
	return 0;
}
