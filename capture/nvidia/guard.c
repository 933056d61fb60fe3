#include "capture/nvidia/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/nvidia/inject.h"
#include "capture/nvidia/read_gpus.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

enum { WORKER_MS = 60000, GUARD_MS = 3 * WORKER_MS, MESSAGE_SIZE = 256 };

/* In memory that all three processes share. */
struct guard_report {
	bool may_be_attached;
	uint32_t wave_count;
	int64_t pe;
	uint64_t core_size, pause_ns;
	char error[MESSAGE_SIZE], advice[MESSAGE_SIZE];
};

struct guard {
	pid_t target;
	const struct host_maps *maps;
	struct guard_report *report;
	int core_file;
};

static void report_error(const struct guard *guard, struct error *error)
{
	if (error && !*guard->report->error)
		snprintf(guard->report->error, MESSAGE_SIZE, "%s", error->message);
	error_destroy(error);
}

static struct error *read_and_resume(const struct guard *guard, struct cuda_attachment *attachment)
{
	struct gpu_reading *reading = gpu_reading_create(attachment);
	uint64_t start = monotonic_ns();
	struct error *error = cuda_suspend(attachment) ?: gpu_reading_take(reading);
	struct error *unresumed = cuda_resume(attachment);
	struct guard_report *report = guard->report;

	report->pause_ns = monotonic_ns() - start;
	if (!error) {
		struct gpu_reading_result result = gpu_reading_finish(reading);

		if (write(guard->core_file, result.core, result.size) == (ssize_t)result.size)
			report->core_size = result.size;
		else
			error = error_errno("cannot keep its state");
		report->wave_count = result.wave_count;
		report->pe = result.pe;
		snprintf(report->advice, MESSAGE_SIZE, "%s", result.advice ?: "");
	}
	report_error(guard, unresumed);
	return error;
}

static void work(const struct guard *guard, int socket, bool only_resumes)
{
	struct cuda_attachment attachment = { guard->target, guard->maps, .guard = socket };
	struct error *error = cuda_attach(&attachment);

	if (!error && only_resumes)
		error = cuda_suspend(&attachment) ?: cuda_resume(&attachment);
	else if (!error)
		error = read_and_resume(guard, &attachment);

	bool is_resumed = !attachment.is_stuck && !(error && only_resumes);

	report_error(guard, error);
	report_error(guard, cuda_detach(&attachment));
	guard->report->may_be_attached = !is_resumed;
}

/* Until the worker ends. */
static void serve(const struct guard *guard, int socket)
{
	uint64_t function;

	while (read(socket, &function, sizeof(function)) == sizeof(function)) {
		struct error *error = inject_call(guard->target, guard->maps, function);
		bool is_done = !error;

		guard->report->may_be_attached |= is_done;
		report_error(guard, error);
		send(socket, &is_done, sizeof(is_done), MSG_NOSIGNAL);
	}
}

struct watched_worker {
	pid_t pid;
	int socket;
};

/* A thread of its own does this, since an injected call may be waiting for the worker to answer or
 * to be gone. Returns an error if the worker failed. */
static void *await_worker(void *context)
{
	const struct watched_worker *worker = context;
	uint64_t end_ns = monotonic_ns() + WORKER_MS * (NS_PER_SECOND / 1000);
	int status = 0;

	while (!waitpid(worker->pid, &status, WNOHANG)) {
		if (monotonic_ns() > end_ns)
			kill(worker->pid, SIGKILL);
		usleep(1000);
	}
	shutdown(worker->socket, SHUT_RDWR); /* a child of the library may hold the other end */
	if (status && monotonic_ns() > end_ns)
		return error_new("NVIDIA's debugger library hung");
	return status ? error_new("NVIDIA's debugger library ended its process: %s",
				  WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited") :
			NULL;
}

static void run_worker(const struct guard *guard, bool only_resumes)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)) {
		report_error(guard, error_errno("cannot make a socket"));
		return;
	}

	pid_t worker = fork();

	if (!worker) {
		close(sockets[0]);
		work(guard, sockets[1], only_resumes);
		_exit(0);
	}
	close(sockets[1]);
	proc_set_oom_score(0); /* the OOM killer may take the worker first, but not its guard */

	struct watched_worker watched = { worker, sockets[0] };
	pthread_t thread;
	void *error = NULL;

	if (worker < 0 || (errno = pthread_create(&thread, NULL, await_worker, &watched))) {
		error = error_errno("cannot start a worker");
	} else {
		serve(guard, sockets[0]);
		pthread_join(thread, &error);
	}
	report_error(guard, error);
	close(sockets[0]);
}

/* Whoever reads a pipe of the caller's must see it close when the caller closes it. */
static void close_inherited(const struct guard *guard, int to_caller)
{
	CLEANUP(pids_deinit) struct pids descriptors = proc_numbers_in("/proc/self/fd");
	int null = open("/dev/null", O_RDWR);

	vec_each(fd, &descriptors.list)
		if (*fd != null && *fd != guard->core_file && *fd != to_caller)
			(void)(*fd <= STDERR_FILENO ? dup2(null, *fd) : close(*fd));
}

static void run_guard(const struct guard *guard)
{
	static const int requests_to_end[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGTSTP };
	AUTO_FREE char *folder = xasprintf("/proc/%d", (int)guard->target);
	AUTO_CLOSE int turn = open(folder, O_RDONLY | O_CLOEXEC);
	sigset_t none;

	setsid();
	prctl(PR_SET_NAME, "gpu-guard"); /* out of reach of `pkill -9 shmemcap` */
	for (size_t i = 0; i < COUNT_OF(requests_to_end); i++)
		signal(requests_to_end[i], SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGCHLD, SIG_DFL);
	/* A process has room for one debugger, so captures take turns. */
	flock(turn, LOCK_EX);

	/* With no function, this finds another debugger before we overwrite its variables. */
	struct error *obstacle = inject_call(guard->target, guard->maps, 0);

	if (obstacle)
		report_error(guard, obstacle);
	else
		run_worker(guard, false);
	if (guard->report->may_be_attached)
		run_worker(guard, true);
}

static struct error *await_guard(const struct guard *guard)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot make a socket");

	AUTO_CLOSE int ours = ends[0];
	struct pollfd ended = { ours, POLLIN, 0 };
	pid_t pid = fork();
	int ready;

	if (!pid) {
		close_inherited(guard, ends[1]);
		run_guard(guard);
		_exit(0);
	}
	close(ends[1]);
	if (pid < 0)
		return error_errno("cannot start a process");
	do
		ready = poll(&ended, 1, GUARD_MS);
	while (ready < 0 && errno == EINTR);
	if (ready <= 0)
		return error_new(
			"its main thread is still in the driver; process %d lets it go when "
			"that returns, and must not be killed",
			(int)pid);
	waitpid(pid, NULL, 0);
	if (guard->report->may_be_attached && proc_live_thread(guard->target))
		return error_new(
			"%s. A second attach failed too, so ITS GPUS MAY STILL BE SUSPENDED: "
			"attach and detach with cuda-gdb",
			guard->report->error);
	return *guard->report->error ? error_new("%s", guard->report->error) : NULL;
}

static bool shares_namespace(pid_t pid, const char *name)
{
	AUTO_FREE char *theirs = proc_link(pid, name);
	AUTO_FREE char *ours = proc_link(getpid(), name);

	return !theirs || !ours || strcmp(theirs, ours) == 0;
}

struct error *cuda_capture(pid_t pid, const struct host_maps *maps, struct cuda_capture *capture)
{
	struct proc_status status;

	/* The driver finds its debugger by a process id, and by files in /tmp. */
	if (!shares_namespace(pid, "ns/pid") || !shares_namespace(pid, "ns/mnt"))
		return error_new("it is in a container; run shmemcap in there");
	if (proc_read_status(pid, &status) && status.tracer_tid == syscall(SYS_gettid))
		return error_new("it is being held, and NVIDIA's driver needs it to run");

	AUTO_CLOSE int core_file = memfd_create("core", MFD_CLOEXEC);
	struct guard_report *report = core_file < 0 ?
					      MAP_FAILED :
					      mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE,
						   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (report == MAP_FAILED)
		return error_errno("cannot make shared memory");

	struct error *error = await_guard(&(struct guard){ pid, maps, report, core_file });
	AUTO_FREE void *core = xmalloc(report->core_size + 1);

	if (report->core_size &&
	    pread(core_file, core, report->core_size, 0) == (ssize_t)report->core_size)
		*capture = (struct cuda_capture){
			TAKE(core),	    report->core_size,
			report->wave_count, report->pe,
			report->pause_ns,   *report->advice ? xstrdup(report->advice) : NULL
		};
	munmap(report, sizeof(*report));
	return error;
}
