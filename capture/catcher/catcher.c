#include "capture/catcher/catcher.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "capture/catcher/notice.h"
#include "capture/catcher/program.h"

#pragma GCC visibility push(hidden)

enum { STANDARD_SIGNALS = 32, HAS_RESTORER = 0x04000000, SYSCALL_SIZE = 2 };

#define BIT(signal) (1U << (signal))
#define FAULT_SIGNALS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE))
/* A closed pipe is an everyday way to end, so SIGPIPE is not among them. */
#define FATAL_SIGNALS                                                                             \
	(BIT(SIGHUP) | BIT(SIGQUIT) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGABRT) | BIT(SIGBUS) |   \
	 BIT(SIGFPE) | BIT(SIGUSR1) | BIT(SIGSEGV) | BIT(SIGUSR2) | BIT(SIGALRM) | BIT(SIGXCPU) | \
	 BIT(SIGXFSZ) | BIT(SIGVTALRM) | BIT(SIGPROF) | BIT(SIGIO) | BIT(SIGPWR) | BIT(SIGSYS))

typedef void handler_function(int signal, siginfo_t *info, void *context);

struct kernel_action {
	handler_function *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

uintptr_t abort_address;
static unsigned groups;
static struct sockaddr_un watcher;
static size_t watcher_size;

/* The program's handlers that run inside ours. A vfork child shares this table with its parent, so
 * the default action, which such a child often restores, is not recorded here. */
static struct kernel_action wrapped[STANDARD_SIGNALS];

/* SIGINT and SIGTERM, while the thread that took one runs on and the watcher looks. */
static struct put_off_signal {
	pid_t pid; /* 0 if there is none. A forked child has another */
	pid_t tid;
	int timer;
	siginfo_t info;
	greg_t retried_call; /* the `syscall` that it failed, which is made again; or 0 */
} put_off[2];

/* The compiler may call these two. They must not take the place of the C library's. */
__asm__(".hidden memcpy, memset");

void *memcpy(void *to, const void *from, size_t size)
{
	void *at = to;

	__asm__ volatile("rep movsb" : "+D"(at), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	void *at = to;

	__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(byte) : "memory");
	return to;
}

/* A handler returns here, with the stack pointer at its ucontext_t. The call frame rules say where
 * each register is in that, in the order of gregset_t. Unwinders look one byte before the label. */
void return_from_handler(void);
__asm__(".pushsection .text\n"
	".cfi_startproc simple\n"
	".cfi_signal_frame\n"
	".cfi_escape 0x0f, 4, 0x77, 0xa0, 0x01, 0x06\n" /* the CFA is *(rsp + 160) */
	".set place, 40\n"
	".irp number, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16\n"
	/* The register is at rsp + place. */
	".cfi_escape 0x10, \\number, 3, 0x77, place & 0x7f | 0x80, place >> 7\n"
	".set place, place + 8\n"
	".endr\n"
	"nop\n"
	"return_from_handler: mov $15, %rax\n" /* rt_sigreturn */
	"syscall\n"
	".cfi_endproc\n"
	".popsection");

/* The watcher enters a static program here, with its true entry point in rbx. */
__asm__(".pushsection .text\n.globl start_in_static_program\n.hidden start_in_static_program\n"
	"start_in_static_program: mov (%rsp), %rax\n"
	"lea 16(%rsp, %rax, 8), %rdi\n" /* the environment follows argc and argv */
	"call catcher_start\n"
	"xor %edx, %edx\n"
	"jmp *%rbx\n"
	".popsection");

/* Returns the connection, or a negative number. Anyone can take an abstract socket's name. */
static long send_notice(struct notice *notice)
{
	long connection = KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	/* A process that has run out of descriptors and is about to die can spare one. */
	if (connection == -EMFILE && notice->kind == NOTICE_CRASH && !KERNEL(close, 0))
		connection = KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
	notice->pid = (pid_t)KERNEL(getpid);
	notice->tid = (pid_t)KERNEL(gettid);
	if (!KERNEL(connect, connection, &watcher, watcher_size) &&
	    !KERNEL(getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	    (peer.uid == 0 || peer.uid == KERNEL(getuid)) &&
	    KERNEL(sendto, connection, notice, sizeof(*notice), MSG_NOSIGNAL) > 0)
		return connection;
	KERNEL(close, connection);
	return -1;
}

/* False if no watcher heard. *RUNS_ON, if given, gets its answer. */
static bool tell_watcher(struct notice *notice, bool *runs_on)
{
	const uint64_t all = UINT64_MAX;
	uint64_t before = 0;

	KERNEL(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof(all));

	struct pollfd answer = { .fd = (int)send_notice(notice), .events = POLLIN };
	int patience_ms = notice->kind == NOTICE_TERMINATION ? CATCHER_PATIENCE_S * 1000 : -1;
	char byte;

	if (answer.fd >= 0 && notice->kind != NOTICE_REQUEST &&
	    KERNEL(poll, &answer, 1, patience_ms) > 0 && runs_on)
		*runs_on = KERNEL(read, answer.fd, &byte, 1) == 1;
	KERNEL(close, answer.fd);
	KERNEL(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	return answer.fd >= 0;
}

static struct notice notice_of(enum notice_kind kind, const siginfo_t *info,
			       const ucontext_t *context)
{
	struct notice notice = { .kind = kind, .info = *info };

	memcpy(notice.registers, context->uc_mcontext.gregs, sizeof(notice.registers));
	return notice;
}

/* Changes REGISTERS so that the thread will not notice that a handler ran. False if it would: the
 * signal may have cut a transfer short, or has failed a call whose number is not known. The kernel
 * does not save that number, but the C library sets it just before the `syscall` instruction. */
static bool hide_interruption(greg_t *registers)
{
	const uint8_t *call = (const uint8_t *)registers[REG_RIP] - SYSCALL_SIZE;
	uint32_t number = SYS_read;

	/* `syscall` leaves its return address in rcx. */
	if (registers[REG_RCX] != registers[REG_RIP])
		return true;
	if (registers[REG_RAX] != -EINTR)
		return registers[REG_RAX] <= 0;
	if (call[-5] == 0xb8) /* mov $number, %eax */
		memcpy(&number, call - sizeof(number), sizeof(number));
	else if (call[-2] != 0x31 || call[-1] != 0xc0) /* xor %eax, %eax */
		return false;
	if (number == SYS_close || number > UINT16_MAX)
		return false;
	registers[REG_RAX] = number;
	registers[REG_RIP] -= SYSCALL_SIZE;
	return true;
}

static bool is_own(const siginfo_t *info)
{
	return info->si_code <= 0 && info->si_pid == KERNEL(getpid);
}

/* True if the signal will come again. The timer sends it if the watcher dies. */
static bool put_off_termination(siginfo_t *info, ucontext_t *context)
{
	struct put_off_signal *earlier = &put_off[info->si_signo == SIGINT];
	struct notice notice = notice_of(NOTICE_TERMINATION, info, context);
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = info->si_signo };
	const struct itimerspec patience = { .it_value.tv_sec = CATCHER_PATIENCE_S };
	gregset_t resumed;
	bool runs_on = false;
	int timer = -1;

	if (__atomic_exchange_n(&earlier->pid, 0, __ATOMIC_SEQ_CST) == KERNEL(getpid)) {
		greg_t *registers = context->uc_mcontext.gregs;

		KERNEL(timer_delete, earlier->timer);
		*info = earlier->info;
		/* If it is back before the call has been made again, the call fails after all. */
		if (earlier->tid == KERNEL(gettid) && registers[REG_RIP] == earlier->retried_call) {
			registers[REG_RIP] += SYSCALL_SIZE;
			registers[REG_RAX] = -EINTR;
		}
		return false;
	}
	memcpy(resumed, notice.registers, sizeof(resumed));
	notice.can_run_on = !is_own(info) && hide_interruption(resumed) &&
			    !KERNEL(timer_create, CLOCK_MONOTONIC, &event, &timer);
	tell_watcher(&notice, &runs_on);
	if (!runs_on) {
		KERNEL(timer_delete, timer);
		return false;
	}
	earlier->timer = timer;
	earlier->info = *info;
	earlier->tid = notice.tid;
	earlier->retried_call =
		resumed[REG_RIP] == notice.registers[REG_RIP] ? 0 : resumed[REG_RIP];
	__atomic_store_n(&earlier->pid, notice.pid, __ATOMIC_SEQ_CST);
	KERNEL(timer_settime, timer, 0, &patience);
	memcpy(context->uc_mcontext.gregs, resumed, sizeof(resumed));
	return true;
}

/* The signal is delivered as the handler returns, so a core file shows the program's own state. */
static void die_of(siginfo_t *info, ucontext_t *context)
{
	const struct kernel_action by_default = { 0 };
	long pid = KERNEL(getpid), tid = KERNEL(gettid);
	int signal = info->si_signo;

	KERNEL(rt_sigaction, signal, &by_default, NULL, sizeof(uint64_t));
	context->uc_sigmask.__val[0] &= ~(1UL << (signal - 1));
	if (KERNEL(rt_tgsigqueueinfo, pid, tid, signal, info))
		KERNEL(tgkill, pid, tid, signal);
}

static void tell_of_crash(const siginfo_t *info, const ucontext_t *context)
{
	struct notice notice = notice_of(NOTICE_CRASH, info, context);

	if (groups & ON_CRASH)
		tell_watcher(&notice, NULL);
}

static bool ask_for_dump(const siginfo_t *info, ucontext_t *context)
{
	struct notice notice = notice_of(NOTICE_REQUEST, info, context);

	if (!tell_watcher(&notice, NULL))
		return false;
	hide_interruption(context->uc_mcontext.gregs);
	return true;
}

static bool is_termination(int signal)
{
	return signal == SIGINT || signal == SIGTERM;
}

static handler_function instead_of_default;

static struct kernel_action stand_in(void)
{
	return (struct kernel_action){ instead_of_default,
				       SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
				       return_from_handler, 0 };
}

/* The program's handler has called the one that it replaced, and would have skipped SIG_DFL. So
 * this does nothing, except that a fault must not come back to that handler for ever. */
static void answer_chained_call(int signal)
{
	const struct kernel_action ours = stand_in();

	if (BIT(signal) & FAULT_SIGNALS)
		KERNEL(rt_sigaction, signal, &ours, NULL, sizeof(uint64_t));
}

/* The sender is unknown. A raise() must not return, and a request for a dump must not kill. */
static void make_up_info(int signal, siginfo_t *info)
{
	*info = (siginfo_t){ .si_signo = signal, .si_code = SI_TKILL };
	info->si_pid = signal == SIGUSR1 ? 0 : (pid_t)KERNEL(getpid);
}

/* A static program can see this handler, and so can any that goes round our sigaction(). It may
 * call it from its own, with any arguments, or put it back by signal(), which drops SA_SIGINFO. */
static void instead_of_default(int signal, siginfo_t *info, void *context)
{
	struct kernel_action held = stand_in();

	KERNEL(rt_sigaction, signal, NULL, &held, sizeof(uint64_t));
	/* The kernel puts the context just above the return address, and a tail call keeps it
	 * there. */
	if (context != __builtin_dwarf_cfa() ||
	    (!abort_address && held.handler && held.handler != instead_of_default)) {
		answer_chained_call(signal);
		return;
	}
	if (held.flags && !(held.flags & SA_SIGINFO))
		make_up_info(signal, info);
	if (is_termination(signal)) {
		if (put_off_termination(info, context))
			return;
	} else if (signal == SIGUSR1 && groups & ON_USR1 && !is_own(info)) {
		if (ask_for_dump(info, context))
			return;
	} else {
		tell_of_crash(info, context);
	}
	die_of(info, context);
}

/* If the handler returns, abort() restores the default action behind our back, and dies. */
static bool is_in_abort(const siginfo_t *info, const ucontext_t *context)
{
	enum { WORDS_BELOW_ABORT = 48, ABORT_SIZE = 512 };
	const uintptr_t *stack = (const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];

	for (size_t i = 0; abort_address && is_own(info) && i < WORDS_BELOW_ABORT; i++)
		if (stack[i] - abort_address - 1 < ABORT_SIZE)
			return true;
	return false;
}

static void around_handler(int signal, siginfo_t *info, void *context)
{
	struct kernel_action own = wrapped[signal];

	if (is_termination(signal) && put_off_termination(info, context)) {
		/* The kernel has just spent a handler that is for one use. */
		if (own.flags & SA_RESETHAND) {
			KERNEL(rt_sigaction, signal, &own, NULL, sizeof(uint64_t));
			catcher_watch(signal);
		}
		return;
	}
	if (own.flags & SA_RESETHAND)
		catcher_watch(signal);
	own.handler(signal, info, context);
	if (signal == SIGABRT && is_in_abort(info, context))
		tell_of_crash(info, context);
}

static bool is_watched(int signal)
{
	if (signal <= 0 || signal >= STANDARD_SIGNALS)
		return false;
	if (is_termination(signal))
		return groups & ON_TERMINATION;
	return (groups & ON_CRASH && FATAL_SIGNALS & BIT(signal)) ||
	       (groups & ON_USR1 && signal == SIGUSR1);
}

/* What the kernel should hold in place of ACTION. */
static struct kernel_action watching(int signal, struct kernel_action action)
{
	if (!action.handler)
		return stand_in();
	if ((uintptr_t)action.handler == (uintptr_t)SIG_IGN || action.handler == around_handler ||
	    action.handler == instead_of_default ||
	    !(is_termination(signal) || signal == SIGABRT || action.flags & SA_RESETHAND))
		return action;
	wrapped[signal] = action;
	action.handler = around_handler;
	action.flags |= SA_SIGINFO;
	return action;
}

static void mark_usr1(bool is_ours)
{
	struct kernel_action marker = { 0 };

	KERNEL(rt_sigaction, USR1_MARKER, NULL, &marker, sizeof(uint64_t));
	if (marker.handler && marker.handler != instead_of_default)
		return;
	marker = is_ours ? stand_in() : (struct kernel_action){ 0 };
	KERNEL(rt_sigaction, USR1_MARKER, &marker, NULL, sizeof(uint64_t));
}

void catcher_watch(int signal)
{
	struct kernel_action held = { 0 }, replaced = { 0 };

	if (!is_watched(signal) || KERNEL(rt_sigaction, signal, NULL, &held, sizeof(uint64_t)))
		return;
	/* If another thread has set an action meanwhile, that is the one to keep. */
	for (struct kernel_action next = watching(signal, held); next.handler != held.handler;
	     next = watching(signal, replaced)) {
		handler_function *expected = held.handler;

		KERNEL(rt_sigaction, signal, &next, &replaced, sizeof(uint64_t));
		held = next;
		if (replaced.handler == expected)
			break;
	}
	/* In a static program, nothing would remove the marker. */
	if (signal == SIGUSR1 && abort_address)
		mark_usr1(held.handler == instead_of_default);
}

void catcher_hide(int signal, struct sigaction *action)
{
	if (action->sa_sigaction == instead_of_default) {
		*action = (struct sigaction){ 0 };
	} else if (action->sa_sigaction == around_handler) {
		action->sa_sigaction = wrapped[signal].handler;
		if (!(wrapped[signal].flags & SA_SIGINFO))
			action->sa_flags &= ~SA_SIGINFO;
	}
}

void catcher_announce_exec(const char *path)
{
	if (groups && program_needs_injection(path))
		tell_watcher(&(struct notice){ .kind = NOTICE_STATIC_EXEC }, NULL);
}

void catcher_announce_failure(void)
{
	tell_watcher(&(struct notice){ .kind = NOTICE_FAILED_EXIT }, NULL);
}

void *signal_stack_create(void)
{
	long stack = KERNEL(mmap, NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);

	return stack < 0 ? NULL : (void *)stack;
}

void signal_stack_use(void *stack)
{
	stack_t now = { 0 }, ours = { .ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE };

	if (stack && !KERNEL(sigaltstack, NULL, &now) && now.ss_flags & SS_DISABLE)
		KERNEL(sigaltstack, &ours);
}

/* This fails to take it out of use, and so keeps it, if the thread exits from a handler. */
void signal_stack_destroy(void *stack)
{
	stack_t now = { 0 }, none = { .ss_flags = SS_DISABLE };

	KERNEL(sigaltstack, NULL, &now);
	if (now.ss_sp != stack || !KERNEL(sigaltstack, &none))
		KERNEL(munmap, stack, SIGNAL_STACK_SIZE);
}

static const char *find_watcher(char **environment)
{
	for (; environment && *environment; environment++) {
		const char *text = *environment, *name = WATCHER_VARIABLE "=";

		while (*name && *text == *name)
			text++, name++;
		if (!*name)
			return text;
	}
	return "";
}

bool catcher_start(char **environment)
{
	const char *text = find_watcher(environment);
	size_t length = 1; /* an abstract name starts with a zero */

	/* The kernel drops the signals that a namespace's first process does not handle. */
	if (!*text || KERNEL(getpid) == 1)
		return false;
	for (; text[length] && length < sizeof(watcher.sun_path); length++)
		watcher.sun_path[length] = text[length];
	watcher.sun_family = AF_UNIX;
	watcher_size = offsetof(struct sockaddr_un, sun_path) + length;
	groups = (unsigned)(*text - '0');
	for (int signal = 1; signal < STANDARD_SIGNALS; signal++)
		catcher_watch(signal);
	if (groups & ON_CRASH)
		signal_stack_use(signal_stack_create());
	return groups & ON_CRASH;
}
