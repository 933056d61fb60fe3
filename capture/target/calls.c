#include "capture/target/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "schema/base/bits.h"
#include "schema/base/ranges.h"
#include "schema/base/text.h"
#include "schema/host/maps.h"
#include "schema/host/proc.h"

enum {
	ERESTARTNOHAND = 514, /* private to the kernel, but seen by tracers */
	/* Newer than the oldest headers that we build with. */
	CALL_IO_PGETEVENTS = 333,
	CALL_IO_URING_ENTER = 426,
	CALL_EPOLL_PWAIT2 = 441,
	RED_ZONE = 128,
	SYSCALL_SIZE = 2,
	NESTING_LIMIT = 1000,
};

static const unsigned long long fragile_calls[] = {
	SYS_write,	SYS_writev,	     SYS_pwritev2,	SYS_sendto,	     SYS_sendmsg,
	SYS_sendmmsg,	SYS_sendfile,	     SYS_splice,	SYS_vmsplice,	     SYS_recvfrom,
	SYS_recvmsg,	SYS_recvmmsg,	     SYS_accept,	SYS_accept4,	     SYS_connect,
	SYS_epoll_wait, SYS_epoll_pwait,     CALL_EPOLL_PWAIT2, SYS_rt_sigtimedwait, SYS_semop,
	SYS_semtimedop, CALL_IO_URING_ENTER, SYS_io_getevents,	CALL_IO_PGETEVENTS,
};

static char *descriptor_target(pid_t tid, unsigned long long fd)
{
	return proc_descriptor_target(tid, (int)fd) ?: xstrdup("");
}

static bool is_fragile(pid_t tid, const struct user_regs_struct *call)
{
	for (size_t i = 0; i < COUNT_OF(fragile_calls); i++)
		if (call->orig_rax == fragile_calls[i])
			return true;
	if (call->orig_rax != SYS_read && call->orig_rax != SYS_readv &&
	    call->orig_rax != SYS_preadv2)
		return false;

	/* A socket or terminal may have a timeout, or a least count. */
	AUTO_FREE char *target = descriptor_target(tid, call->rdi);

	return text_starts_with(target, "socket:") || text_starts_with(target, "/dev/");
}

bool call_forbids_stop(pid_t tid, struct user_regs_struct *registers)
{
	struct user_regs_struct call = { 0 };
	unsigned long long *const fields[] = { &call.orig_rax, &call.rdi, &call.rsi,
					       &call.rdx,      &call.r10, &call.r8,
					       &call.r9,       &call.rsp, &call.rip };
	AUTO_FREE char *text = proc_read(tid, "syscall", NULL);
	struct proc_status status;
	char *rest = text;

	for (size_t i = 0; rest && i < COUNT_OF(fields); i++)
		*fields[i] = strtoull(rest, &rest, 0);
	/* A sleep that no signal can end is no reason: that is how a write to a file waits. */
	if (!call.rip || !is_fragile(tid, &call) || !proc_read_status(tid, &status) ||
	    status.state != 'S')
		return false;
	*registers = call;
	return true;
}

/* The rest of a transfer may block for good, so we cannot stay to add up the two counts. The thread
 * does that itself, in this code, which goes into the unused end of a page. Its stack pointer is at
 * a struct stub_frame. */
static const uint8_t stub[24] = {
	0x0f, 0x05,	  /* syscall */
	0x48, 0x85, 0xc0, /* test %rax, %rax */
	0x79, 0x02,	  /* jns 1f */
	0x31, 0xc0,	  /* xor %eax, %eax: an error after some progress is not reported */
	0x59,		  /* 1: pop %rcx */
	0x48, 0x01, 0xc8, /* add %rcx, %rax */
	0x5f,		  /* pop %rdi */
	0x5e,		  /* pop %rsi */
	0x5a,		  /* pop %rdx */
	0x41, 0x5a,	  /* pop %r10 */
	0x41, 0x58,	  /* pop %r8 */
	0x59,		  /* pop %rcx */
	0x5c,		  /* pop %rsp */
	0xff, 0xe1,	  /* jmp *%rcx */
};

struct stub_frame {
	uint64_t done, rdi, rsi, rdx, r10, r8, rip, rsp;
};

static bool read_target(pid_t tid, uint64_t address, void *out, size_t size)
{
	return process_vm_readv(tid, &(struct iovec){ out, size }, 1,
				&(struct iovec){ (void *)(uintptr_t)address, size }, 1,
				0) == (ssize_t)size;
}

/* Fails at a guard page. */
static bool push(pid_t tid, struct user_regs_struct *registers, void *data, size_t size)
{
	registers->rsp = align_down(registers->rsp - size, 16);
	return process_vm_writev(tid, &(struct iovec){ data, size }, 1,
				 &(struct iovec){ (void *)(uintptr_t)registers->rsp, size }, 1,
				 0) == (ssize_t)size;
}

static bool holds_stub(pid_t tid, uint64_t address)
{
	uint8_t bytes[sizeof(stub)];

	return read_target(tid, address, bytes, sizeof(bytes)) &&
	       memcmp(bytes, stub, sizeof(stub)) == 0;
}

static bool put_stub(pid_t tid, uint64_t address)
{
	static const uint8_t padding[4 * sizeof(stub)];
	uint8_t bytes[sizeof(padding)];
	long word;

	if (!read_target(tid, address + sizeof(stub) - sizeof(bytes), bytes, sizeof(bytes)) ||
	    memcmp(bytes, padding, sizeof(padding)) != 0)
		return false;
	for (size_t at = 0; at < sizeof(stub); at += sizeof(word)) {
		memcpy(&word, stub + at, sizeof(word));
		if (ptrace(PTRACE_POKETEXT, tid, address + at, word))
			return false;
	}
	return true;
}

/* In the vDSO, or else in the code that made the call: neither is unloaded under it. 0 if there is
 * no room. */
static uint64_t place_stub(pid_t tid, uint64_t pc)
{
	CLEANUP(host_maps_deinit) struct host_maps maps = { 0 };

	error_destroy(host_maps_read(tid, &maps));

	const struct mapping *places[] = { NULL, host_maps_find(&maps, pc) };

	vec_each(mapping, &maps.list)
		if (strcmp(mapping->path, "[vdso]") == 0)
			places[0] = mapping;
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		uint64_t address = places[i] ? places[i]->end - sizeof(stub) : 0;

		if (address && (holds_stub(tid, address) || put_stub(tid, address)))
			return address;
	}
	return 0;
}

/* These change a call so that it skips the DONE bytes. False if none are left. */

static bool skip_in_buffer(unsigned long long *start, unsigned long long *size, uint64_t done)
{
	if (done >= *size)
		return false;
	*start += done;
	*size -= done;
	return true;
}

static bool skip_in_vector(pid_t tid, struct user_regs_struct *call, unsigned long long *address,
			   unsigned long long *count, uint64_t done)
{
	struct iovec parts[IOV_MAX], *part = parts;

	if (*count > IOV_MAX || !read_target(tid, *address, parts, *count * sizeof(*parts)))
		return false;
	for (; *count && done >= part->iov_len; --*count)
		done -= part++->iov_len;
	if (!*count)
		return false;
	*part = (struct iovec){ (char *)part->iov_base + done, part->iov_len - done };
	if (!push(tid, call, part, *count * sizeof(*part)))
		return false;
	*address = call->rsp;
	return true;
}

/* Control data went with the first byte. */
static bool skip_in_message(pid_t tid, struct user_regs_struct *call, uint64_t done)
{
	struct msghdr message;

	if (!read_target(tid, call->rsi, &message, sizeof(message)))
		return false;

	unsigned long long address = (uintptr_t)message.msg_iov, count = message.msg_iovlen;

	/* Control data that was received ends the call by itself. */
	if ((call->orig_rax == SYS_recvmsg && message.msg_controllen) ||
	    !skip_in_vector(tid, call, &address, &count, done))
		return false;
	message = (struct msghdr){ .msg_iov = (void *)(uintptr_t)address, .msg_iovlen = count };
	if (!push(tid, call, &message, sizeof(message)))
		return false;
	call->rsi = call->rsp;
	return true;
}

static bool is_blocking(pid_t tid, unsigned long long fd)
{
	AUTO_FREE char *name = xasprintf("fdinfo/%d", (int)fd);
	AUTO_FREE char *text = proc_read(tid, name, NULL);
	const char *flags = text ? strstr(text, "flags:") : NULL;

	return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* A datagram that is shorter than the buffer is whole. */
static bool waits_for_all(pid_t tid, unsigned long long fd, unsigned long long flags)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, (int)fd);
	char protocol[32] = "";

	return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
	       getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       (text_starts_with(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0);
}

static bool is_endless_device(pid_t tid, unsigned long long fd)
{
	AUTO_FREE char *target = descriptor_target(tid, fd);

	return strcmp(target, "/dev/zero") == 0 || strcmp(target, "/dev/urandom") == 0 ||
	       strcmp(target, "/dev/random") == 0;
}

/* All zeros if it is not known. */
static struct stat descriptor_status(pid_t tid, unsigned long long fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", tid, (int)fd);
	struct stat status;

	return stat(path, &status) ? (struct stat){ 0 } : status;
}

/* RLIMIT_FSIZE cuts one write short, and answers the next with SIGXFSZ. */
static bool is_at_size_limit(pid_t tid, unsigned long long fd)
{
	struct rlimit limit;

	if (prlimit(tid, RLIMIT_FSIZE, NULL, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return false;

	struct stat status = descriptor_status(tid, fd);

	return S_ISREG(status.st_mode) && (rlim_t)status.st_size >= limit.rlim_cur;
}

/* False unless the call, left alone, would have gone on to move more than DONE bytes. */
static bool skip_done(pid_t tid, struct user_regs_struct *call, uint64_t done)
{
	unsigned long long fd = call->rdi, offset = 0;

	if (call->orig_rax == SYS_getrandom)
		return skip_in_buffer(&call->rdi, &call->rsi, done);
	if (!is_blocking(tid, fd) ||
	    is_at_size_limit(tid, call->orig_rax == SYS_copy_file_range ? call->rdx : fd))
		return false;
	switch (call->orig_rax) {
	case SYS_write:
		return skip_in_buffer(&call->rsi, &call->rdx, done);
	case SYS_read:
	case SYS_pread64:
		return is_endless_device(tid, fd) && skip_in_buffer(&call->rsi, &call->rdx, done);
	case SYS_readv:
	case SYS_preadv:
		return is_endless_device(tid, fd) &&
		       skip_in_vector(tid, call, &call->rsi, &call->rdx, done);
	case SYS_sendto:
		return !(call->r10 & MSG_DONTWAIT) && skip_in_buffer(&call->rsi, &call->rdx, done);
	case SYS_recvfrom:
		return waits_for_all(tid, fd, call->r10) &&
		       skip_in_buffer(&call->rsi, &call->rdx, done);
	case SYS_sendfile:
		/* Into a pipe, it moves only what fits. */
		return !S_ISFIFO(descriptor_status(tid, fd).st_mode) &&
		       skip_in_buffer(&offset, &call->r10, done);
	case SYS_copy_file_range:
		return skip_in_buffer(&offset, &call->r8, done);
	case SYS_writev:
		return skip_in_vector(tid, call, &call->rsi, &call->rdx, done);
	case SYS_sendmsg:
		return !(call->rdx & MSG_DONTWAIT) && skip_in_message(tid, call, done);
	case SYS_recvmsg:
		return waits_for_all(tid, fd, call->rdx) && skip_in_message(tid, call, done);
	default:
		return false;
	}
}

static void finish_transfer(pid_t tid, const struct user_regs_struct *cut)
{
	struct stub_frame frame = { cut->rax, cut->rdi, cut->rsi, cut->rdx,
				    cut->r10, cut->r8,	cut->rip, cut->rsp };
	struct user_regs_struct rest = *cut;

	rest.rsp -= RED_ZONE;
	if (!skip_done(tid, &rest, cut->rax) || !push(tid, &rest, &frame, sizeof(frame)))
		return;
	rest.rip = place_stub(tid, cut->rip);
	rest.rax = cut->orig_rax;
	rest.orig_rax = ULLONG_MAX; /* no call is under way, for the next tracer to mend */
	if (rest.rip)
		ptrace(PTRACE_SETREGS, tid, NULL, &rest);
}

void call_mend(pid_t tid)
{
	struct user_regs_struct registers;

	/* An interrupted close has already freed its descriptor. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) || (long)registers.orig_rax < 0 ||
	    registers.orig_rax == SYS_close)
		return;
	/* The kernel then restarts the call, unless a signal handler runs first. */
	if ((long)registers.rax == -EINTR)
		ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax),
		       (long)-ERESTARTNOHAND);
	else if ((long)registers.rax > 0 && registers.cs == CODE_SEGMENT_64)
		finish_transfer(tid, &registers);
}

void call_restore_caller(pid_t tid, struct user_regs_struct *registers)
{
	struct stub_frame frame;

	for (unsigned depth = 0; depth < NESTING_LIMIT; depth++) {
		uint64_t place = align_down(registers->rip, PAGE_BYTES) + PAGE_BYTES - sizeof(stub);

		if (registers->rip - place > SYSCALL_SIZE || !holds_stub(tid, place) ||
		    !read_target(tid, registers->rsp, &frame, sizeof(frame)))
			return;
		registers->rdi = frame.rdi;
		registers->rsi = frame.rsi;
		registers->rdx = frame.rdx;
		registers->r10 = frame.r10;
		registers->r8 = frame.r8;
		registers->rip = frame.rip;
		registers->rsp = frame.rsp;
	}
}
