/* Keeps a ptrace stop from changing what a system call returns.
 *
 * To the kernel a stop is a signal. Most calls restart unnoticed, but two kinds do not. A transfer
 * that is halfway, such as a write to a full pipe, returns a short count. And calls such as
 * epoll_wait fail with EINTR, or begin their timeout again if they are restarted. So a thread that
 * is blocked in either kind is not stopped. One that was running when we looked may still be
 * caught in such a call, and is then made to finish it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <sys/user.h>

/* The cs register of a 64-bit program. */
enum { CODE_SEGMENT_64 = 0x33 };

/* Whether the thread sleeps in a call that a stop would change. If so, REGISTERS gets the call's
 * number and arguments, the stack pointer and the PC. */
bool call_forbids_stop(pid_t tid, struct user_regs_struct *registers);

/* For a thread in a ptrace stop that only we caused: undoes the stop's effect on its call. Once
 * this returns, the thread no longer needs its tracer. */
void call_mend(pid_t tid);

/* If the thread is finishing a transfer for call_mend(), moves REGISTERS back to the program's own
 * call. */
void call_restore_caller(pid_t tid, struct user_regs_struct *registers);
