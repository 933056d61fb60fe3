/* The system call in which a thread is blocked, as its registers show it. Only for x86-64. */
#pragma once

#include "schema/base/memory.h"
#include "schema/host/proc.h"
#include "schema/host/thread.h"

enum { SYSTEM_CALL_ARGUMENT_COUNT = 6 };

struct system_call {
	uint64_t number, arguments[SYSTEM_CALL_ARGUMENT_COUNT];
};

/* False if the thread was running, or its call had ended. A wait that has just timed out still
 * counts: on a busy machine, a thread that retries every few milliseconds is often found in that
 * state. */
bool host_thread_system_call(const struct host_arch *arch, const struct host_thread *thread,
			     struct system_call *call);
/* Sets the registers of a thread that was not stopped. */
void host_thread_set_call(const struct host_arch *arch, struct host_thread *thread,
			  const struct proc_call *call);
/* Fills `futex_words`. A lock's owner changes as soon as the process runs, so this is for the
 * pause. */
void host_threads_copy_futexes(struct host_threads *threads, struct memory *memory);
