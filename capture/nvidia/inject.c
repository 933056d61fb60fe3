#include "capture/nvidia/inject.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "capture/target/calls.h"
#include "capture/target/tracer.h"
#include "schema/base/bits.h"
#include "schema/host/proc.h"

enum { STACK_GAP = 512, VECTOR_STATE_SIZE = 1 << 16, DIRECTION_FLAG = 1 << 10 };

static bool await_stop(pid_t pid, int *status)
{
	pid_t got;

	do
		got = waitpid(pid, status, __WALL);
	while (got < 0 && errno == EINTR);
	return got == pid && WIFSTOPPED(*status);
}

/* The signal that the thread stopped to take, or 0 for a stop of ptrace's own. */
static long signal_of(int status)
{
	return status >> 16 ? 0 : WSTOPSIG(status);
}

/* The function returns to address 0, and that fault ends the call. */
static bool run_call(pid_t pid, struct user_regs_struct registers, uint64_t function)
{
	int status;

	registers.rsp = align_down(registers.rsp - STACK_GAP, 16) - sizeof(uint64_t);
	registers.rip = function;
	registers.rax = 0;
	registers.orig_rax = UINT64_MAX; /* or the kernel would restart a system call */
	registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
	if (ptrace(PTRACE_POKEDATA, pid, registers.rsp, 0L) ||
	    ptrace(PTRACE_SETREGS, pid, NULL, &registers))
		return false;
	for (long signal = 0;; signal = signal_of(status)) {
		if (ptrace(PTRACE_CONT, pid, NULL, signal) || !await_stop(pid, &status) ||
		    ptrace(PTRACE_GETREGS, pid, NULL, &registers))
			return false;
		if (signal_of(status) == SIGSEGV && !registers.rip)
			return true;
	}
}

/* The kernel keeps the state of one interrupted sleep for each thread, and a sleep in our call
 * would replace it. So the program's own call is made to start again. If an earlier stop has
 * already turned it into restart_syscall, its number is in the `mov` before the `syscall`, as a
 * rule. */
static void restart_from_arguments(pid_t pid, struct user_regs_struct *registers)
{
	enum { ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516, MOV_TO_EAX = 0xb8 };

	if ((long)registers->orig_rax < 0 || (long)registers->rax != -ERESTART_RESTARTBLOCK)
		return;
	if (registers->orig_rax == SYS_restart_syscall) {
		/* The 8 bytes are: any, b8, the number, 0f 05. */
		uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, pid, registers->rip - 8, NULL);
		uint32_t number = (uint32_t)(code >> 16);

		if ((uint8_t)(code >> 8) != MOV_TO_EAX ||
		    (number != SYS_nanosleep && number != SYS_clock_nanosleep &&
		     number != SYS_poll && number != SYS_futex))
			return;
		registers->orig_rax = number;
	}
	registers->rax = (unsigned long long)-ERESTARTNOHAND;
}

static bool call_while_stopped(pid_t pid, uint64_t function)
{
	AUTO_FREE void *vectors = xmalloc(VECTOR_STATE_SIZE);
	struct iovec state = { vectors, VECTOR_STATE_SIZE };
	struct user_regs_struct saved;
	/* A handler could jump out of our call, so signals wait. To block the fault that ends the
	 * call would reset the process's handler for it. */
	uint64_t blocked, all_but_fault = ~(UINT64_C(1) << (SIGSEGV - 1));

	if (ptrace(PTRACE_GETREGS, pid, NULL, &saved) ||
	    ptrace(PTRACE_GETREGSET, pid, (long)NT_X86_XSTATE, &state) ||
	    ptrace(PTRACE_GETSIGMASK, pid, sizeof(blocked), &blocked))
		return false;
	ptrace(PTRACE_SETSIGMASK, pid, sizeof(all_but_fault), &all_but_fault);

	bool has_returned = run_call(pid, saved, function);

	restart_from_arguments(pid, &saved);
	ptrace(PTRACE_SETREGS, pid, NULL, &saved);
	ptrace(PTRACE_SETREGSET, pid, (long)NT_X86_XSTATE, &state);
	ptrace(PTRACE_SETSIGMASK, pid, sizeof(blocked), &blocked);
	return has_returned;
}

struct error *inject_call(pid_t pid, uint64_t function)
{
	struct attachment attachment = attachment_to(pid);
	int status;

	if (proc_has_exited(pid))
		return error_new("its main thread has exited");
	TRY(attachment_seize_main_thread(&attachment));
	free(attachment.threads.items);

	bool is_stopped = !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) && await_stop(pid, &status);

	/* A signal's stop uses up the interruption. */
	while (is_stopped && signal_of(status))
		is_stopped = !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) &&
			     !ptrace(PTRACE_CONT, pid, NULL, signal_of(status)) &&
			     await_stop(pid, &status);
	if (is_stopped && WSTOPSIG(status) == SIGTRAP) {
		call_mend(pid);
	} else if (is_stopped && !function) {
		ptrace(PTRACE_DETACH, pid, NULL, NULL);
		return error_new("it is stopped, and NVIDIA's driver needs it to run");
	}

	bool is_done = is_stopped && (!function || call_while_stopped(pid, function));

	ptrace(PTRACE_DETACH, pid, NULL, NULL);
	return is_done ? NULL : error_new("its main thread could not call the driver");
}
