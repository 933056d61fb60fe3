#include "schema/host/waits.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/base/clock.h"
#include "schema/base/text.h"
#include "schema/host/descriptors.h"
#include "schema/host/system_call.h"

enum {
	WRAPPER_FRAMES = 8,    /* the frames in which the C library and CPython wrap a wait */
	POLLED_LIMIT = 16,     /* descriptors of one call */
	NAMED_LOCK_LIMIT = 64, /* each name takes a pass over a module's symbols */
	NO_TIMEOUT = -1,
	REENTRY_NS = 200000000,
};

struct wait_decoder {
	const struct host_backtraces *backtraces;
	struct memory *memory;
	bool is_live;
	uint64_t reentry_deadline_ns; /* for all threads together */
	struct descriptor_finder finder;
	struct map by_inner_tid, by_pthread;
	unsigned named_locks;
};

struct host_wait {
	const struct host_stack *stack;
	const struct host_thread *thread;
	uint64_t number; /* of its system call */
	const uint64_t *arguments;
	const char *kind;
	char *object;
	uint64_t address;
	int fd; /* or -1 */
	bool is_writing, is_timed, is_private, holder_has_exited;
	pid_t holder_tid;
	struct pids holders;
};

static bool is_under(const struct host_wait *wait, const char *pattern)
{
	return host_stack_find(wait->stack, pattern, WRAPPER_FRAMES);
}

static char *name_variable(struct wait_decoder *decoder, uint64_t address)
{
	return decoder->named_locks++ < NAMED_LOCK_LIMIT ?
		       host_variable_name(decoder->backtraces->modules, address) :
		       NULL;
}

/* A lock records its owner's id as the process sees it, which differs in a container. */
static void set_owner(struct wait_decoder *decoder, struct host_wait *wait, uint32_t inner_tid)
{
	const struct host_thread *owner = map_get_pointer(&decoder->by_inner_tid, inner_tid);
	struct proc_status status;

	if (owner)
		wait->holder_tid = owner->tid;
	if (owner || !inner_tid || !decoder->is_live)
		return;
	if (wait->is_private) {
		wait->holder_has_exited = wait->thread->inner_tid;
		return;
	}
	/* The lock is shared between processes. A container's id cannot be looked up in /proc. */
	if (wait->thread->inner_tid != wait->thread->tid)
		return;
	if (proc_read_status((pid_t)inner_tid, &status) && status.state != 'Z')
		vec_push(&wait->holders.list, status.pid);
	else
		wait->holder_has_exited = true;
}

/* In every CPython 3, the GIL's `last_holder` lies a few words before the condition variable that
 * waiters sleep on. It points at a PyThreadState, which holds its thread's pthread_t. */
static pid_t find_gil_holder(struct wait_decoder *decoder, uint64_t futex)
{
	uint64_t gil[9], state[32];

	if (!memory_read(decoder->memory, (futex & ~UINT64_C(7)) - sizeof(gil), gil, sizeof(gil)))
		return 0;
	for (size_t i = COUNT_OF(gil); i-- > 0;) {
		size_t size = decoder->memory->read(decoder->memory, gil[i], state, sizeof(state));

		for (size_t k = 0; k < size / sizeof(*state); k++) {
			const struct host_thread *holder =
				map_get_pointer(&decoder->by_pthread, state[k]);

			if (holder)
				return holder->tid;
		}
	}
	return 0;
}

/* `take_gil` has no symbol in a stripped Python, so its exported callers are matched too. */
static bool awaits_gil(const struct host_wait *wait)
{
	return is_under(wait, "take_gil*") || is_under(wait, "PyEval_RestoreThread") ||
	       is_under(wait, "PyEval_AcquireThread") || is_under(wait, "PyGILState_Ensure") ||
	       (is_under(wait, "*pthread_cond_timedwait") &&
		host_stack_find(wait->stack, "_PyEval_EvalFrameDefault", 5));
}

/* pthread_join, which may leave no frame, waits for the kernel to clear the tid in a pthread_t. */
static bool is_join(const struct wait_decoder *decoder, const struct host_wait *wait)
{
	enum { PTHREAD_SIZE_LIMIT = 4096 };
	const struct host_thread *joined =
		map_get_pointer(&decoder->by_inner_tid, (uint32_t)wait->arguments[2]);

	return joined &&
	       wait->address - host_thread_pointer(decoder->backtraces->threads->arch, joined) <
		       PTHREAD_SIZE_LIMIT;
}

/* The offsets are glibc's, and part of its ABI through the static initializers. */
static void decode_futex(struct wait_decoder *decoder, struct host_wait *wait)
{
	enum { MUTEX_OWNER = 2, RWLOCK_FUTEXES = 2, RWLOCK_WRITER = 6 };
	const uint32_t *words = wait->thread->futex_words;

	wait->address = wait->arguments[0];
	wait->is_private = wait->arguments[1] & FUTEX_PRIVATE_FLAG;
	if (awaits_gil(wait)) {
		wait->kind = "gil";
		wait->holder_tid = find_gil_holder(decoder, wait->address);
		if (wait->holder_tid == wait->thread->tid)
			wait->holder_tid = 0;
	} else if (is_under(wait, "*pthread_mutex_*lock*")) {
		wait->kind = "mutex";
		wait->object = name_variable(decoder, wait->address);
		set_owner(decoder, wait, words[MUTEX_OWNER] & FUTEX_TID_MASK);
	} else if (is_under(wait, "*pthread_rwlock_*lock*")) {
		size_t word = RWLOCK_FUTEXES + wait->address % 8 / sizeof(*words);

		wait->kind = "rwlock";
		wait->address -= word * sizeof(*words);
		wait->object = name_variable(decoder, wait->address);
		set_owner(decoder, wait, words[RWLOCK_WRITER - word]);
	} else if (is_under(wait, "*pthread_cond_*wait*")) {
		wait->kind = "condition";
	} else if (is_under(wait, "*sem_*wait*")) {
		wait->kind = "semaphore";
	} else if (is_under(wait, "*pthread_barrier_wait")) {
		wait->kind = "barrier";
	} else if (is_join(decoder, wait)) {
		wait->kind = "join";
		wait->is_private = true;
		set_owner(decoder, wait, (uint32_t)wait->arguments[2]);
	}
}

static void add_descriptor(struct wait_decoder *decoder, struct host_wait *wait, int fd)
{
	struct descriptor descriptor;

	wait->fd = fd;
	if (!decoder->is_live || !descriptor_describe(&decoder->finder, fd, wait->is_writing,
						      &descriptor, &wait->holders))
		return;
	free(wait->object);
	wait->kind = descriptor.kind;
	wait->object = descriptor.name;
}

static void decode_read(struct wait_decoder *decoder, struct host_wait *wait)
{
	add_descriptor(decoder, wait, (int)wait->arguments[0]);
}

static void decode_write(struct wait_decoder *decoder, struct host_wait *wait)
{
	wait->is_writing = true;
	decode_read(decoder, wait);
}

/* Several descriptors are one wait if they are of one kind, such as a child's two output pipes. */
static void add_polled(struct wait_decoder *decoder, struct host_wait *wait,
		       const struct pollfd *polled, size_t count)
{
	const char *kind = NULL;
	bool are_alike = true;

	for (size_t i = 0; i < count; i++) {
		wait->is_writing = !(polled[i].events & POLLIN);
		add_descriptor(decoder, wait, polled[i].fd);
		are_alike &= !kind || strcmp(kind, wait->kind) == 0;
		kind = wait->kind;
	}
	if (count > 1) {
		free(TAKE(wait->object));
		wait->fd = -1;
	}
	if (!count)
		wait->kind = "sleep";
	else if (!are_alike)
		wait->kind = "poll";
}

static void decode_poll(struct wait_decoder *decoder, struct host_wait *wait)
{
	struct pollfd polled[POLLED_LIMIT];
	uint64_t count = wait->arguments[1];

	if (count <= POLLED_LIMIT &&
	    memory_read(decoder->memory, wait->arguments[0], polled, count * sizeof(*polled)))
		add_polled(decoder, wait, polled, count);
}

static void decode_select(struct wait_decoder *decoder, struct host_wait *wait)
{
	struct pollfd polled[POLLED_LIMIT];
	size_t count = 0;
	int end = (int)wait->arguments[0];
	fd_set set;

	for (unsigned writes = 0; writes < 2; writes++) {
		uint64_t address = wait->arguments[1 + writes];

		if (address &&
		    (end < 0 || end > FD_SETSIZE ||
		     !memory_read(decoder->memory, address, &set, (size_t)(end + 7) / 8)))
			return;
		for (int fd = 0; address && fd < end; fd++) {
			if (count == POLLED_LIMIT)
				return;
			if (FD_ISSET(fd, &set))
				polled[count++] =
					(struct pollfd){ fd, writes ? POLLOUT : POLLIN, 0 };
		}
	}
	add_polled(decoder, wait, polled, count);
}

/* A resumed thread must be scheduled before it is back in its call, which takes a while on a busy
 * host. */
static bool is_still_in_call(const struct wait_decoder *decoder, const struct host_wait *wait)
{
	struct proc_call now;

	while (!proc_read_call(wait->thread->tid, &now)) {
		if (monotonic_ns() > decoder->reentry_deadline_ns)
			return false;
		usleep(1000);
	}
	return (uint64_t)now.number == wait->number && now.arguments[0] == wait->arguments[0] &&
	       now.arguments[1] == wait->arguments[1];
}

/* The process has run on since the pause. Once its call has returned, the path's buffer may hold
 * anything, so the text is kept only if the call is still under way. */
static void read_path(struct wait_decoder *decoder, struct host_wait *wait, uint64_t address)
{
	char path[PATH_MAX];
	size_t size = decoder->memory->read(decoder->memory, address, path, sizeof(path));

	if (memchr(path, '\0', size) && *path &&
	    (!decoder->is_live || is_still_in_call(decoder, wait)))
		wait->object = xstrdup(path);
}

static void decode_path(struct wait_decoder *decoder, struct host_wait *wait)
{
	read_path(decoder, wait, wait->arguments[0]);
}

static void decode_path_at(struct wait_decoder *decoder, struct host_wait *wait)
{
	read_path(decoder, wait, wait->arguments[1]);
}

static void decode_file_lock(struct wait_decoder *decoder, struct host_wait *wait)
{
	decode_read(decoder, wait);
	wait->kind = "file_lock";

	pid_t holder = decoder->is_live ? descriptor_lock_holder(&decoder->finder, wait->fd) : 0;

	if (holder)
		vec_push(&wait->holders.list, holder);
}

static void decode_fcntl(struct wait_decoder *decoder, struct host_wait *wait)
{
	int command = (int)wait->arguments[1];

	if (command == F_SETLKW || command == F_OFD_SETLKW)
		decode_file_lock(decoder, wait);
	else
		decode_read(decoder, wait);
}

/* An INNER_PID of 0 or less means any child. */
static void add_children(struct wait_decoder *decoder, struct host_wait *wait, pid_t inner_pid)
{
	struct proc_status status;

	if (!decoder->is_live)
		return;
	vec_each(child, &descriptor_finder_children(&decoder->finder)->list)
		if (inner_pid <= 0 ||
		    (proc_read_status(*child, &status) && status.inner_pid == inner_pid))
			vec_push(&wait->holders.list, *child);
}

static void decode_wait4(struct wait_decoder *decoder, struct host_wait *wait)
{
	add_children(decoder, wait, (pid_t)wait->arguments[0]);
}

static void decode_waitid(struct wait_decoder *decoder, struct host_wait *wait)
{
	add_children(decoder, wait, wait->arguments[0] == P_PID ? (pid_t)wait->arguments[1] : 0);
}

/* The numbers are x86-64's, and not SYS_ macros, since any machine may read the core. */
static const struct blocking_call {
	uint64_t number;
	const char *name, *kind;
	void (*decode)(struct wait_decoder *decoder, struct host_wait *wait);
	int8_t timeout; /* which argument gives it, as a pointer or in milliseconds */
	bool is_in_ms;
} blocking_calls[] = {
	{ 202, "futex", "futex", decode_futex, 3, false },
	{ 7, "poll", "poll", decode_poll, 2, true },
	{ 230, "clock_nanosleep", "sleep", NULL, 2, false },
	{ 35, "nanosleep", "sleep", NULL, 0, false },
	{ 271, "ppoll", "poll", decode_poll, 2, false },
	{ 23, "select", "poll", decode_select, 4, false },
	{ 270, "pselect6", "poll", decode_select, 4, false },
	{ 232, "epoll_wait", "poll", NULL, 3, true },
	{ 281, "epoll_pwait", "poll", NULL, 3, true },
	{ 441, "epoll_pwait2", "poll", NULL, 3, false },
	{ 34, "pause", "signal", NULL, NO_TIMEOUT, false },
	{ 128, "rt_sigtimedwait", "signal", NULL, 2, false },
	{ 130, "rt_sigsuspend", "signal", NULL, NO_TIMEOUT, false },
	{ 0, "read", "file", decode_read, NO_TIMEOUT, false },
	{ 17, "pread64", "file", decode_read, NO_TIMEOUT, false },
	{ 19, "readv", "file", decode_read, NO_TIMEOUT, false },
	{ 217, "getdents64", "file", decode_read, NO_TIMEOUT, false },
	{ 16, "ioctl", "file", decode_read, NO_TIMEOUT, false },
	{ 1, "write", "file", decode_write, NO_TIMEOUT, false },
	{ 18, "pwrite64", "file", decode_write, NO_TIMEOUT, false },
	{ 20, "writev", "file", decode_write, NO_TIMEOUT, false },
	{ 74, "fsync", "file", decode_write, NO_TIMEOUT, false },
	{ 75, "fdatasync", "file", decode_write, NO_TIMEOUT, false },
	{ 42, "connect", "socket", decode_read, NO_TIMEOUT, false },
	{ 43, "accept", "socket", decode_read, NO_TIMEOUT, false },
	{ 288, "accept4", "socket", decode_read, NO_TIMEOUT, false },
	{ 45, "recvfrom", "socket", decode_read, NO_TIMEOUT, false },
	{ 47, "recvmsg", "socket", decode_read, NO_TIMEOUT, false },
	{ 44, "sendto", "socket", decode_write, NO_TIMEOUT, false },
	{ 46, "sendmsg", "socket", decode_write, NO_TIMEOUT, false },
	{ 2, "open", "file", decode_path, NO_TIMEOUT, false },
	{ 4, "stat", "file", decode_path, NO_TIMEOUT, false },
	{ 257, "openat", "file", decode_path_at, NO_TIMEOUT, false },
	{ 262, "newfstatat", "file", decode_path_at, NO_TIMEOUT, false },
	{ 332, "statx", "file", decode_path_at, NO_TIMEOUT, false },
	{ 73, "flock", "file_lock", decode_file_lock, NO_TIMEOUT, false },
	{ 72, "fcntl", "file", decode_fcntl, NO_TIMEOUT, false },
	{ 61, "wait4", "child", decode_wait4, NO_TIMEOUT, false },
	{ 247, "waitid", "child", decode_waitid, NO_TIMEOUT, false },
	{ 65, "semop", "semaphore", NULL, NO_TIMEOUT, false },
	{ 220, "semtimedop", "semaphore", NULL, 3, false },
};

/* After any stop, the kernel resumes a timed futex, poll or sleep as `restart_syscall`. The
 * arguments are still in their registers, and the caller tells which it was. */
static const struct blocking_call *find_call(uint64_t number, const struct host_wait *wait)
{
	enum { RESTART = 219, FUTEX = 202, POLL = 7, SLEEP = 230 };

	if (number == RESTART)
		number = host_stack_find(wait->stack, "*poll", 4)	? POLL :
			 host_stack_find(wait->stack, "*nanosleep*", 4) ? SLEEP :
									  FUTEX;
	return array_find(call, blocking_calls, call->number == number);
}

static void add_facts(const struct host_wait *wait, const char *call, struct facts *facts)
{
	FACT(facts, "thread_waits", FACT_INT("tid", wait->thread->tid),
	     FACT_TEXT("kind", wait->kind), FACT_TEXT("system_call", call),
	     FACT_INT("is_timed", wait->is_timed), FACT_INT("is_writing", wait->is_writing),
	     FACT_INT("is_private", wait->is_private), FACT_TEXT("object", wait->object),
	     FACT_INT_IF(wait->address, "address", wait->address),
	     FACT_INT_IF(wait->fd >= 0, "descriptor", wait->fd),
	     FACT_INT_IF(wait->holder_tid, "holder_tid", wait->holder_tid),
	     FACT_INT("holder_has_exited", wait->holder_has_exited));
	vec_each(pid, &wait->holders.list) {
		AUTO_FREE char *program = proc_program(*pid);

		FACT(facts, "wait_holders", FACT_INT("tid", wait->thread->tid),
		     FACT_INT("holder_pid", *pid), FACT_TEXT("program", program));
	}
}

static void decode_thread(struct wait_decoder *decoder, const struct host_thread *thread,
			  struct facts *facts)
{
	struct system_call call = { 0 };
	struct host_wait wait = { .stack = host_backtrace_of(decoder->backtraces, thread),
				  .thread = thread,
				  .arguments = call.arguments,
				  .fd = -1 };
	const struct blocking_call *known =
		host_thread_system_call(decoder->backtraces->threads->arch, thread, &call) ?
			find_call(call.number, &wait) :
			NULL;

	if (decoder->backtraces->threads->was_suspended) {
		wait.kind = "suspended";
		add_facts(&wait, NULL, facts);
		return;
	}
	/* Between two of its timed waits for the GIL, a thread is briefly outside the kernel. */
	if (!known && is_under(&wait, "take_gil*")) {
		wait.kind = "gil";
		wait.is_timed = true;
		add_facts(&wait, NULL, facts);
	}
	if (!known)
		return;
	wait.number = known->number;
	wait.kind = known->kind;
	if (known->timeout != NO_TIMEOUT)
		wait.is_timed = known->is_in_ms ? (int)call.arguments[known->timeout] >= 0 :
						  call.arguments[known->timeout] != 0;
	if (known->decode)
		known->decode(decoder, &wait);
	add_facts(&wait, known->name, facts);
	free(wait.object);
	pids_deinit(&wait.holders);
}

void host_waits_add_facts(const struct host_backtraces *backtraces, struct memory *memory,
			  bool is_live, struct facts *facts)
{
	const struct host_threads *threads = backtraces->threads;
	struct wait_decoder decoder = { .backtraces = backtraces,
					.memory = memory,
					.is_live = is_live,
					.reentry_deadline_ns = monotonic_ns() + REENTRY_NS,
					.finder.pid = threads->pid };

	vec_each(thread, &threads->list) {
		uint64_t pthread = host_thread_pointer(threads->arch, thread);

		map_put_pointer(&decoder.by_inner_tid, (uint32_t)(thread->inner_tid ?: thread->tid),
				thread);
		if (pthread)
			map_put_pointer(&decoder.by_pthread, pthread, thread);
	}
	vec_each(thread, &threads->list)
		decode_thread(&decoder, thread, facts);
	descriptor_finder_deinit(&decoder.finder);
	map_deinit(&decoder.by_inner_tid);
	map_deinit(&decoder.by_pthread);
}
