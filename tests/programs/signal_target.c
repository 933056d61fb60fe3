/* Crashes or takes signals in the way that its argument names, for `shmemcap run`. Tests compile it
 * themselves, since a sanitizer would take over its signals. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static int *volatile nowhere = (int *)0x18;
static void (*volatile no_function)(void);
static volatile int forever = 1, turns, counts[NSIG];
static sigjmp_buf recovery;

FRAME static void *fault(void *unused)
{
	*nowhere = 1;
	return unused;
}

FRAME static void *overflow(void *above)
{
	volatile char space[256];

	space[0] = (char)turns;
	if (forever)
		overflow((void *)space);
	turns += space[0];
	return above;
}

FRAME static void *call_nothing(void *unused)
{
	no_function();
	turns++;
	return unused;
}

FRAME static void *give_up(void *unused)
{
	if (forever)
		abort();
	return unused;
}

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

/* As a JVM does for null checks and safepoints. */
static void *fault_as_routine(void *unused)
{
	signal(SIGSEGV, recover);
	for (turns = 0; turns < 100; turns++)
		if (!sigsetjmp(recovery, 1))
			fault(NULL);
	printf("recovered %d times\n", turns);
	return unused;
}

static void take_note(int signal)
{
	turns += signal;
}

/* The handler is for one use, and returns, so the fault comes again. */
static void *fault_twice(void *unused)
{
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_handler = take_note, .sa_flags = (int)SA_RESETHAND },
		  NULL);
	return fault(unused);
}

static void *give_up_despite_handler(void *unused)
{
	signal(SIGABRT, take_note);
	raise(SIGABRT);
	return give_up(unused);
}

static void *fault_with_signals_blocked(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	return fault(unused);
}

static void *fault_with_no_descriptor(void *unused)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 });
	return fault(unused);
}

static sighandler_t replaced_handler;
static struct sigaction replaced_action;

static void chain(int signal)
{
	if (replaced_handler != SIG_DFL)
		replaced_handler(signal);
	turns++;
}

static void chain_with_info(int signal, siginfo_t *info, void *context)
{
	turns++;
	if (replaced_action.sa_flags & SA_SIGINFO)
		replaced_action.sa_sigaction(signal, info, context);
}

/* Each handler calls the one that it replaced, if there was one. */
static void *chain_handlers(void *unused)
{
	replaced_handler = signal(SIGALRM, chain);
	sigaction(SIGTERM,
		  &(struct sigaction){ .sa_sigaction = chain_with_info, .sa_flags = SA_SIGINFO },
		  &replaced_action);
	raise(SIGALRM);
	raise(SIGTERM);
	printf("handled %d\n", turns);
	return unused;
}

static void *raise_after_restoring(void *unused)
{
	signal(SIGTERM, signal(SIGTERM, take_note));
	raise(SIGTERM);
	return unused;
}

static void *fault_after_restoring(void *unused)
{
	signal(SIGSEGV, signal(SIGSEGV, take_note));
	return fault(unused);
}

static void chain_or_die(int number)
{
	if (replaced_handler == SIG_DFL)
		signal(number, SIG_DFL);
	chain(number);
}

static void *fault_with_chained_handler(void *unused)
{
	replaced_handler = signal(SIGSEGV, chain_or_die);
	return fault(unused);
}

/* Prints what a program can learn of its signals' actions, before and after it sets them. */
static void *show_actions(void *unused)
{
	for (int number = 1; number < SIGSTKFLT; number++) {
		struct sigaction first, second;

		sigaction(number, NULL, &first);
		sigaction(number, &(struct sigaction){ .sa_handler = take_note }, NULL);
		sigaction(number, NULL, &second);
		printf("%d: %d %d %x %d\n", number, first.sa_handler == SIG_DFL,
		       second.sa_handler == take_note, second.sa_flags,
		       signal(number, SIG_DFL) == take_note);
	}
	return unused;
}

static void *show_privileges(void *unused)
{
	printf("egid=%d", getegid());
	printf(" may_set_uid=%d\n", setuid(1) == 0);
	return unused;
}

static void count(int signal)
{
	counts[signal]++;
}

static void say_ready(void)
{
	printf("ready %d\n", getpid());
	fflush(stdout);
}

/* Answers each line with how many of each signal it has had, and how often epoll_wait failed. */
static void *answer(void *unused)
{
	int watcher = epoll_create1(0), interruptions = 0;
	struct epoll_event event = { .events = EPOLLIN };
	char line[64];

	epoll_ctl(watcher, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	say_ready();
	for (;;) {
		if (epoll_wait(watcher, &event, 1, -1) < 0) {
			interruptions++;
			continue;
		}
		if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
			return unused;
		printf("int=%d term=%d usr1=%d hup=%d rt=%d eintr=%d\n", counts[SIGINT],
		       counts[SIGTERM], counts[SIGUSR1], counts[SIGHUP], counts[SIGRTMIN],
		       interruptions);
		fflush(stdout);
	}
}

static sigset_t counted_signals(void)
{
	const int signals[] = { SIGINT, SIGTERM, SIGUSR1, SIGHUP, SIGRTMIN };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaddset(&set, signals[i]);
	return set;
}

static void *handle_signals(void *unused)
{
	sigset_t set = counted_signals();

	for (int number = 1; number < NSIG; number++)
		if (sigismember(&set, number) == 1)
			signal(number, count);
	return answer(unused);
}

static void *count_awaited(void *set)
{
	for (int signal; sigwait(set, &signal) == 0;)
		count(signal);
	return NULL;
}

static void *await_signals(void *unused)
{
	sigset_t set = counted_signals();
	pthread_t thread;

	pthread_sigmask(SIG_BLOCK, &set, NULL);
	pthread_create(&thread, NULL, count_awaited, &set);
	return answer(unused);
}

static void *replace_self(void *unused)
{
	execl("/proc/self/exe", "signal_target", "fault", NULL);
	return unused;
}

static const struct {
	const char *name;
	void *(*function)(void *);
} ways[] = {
	{ "fault", fault },
	{ "overflow", overflow },
	{ "null-call", call_nothing },
	{ "abort", give_up },
	{ "fault-twice", fault_twice },
	{ "handled-abort", give_up_despite_handler },
	{ "blocked", fault_with_signals_blocked },
	{ "no-descriptor", fault_with_no_descriptor },
	{ "chain", chain_handlers },
	{ "chained-fault", fault_with_chained_handler },
	{ "restored-term", raise_after_restoring },
	{ "restored-fault", fault_after_restoring },
	{ "actions", show_actions },
	{ "privileges", show_privileges },
	{ "recover", fault_as_routine },
	{ "wait", answer },
	{ "handle", handle_signals },
	{ "sigwait", await_signals },
	{ "exec", replace_self },
};

/* A second argument moves the work to a second thread. */
int main(int argc, char **argv)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		if (argc == 2)
			return ways[i].function(NULL) != NULL;
		pthread_create(&thread, NULL, ways[i].function, NULL);
		return pthread_join(thread, NULL);
	}
	return EINVAL;
}
