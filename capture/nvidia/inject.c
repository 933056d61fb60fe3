#include "capture/nvidia/inject.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/target/calls.h"
#include "capture/target/tracer.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

enum { STACK_GAP = 512, VECTOR_STATE_SIZE = 1 << 16, DIRECTION_FLAG = 1 << 10 };
enum { SAFE_POINT_TRIES = 2000, SAFE_POINT_NAP_US = 200 };
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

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
	enum { MOV_TO_EAX = 0xb8 };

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

/* The thread's errno, found by having it call __errno_location. 0 unless its C library is ours. */
static uint64_t find_errno(pid_t pid, const struct host_maps *maps, struct user_regs_struct saved)
{
	CLEANUP(host_maps_deinit) struct host_maps own = { 0 };
	uint64_t function = (uintptr_t)dlsym(RTLD_DEFAULT, "__errno_location");

	error_destroy(host_maps_read(getpid(), &own));

	const struct mapping *ours = host_maps_find(&own, function);

	vec_each(theirs, &maps->list)
		if (ours && theirs->inode == ours->inode && theirs->offset == ours->offset &&
		    theirs->flags == ours->flags && strcmp(theirs->path, ours->path) == 0 &&
		    run_call(pid, saved, function - ours->start + theirs->start))
			return (uint64_t)ptrace(PTRACE_PEEKUSER, pid,
						offsetof(struct user, regs.rax), NULL);
	return 0;
}

static bool run_call_keeping_errno(pid_t pid, const struct host_maps *maps,
				   struct user_regs_struct saved, uint64_t function)
{
	int value;
	struct iovec ours = { &value, sizeof(value) };
	struct iovec theirs = { (void *)(uintptr_t)find_errno(pid, maps, saved), sizeof(value) };
	bool is_known = process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == sizeof(value);
	bool has_returned = run_call(pid, saved, function);

	if (is_known)
		process_vm_writev(pid, &ours, 1, &theirs, 1, 0);
	return has_returned;
}

static bool call_while_stopped(pid_t pid, const struct host_maps *maps, uint64_t function)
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

	bool has_returned = run_call_keeping_errno(pid, maps, saved, function);

	restart_from_arguments(pid, &saved);
	ptrace(PTRACE_SETREGS, pid, NULL, &saved);
	ptrace(PTRACE_SETREGSET, pid, (long)NT_X86_XSTATE, &state);
	ptrace(PTRACE_SETSIGMASK, pid, sizeof(blocked), &blocked);
	return has_returned;
}

/* The driver allocates memory and loads a library. A thread that is halfway through either would
 * deadlock on its own lock. One that sleeps in a system call is doing neither. */
static bool is_at_safe_point(pid_t pid, const struct host_maps *maps)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, pid, NULL, &registers))
		return true;

	const struct mapping *code = host_maps_find(maps, registers.rip);
	const char *name = code ? basename(code->path) : "";
	long error = (long)registers.orig_rax < 0 ? 0 : -(long)registers.rax;

	return error == ERESTARTSYS || error == ERESTARTNOHAND || error == ERESTART_RESTARTBLOCK ||
	       !(text_starts_with(name, "libc.") || text_starts_with(name, "libc-") ||
		 text_starts_with(name, "libpthread") || text_starts_with(name, "ld-") ||
		 strstr(name, "malloc"));
}

/* On success the main thread is in a ptrace stop, and must be detached. */
static struct error *stop_main_thread(pid_t pid, bool must_be_running)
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
	if (!is_stopped)
		return error_new("its main thread could not call the driver");
	if (WSTOPSIG(status) == SIGTRAP) {
		call_mend(pid);
	} else if (must_be_running) {
		ptrace(PTRACE_DETACH, pid, NULL, NULL);
		return error_new("it is stopped, and NVIDIA's driver needs it to run");
	}
	return NULL;
}

struct error *inject_call(pid_t pid, const struct host_maps *maps, uint64_t function)
{
	TRY(stop_main_thread(pid, !function));
	/* A thread that never leaves the C library is in a spin lock or a long copy, not malloc. */
	for (unsigned tries = 0;
	     function && tries < SAFE_POINT_TRIES && !is_at_safe_point(pid, maps); tries++) {
		ptrace(PTRACE_DETACH, pid, NULL, NULL);
		usleep(SAFE_POINT_NAP_US);
		TRY(stop_main_thread(pid, false));
	}

	bool is_done = !function || call_while_stopped(pid, maps, function);

	ptrace(PTRACE_DETACH, pid, NULL, NULL);
	return is_done ? NULL : error_new("its main thread could not call the driver");
}
