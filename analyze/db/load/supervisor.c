#include "analyze/db/load/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/base/progress.h"

enum {
	MIB = 1 << 20,
	BASE_MEMORY = 1024 * MIB,
	MEMORY_PER_INPUT_BYTE = 512,
	MEMORY_PER_MAPPED_BYTE = 8, /* for the compressed debug files of this machine */
	BASE_SECONDS = 20,
	NS_PER_INPUT_BYTE = 10000,
	POLL_NS = 10000000,
	LATE_POLL_NS = 100000000,
	KILLED_INPUT_LIMIT = 8, /* since each trial runs to a limit */
};

/* What a child tells its parent, through shared memory. */
static struct outcome {
	atomic_bool has_ended;
	char message[1024];
} * outcome;

/* Of the child. */
static bool is_trial;
static VEC(struct error *) warnings;

struct memory_use {
	uint64_t own, mapped;
};

/* Resident memory, since RLIMIT_AS and RLIMIT_DATA count what threads and ASan only reserve. */
static struct memory_use memory_of(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/statm", pid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	uint64_t page = (uint64_t)getpagesize();
	char line[128], *rest;

	if (!file || !fgets(line, sizeof(line), file))
		return (struct memory_use){ 0 };
	rest = strchrnul(line, ' ');

	uint64_t resident = strtoull(rest, &rest, 10), mapped = strtoull(rest, NULL, 10);

	return (struct memory_use){ (resident - mapped) * page, mapped * page };
}

/* An error with the code E2BIG, if CHILD is past a limit. SIZE is that of its inputs. */
static struct error *check_limits(pid_t child, uint64_t size, const struct job_options *options)
{
	struct memory_use use = memory_of(child);
	uint64_t memory = options->memory_limit_mib ? (uint64_t)options->memory_limit_mib * MIB :
						      BASE_MEMORY + MEMORY_PER_INPUT_BYTE * size +
							      MEMORY_PER_MAPPED_BYTE * use.mapped;
	uint64_t time = options->cpu_limit_ns ?:
				BASE_SECONDS * (uint64_t)NS_PER_SECOND + NS_PER_INPUT_BYTE * size;
	clockid_t clock;

	/* Do not count the memory that the child inherited. */
	if (use.own > memory && use.own - memory > memory_of(getpid()).own)
		return error_coded(E2BIG, "past the limit of memory for inputs of this size "
					  "(--memory-limit raises it)");
	/* Output has no time limit. The memory limit stays, since demangling can exhaust it. */
	if (!outcome->has_ended && !clock_getcpuclockid(child, &clock) && clock_ns(clock) > time)
		return error_coded(E2BIG, "past the limit of processor time for inputs of this "
					  "size (--cpu-limit raises it)");
	return NULL;
}

__attribute__((noreturn)) static void exit_as(int status)
{
	if (WIFSIGNALED(status)) {
		sigset_t none;

		prctl(PR_SET_DUMPABLE, 0); /* the child's core is the one that matters */
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		raise(WTERMSIG(status));
	}
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

static struct error *kill_for(struct error *excess, pid_t child)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	progress_end(&(struct progress){ .drawn = isatty(STDERR_FILENO) });
	if (!outcome->has_ended)
		return excess;
	error_print(excess);
	_exit(EXIT_FAILURE);
}

/* Waits for CHILD, and passes SIGNALS on to it. Returns its failure, or NULL after a good trial. */
static struct error *watch(pid_t child, const sigset_t *signals, uint64_t size,
			   const struct job_options *options)
{
	int status;

	while (waitpid(child, &status, WNOHANG) != child) {
		bool is_free = outcome->has_ended && options->is_for_queries;
		struct error *excess = is_free ? NULL : check_limits(child, size, options);

		if (excess)
			return kill_for(excess, child);

		struct timespec pause = { 0, outcome->has_ended ? LATE_POLL_NS : POLL_NS };
		siginfo_t info;
		int number = sigtimedwait(signals, &info, is_free ? NULL : &pause);

		/* The kernel sends a terminal's signals to the child too. */
		if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL &&
		    info.si_pid != child)
			kill(child, number);
	}
	if (outcome->has_ended || (WIFSIGNALED(status) && sigismember(signals, WTERMSIG(status))))
		exit_as(status);
	if (WIFSIGNALED(status))
		return error_new("shmemanalyze crashed while reading this (%s)",
				 strsignal(WTERMSIG(status)));
	if (!WEXITSTATUS(status))
		return NULL;
	return error_new("%s", *outcome->message ? outcome->message : "it could not be read");
}

/* True in the child. The parent gets the child's failure, if any. */
static bool fork_attempt(uint64_t size, const struct job_options *options, struct error **failure)
{
	static const int passed_on[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t signals, before;
	pid_t parent = getpid();

	sigemptyset(&signals);
	for (size_t i = 0; i < COUNT_OF(passed_on); i++)
		sigaddset(&signals, passed_on[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	memset(outcome, 0, sizeof(*outcome));
	fflush(NULL);

	pid_t child = fork();

	if (child)
		*failure = child < 0 ? error_errno("starting a process") :
				       watch(child, &signals, size, options);
	else if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return !child;
}

/* Moves the inputs that fail alone to the failures. True in the child of a trial. */
static bool try_each_alone(struct inputs *inputs, struct job_options *options)
{
	struct progress progress;
	size_t killed = 0;

	progress_begin(&progress, "looking for the file at fault", inputs_count(inputs));
	for (size_t i = 0; i < inputs_count(inputs) && killed < KILLED_INPUT_LIMIT;) {
		struct error *failure = NULL;

		if (fork_attempt(inputs_at(inputs, i)->stored_size, options, &failure)) {
			inputs_keep_only(inputs, i);
			job_options_drop_site_sql(options);
			options->reruns_checks = true;
			return is_trial = true;
		}
		killed += failure && failure->code == E2BIG;
		if (failure)
			inputs_refuse(inputs, i, failure);
		else
			i++;
		progress_add(&progress, 1);
	}
	progress_end(&progress);
	return false;
}

struct error *supervisor_begin(struct inputs *inputs, struct job_options *options)
{
	size_t count = inputs_count(inputs);
	CLEANUP(error_destroy_at) struct error *failure = NULL;

	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (outcome == MAP_FAILED)
		return error_errno("starting a process");
	signal(SIGCHLD, SIG_DFL);
	if (fork_attempt(inputs_size(inputs), options, &failure))
		return NULL;
	if (count == 1 && !job_options_site_sql(options))
		inputs_refuse(inputs, 0, TAKE(failure));
	else if (try_each_alone(inputs, options))
		return NULL;
	if (inputs_count(inputs) < count) {
		error_destroy(TAKE(failure));
		if (fork_attempt(inputs_size(inputs), options, &failure))
			return NULL;
	}
	vec_each(failed, &inputs->failures)
		error_print(error_new("%s", failed->error->message));
	/* The single inputs were tried without the site's SQL, so that is the likeliest cause. */
	return job_options_site_sql(options) ? error_wrap(TAKE(failure), "with the SQL of %s",
							  job_options_site_sql(options)) :
					       error_wrap(TAKE(failure), "the inputs together");
}

void supervisor_warn(struct error *warning)
{
	vec_push(&warnings, warning);
}

void supervisor_end(struct error *error)
{
	if (error)
		snprintf(outcome->message, sizeof(outcome->message), "%s", error->message);
	if (error || is_trial)
		_exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
	outcome->has_ended = true;
	vec_each(warning, &warnings)
		error_print(*warning);
	warnings.count = 0;
}
