/* The C library's functions that the catcher must know of. Each calls the real one. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/catcher/catcher.h"

/* Before glibc 2.34, a program that starts no threads may lack these. */
#pragma weak pthread_key_create
#pragma weak pthread_setspecific

sighandler_t bsd_signal(int number, sighandler_t handler);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Another library's constructor may call these before ours has run. */
static void *real_sigaction, *real_signal, *real_bsd_signal, *real_sysv_signal, *real___sysv_signal,
	*real_sigset, *real_sigprocmask, *real_pthread_sigmask, *real_execve, *real_execvp,
	*real_exit, *real_pthread_create;

#define REAL(function) ((__typeof__(function) *)find_real(&real_##function, #function))

static pthread_key_t signal_stack_key;
static bool watches_crashes, has_started_threads;

static void *find_real(void **known, const char *name)
{
	if (!*known)
		*known = dlsym(RTLD_NEXT, name);
	return *known;
}

int sigaction(int signal, const struct sigaction *action, struct sigaction *before)
{
	int result = REAL(sigaction)(signal, action, before);

	if (result == 0 && before)
		catcher_hide(signal, before);
	if (result == 0 && action)
		catcher_watch(signal);
	return result;
}

static sighandler_t after_setting(int signal, sighandler_t before)
{
	struct sigaction action = { .sa_handler = before };

	catcher_hide(signal, &action);
	catcher_watch(signal);
	return action.sa_handler;
}

#define INTERPOSE_SETTER(function)                                             \
	sighandler_t function(int number, sighandler_t handler)                \
	{                                                                      \
		return after_setting(number, REAL(function)(number, handler)); \
	}

INTERPOSE_SETTER(signal)
INTERPOSE_SETTER(bsd_signal)
INTERPOSE_SETTER(sysv_signal)
INTERPOSE_SETTER(__sysv_signal) /* `signal` in strict ISO C */
INTERPOSE_SETTER(sigset)

/* The kernel runs no handler for a fault whose signal is blocked, but kills at once. So a thread
 * that blocks all signals, as libraries' threads do, is left open to faults. */
static const sigset_t *without_faults(int how, const sigset_t *set, sigset_t *copy)
{
	const unsigned long faults = 1UL << (SIGSEGV - 1) | 1UL << (SIGBUS - 1) |
				     1UL << (SIGILL - 1) | 1UL << (SIGFPE - 1);

	if (!watches_crashes || !set || how == SIG_UNBLOCK || (set->__val[0] & faults) != faults)
		return set;
	*copy = (sigset_t){ { set->__val[0] & ~faults } };
	return copy;
}

int sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
	return REAL(sigprocmask)(how, without_faults(how, set, &(sigset_t){ 0 }), before);
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *before)
{
	if (!REAL(pthread_sigmask))
		return sigprocmask(how, set, before) ? EINVAL : 0;
	return REAL(pthread_sigmask)(how, without_faults(how, set, &(sigset_t){ 0 }), before);
}

/* Shells, launchers and Python start programs with these. */
int execve(const char *path, char *const arguments[], char *const environment[])
{
	catcher_announce_exec(path);
	return REAL(execve)(path, arguments, environment);
}

int execv(const char *path, char *const arguments[])
{
	return execve(path, arguments, environ);
}

int execvp(const char *name, char *const arguments[])
{
	for (const char *at = name; *at; at++) {
		if (*at == '/') {
			catcher_announce_exec(name);
			break;
		}
	}
	return REAL(execvp)(name, arguments);
}

/* It travels in the new thread's signal stack. */
struct thread_start {
	void *(*function)(void *);
	void *argument;
};

/* The last call is a tail call, so this leaves no frame. */
static void *start_thread(void *stack)
{
	struct thread_start start = *(struct thread_start *)stack;

	signal_stack_use(stack);
	pthread_setspecific(signal_stack_key, stack);
	return start.function(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
		   void *argument)
{
	__typeof__(pthread_create) *real = REAL(pthread_create);

	if (!real)
		return EAGAIN;

	struct thread_start *stack = watches_crashes ? signal_stack_create() : NULL;

	has_started_threads = true;
	if (!stack)
		return real(thread, attributes, function, argument);
	*stack = (struct thread_start){ function, argument };

	int result = real(thread, attributes, start_thread, stack);

	if (result)
		signal_stack_destroy(stack);
	return result;
}

/* After a GPU fault, HIP returns an error, and the program usually exits with it. The watcher must
 * look before the runtime's exit handlers destroy the queues. Every GPU runtime starts threads. */
static void note_exit(int status, __attribute__((unused)) void *unused)
{
	static bool has_announced;

	if (status && watches_crashes && has_started_threads &&
	    !__atomic_exchange_n(&has_announced, true, __ATOMIC_SEQ_CST))
		catcher_announce_failure();
}

void exit(int status)
{
	note_exit(status, NULL);
	REAL(exit)(status);
	__builtin_unreachable();
}

/* A return from main does not go through the function above. But glibc runs the thread's
 * destructors before any exit handler, and the handler that was added last runs first. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
#pragma weak __cxa_thread_atexit_impl
#pragma weak on_exit

static void add_exit_handler(void *unused)
{
	on_exit(note_exit, unused);
}

/* ASan's shared runtime refuses to start after any other library, unless it is told this. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static __attribute__((constructor)) void start(void)
{
	/* These may be called in a signal handler or after a fork, where dlsym is not safe. */
	(void)REAL(sigaction), (void)REAL(signal), (void)REAL(__sysv_signal), (void)REAL(execve);
	(void)REAL(execvp), (void)REAL(sigprocmask), (void)REAL(pthread_sigmask);
	abort_address = (uintptr_t)abort;
	watches_crashes = catcher_start(environ) && pthread_key_create &&
			  pthread_key_create(&signal_stack_key, signal_stack_destroy) == 0;
	if (watches_crashes && __cxa_thread_atexit_impl)
		__cxa_thread_atexit_impl(add_exit_handler, NULL, &watches_crashes);
}
