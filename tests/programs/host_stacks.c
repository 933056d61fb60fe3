/* Threads that wait under stacks of every shape, for comparing unwinders. Tests compile it
 * themselves, with the flags that they need. The argument is a number of further threads. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

enum { BORROWED_STACK_SIZE = 1 << 16, SECRET_SIZE = 64 };

static sem_t arrived;
static volatile int forever = 1, turns;

FRAME static void park(void)
{
	sem_post(&arrived);
	while (forever)
		pause();
	turns++;
}

INLINE void inner_inlined(void)
{
	park();
	turns++;
}

INLINE void outer_inlined(void)
{
	inner_inlined();
	turns++;
}

FRAME static void *through_inlined(void *unused)
{
	pthread_setname_np(pthread_self(), "inlined");
	outer_inlined();
	return unused;
}

FRAME static void recurse(int depth)
{
	volatile char *space = __builtin_alloca((size_t)depth * 16 + 1);

	space[0] = 0;
	if (depth)
		recurse(depth - 1);
	else
		park();
	turns += space[0];
}

FRAME static void *through_recursion(void *unused)
{
	recurse(20 + !forever);
	return unused;
}

/* Heap data lies straight above it. */
static void *borrow_stack(void)
{
	char *stack = malloc(BORROWED_STACK_SIZE + SECRET_SIZE);

	snprintf(stack + BORROWED_STACK_SIZE, SECRET_SIZE, "beside-a-stack-of-%d", getpid());
	return stack;
}

FRAME static void handler(int signal)
{
	park(); // NOLINT(bugprone-signal-handler)
	turns += signal;
}

FRAME static void *through_handler(void *on_own_stack)
{
	if (!on_own_stack)
		sigaltstack(&(stack_t){ .ss_sp = borrow_stack(), .ss_size = BORROWED_STACK_SIZE },
			    NULL);
	raise(SIGUSR2);
	turns++;
	return NULL;
}

FRAME static void coroutine(void)
{
	park();
	turns++;
}

FRAME static void *through_coroutine(void *unused)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = borrow_stack(), .ss_size = BORROWED_STACK_SIZE };
	context.uc_link = NULL;
	makecontext(&context, coroutine, 0);
	setcontext(&context);
	return unused;
}

FRAME static int compare(const void *a, const void *b)
{
	park();
	return a != b;
}

FRAME static void *through_library(void *unused)
{
	char items[2] = { 0 };

	qsort(items, sizeof(items), 1, compare);
	return unused;
}

static void start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, function, argument);
	sem_wait(&arrived);
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sem_init(&arrived, 0, 0);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	start(through_inlined, NULL);
	start(through_handler, NULL);
	start(through_handler, &arrived);
	start(through_coroutine, NULL);
	start(through_library, NULL);
	for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1; count > 0; count--)
		start(through_recursion, NULL);
	puts("ready");
	fflush(stdout);
	park();
	return 0;
}
