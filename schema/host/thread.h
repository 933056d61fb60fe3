/* Host threads at one moment, from a live process or from a core. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "schema/base/alloc.h"
#include "schema/host/arch.h"

enum { HOST_THREAD_LIMIT = 1 << 16, THREAD_NAME_SIZE = 16 };

struct host_thread {
	pid_t tid;
	pid_t inner_tid;	     /* as the process sees it, in its container; 0 if unknown */
	char name[THREAD_NAME_SIZE]; /* empty if unknown */
	bool stopped;
	char kernel_wait[64]; /* empty if unknown */
	uint64_t slots[HOST_SLOT_LIMIT];
	uint64_t known_slots;  /* a mask */
	int signal;	       /* or 0 */
	siginfo_t signal_info; /* all zeros if unknown */
	/* If it sleeps on a futex, that word and the next few; otherwise zeros. */
	uint32_t futex_words[5];
};

struct host_threads {
	const struct host_arch *arch;
	pid_t pid;
	VEC(struct host_thread) list;
	bool was_suspended; /* by a signal such as SIGSTOP, before the capture */
};

/* Whether the hardware raised the thread's signal, so that `si_addr` is an address. */
static inline bool host_thread_faulted(const struct host_thread *thread)
{
	int signal = thread->signal_info.si_signo, code = thread->signal_info.si_code;

	return code > 0 && code != SI_KERNEL &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE);
}

static inline uint64_t host_thread_stack_pointer(const struct host_arch *arch,
						 const struct host_thread *thread)
{
	return thread->slots[host_arch_slot(arch, arch->stack_pointer)];
}

/* Its pthread_t, or 0. */
static inline uint64_t host_thread_pointer(const struct host_arch *arch,
					   const struct host_thread *thread)
{
	return arch->thread_pointer_slot == NO_REGISTER ? 0 :
							  thread->slots[arch->thread_pointer_slot];
}
