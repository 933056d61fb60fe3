#include "capture/run/preload.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/catcher/notice.h"
#include "capture/catcher/program.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"
#include "schema/base/outfile.h"
#include "schema/base/temporary.h"
#include "schema/host/proc.h"

#define ASAN_OPTION "verify_asan_link_order=0"

enum { EXEC_WAIT_NS = 2000000000, NAP_US = 50, PUBLIC_FOLDER = 0755, PUBLIC_FILE = 0644 };

extern const uint8_t catcher_bytes[], catcher_bytes_end[];
__asm__(".pushsection .rodata\n.balign 8\n"
	"catcher_bytes: .incbin \"" CATCHER_FILE "\"\n"
	"catcher_bytes_end:\n.popsection");

static size_t catcher_size(void)
{
	return (uintptr_t)catcher_bytes_end - (uintptr_t)catcher_bytes;
}

/* It stays the same after the watcher has exec'ed itself. */
static char *socket_name(void)
{
	struct proc_stat stat = { 0 };
	AUTO_FREE char *namespace = proc_link(getpid(), "ns/pid");

	proc_read_stat(getpid(), &stat);
	return xasprintf("shmemcap-%d-%" PRIx64, getpid(),
			 hash_string(stat.start_ticks, namespace ?: ""));
}

int preload_listen(void)
{
	AUTO_FREE char *name = socket_name();
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);

	memcpy(address.sun_path + 1, name, strlen(name));
	if (bind(listener, (struct sockaddr *)&address, (socklen_t)size) == 0 &&
	    listen(listener, SOMAXCONN) == 0)
		return listener;
	close_at(&listener);
	return -1;
}

/* LD_PRELOAD cannot quote a space, a colon or a dollar sign. */
static bool can_load_from(const char *folder)
{
	struct statvfs mount;

	return *folder == '/' && !strpbrk(folder, " :$") && statvfs(folder, &mount) == 0 &&
	       !(mount.f_flag & ST_NOEXEC);
}

static bool holds_catcher(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE uint8_t *bytes = xmalloc(catcher_size() + 1);

	return read(fd, bytes, catcher_size() + 1) == (ssize_t)catcher_size() &&
	       memcmp(bytes, catcher_bytes, catcher_size()) == 0;
}

/* Other ranks may be doing the same. It replaces nothing, since that would pull the file from under
 * a process on another NFS client. */
static struct error *write_catcher(const char *path)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };

	TRY(outfile_open(path, PUBLIC_FILE, false, &file));
	fchmod(file.fd, PUBLIC_FILE);
	TRY(outfile_write(&file, catcher_bytes, catcher_size()));
	return outfile_publish(&file);
}

/* A launcher may pass LD_PRELOAD on to other nodes, so no other user must be able to take the name
 * there. That rules out a fixed name in /tmp. */
static char *unpack_in_cache(const char *cache)
{
	AUTO_FREE char *folder = xasprintf("%s/shmemcap", cache);
	AUTO_FREE char *path = xasprintf("%s/catcher-%016" PRIx64 ".so", folder,
					 hash_bytes(0, catcher_bytes, catcher_size()));
	struct stat status;

	if (*cache != '/')
		return NULL;
	mkdir(cache, S_IRWXU);
	if (stat(cache, &status) || status.st_uid != geteuid())
		return NULL;
	if (mkdir(folder, PUBLIC_FOLDER) == 0)
		chmod(folder, PUBLIC_FOLDER);
	if (!can_load_from(folder) || lstat(folder, &status) || status.st_uid != geteuid() ||
	    status.st_mode & (S_IWGRP | S_IWOTH))
		return NULL;
	if (!holds_catcher(path))
		error_destroy(write_catcher(path));
	return holds_catcher(path) ? TAKE(path) : NULL;
}

static char *unpack_temporarily(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/shmemcap-catcher-XXXXXX.so", folder);
	AUTO_CLOSE int fd = can_load_from(folder) ? mkostemps(path, strlen(".so"), O_CLOEXEC) : -1;

	if (fd < 0)
		return NULL;
	if (!fchmod(fd, PUBLIC_FILE) &&
	    write(fd, catcher_bytes, catcher_size()) == (ssize_t)catcher_size())
		return TAKE(path);
	unlink(path);
	return NULL;
}

/* Root uses /var/cache, which a process can still read after it changes its user. */
static void unpack(struct preload *preload)
{
	AUTO_FREE char *home_cache = getenv("HOME") ? xasprintf("%s/.cache", getenv("HOME")) : NULL;
	const char *caches[] = { getenv("XDG_CACHE_HOME"), geteuid() ? NULL : "/var/cache",
				 home_cache };
	const char *temporaries[] = { temporary_folder(), P_tmpdir, "/dev/shm" };

	for (size_t i = 0; i < COUNT_OF(caches) && !preload->path; i++)
		preload->path = caches[i] ? unpack_in_cache(caches[i]) : NULL;
	preload->is_temporary = !preload->path;
	for (size_t i = 0; i < COUNT_OF(temporaries) && !preload->path; i++)
		preload->path = unpack_temporarily(temporaries[i]);
}

static void add_to_list(struct preload *preload, const char *name, const char *item)
{
	const char *list = getenv(name) ?: "";

	if (!strstr(list, item))
		vec_push(&preload->variables,
			 xasprintf("%s=%s%s%s", name, list, *list ? ":" : "", item));
}

struct error *preload_prepare(unsigned groups, struct preload *preload)
{
	AUTO_FREE char *name = socket_name();

	vec_push(&preload->variables, xasprintf(WATCHER_VARIABLE "=%u%s", groups, name));
	unpack(preload);
	if (!preload->path)
		return error_new("no folder can hold the library that catches signals; set "
				 "XDG_CACHE_HOME to one of your own that is not mounted noexec");
	add_to_list(preload, "LD_PRELOAD", preload->path);
	/* The catcher gives ASan the same as a default, but a program may have its own defaults. */
	add_to_list(preload, "ASAN_OPTIONS", ASAN_OPTION);
	return NULL;
}

void preload_finish(struct preload *preload, bool is_needed)
{
	if (preload->path && preload->is_temporary && !is_needed)
		unlink(preload->path);
	free(preload->path);
	vec_free_all(&preload->variables);
}

bool preload_must_inject(const char *program)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");

	for (char *rest = folders; rest && !strchr(program, '/');) {
		const char *folder = strsep(&rest, ":");
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", program);

		if (access(path, X_OK) == 0)
			return program_needs_injection(path);
	}
	return program_needs_injection(program);
}

/* The stop's status, or 0 if the process has gone or the exec has failed. It reaps nothing. */
static int next_stop(pid_t pid)
{
	for (uint64_t end_ns = monotonic_ns() + EXEC_WAIT_NS; monotonic_ns() < end_ns;
	     usleep(NAP_US)) {
		siginfo_t event = { 0 };

		if (waitid(P_PID, (id_t)pid, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) ||
		    event.si_pid)
			return event.si_code == CLD_TRAPPED ? event.si_status : 0;
	}
	return 0;
}

/* To the start or the end of a system call. */
static bool run_to_next_call_stop(pid_t pid)
{
	return ptrace(PTRACE_SYSCALL, pid, NULL, NULL) == 0 && next_stop(pid) == (SIGTRAP | 0x80);
}

/* Makes the process call mmap, by a `syscall` instruction put at its entry point for a moment. */
static uint64_t map_space(pid_t pid, const struct user_regs_struct *start, uint64_t size)
{
	const long syscall_instruction = 0x050f;
	long code = ptrace(PTRACE_PEEKTEXT, pid, start->rip, NULL);
	struct user_regs_struct call = *start;

	call.rax = SYS_mmap;
	call.rdi = call.r9 = 0;
	call.rsi = size;
	call.rdx = PROT_READ | PROT_WRITE | PROT_EXEC;
	call.r10 = MAP_PRIVATE | MAP_ANONYMOUS;
	call.r8 = UINT64_MAX;
	if (ptrace(PTRACE_POKETEXT, pid, start->rip, syscall_instruction))
		return 0;

	bool has_run = !ptrace(PTRACE_SETREGS, pid, NULL, &call) && run_to_next_call_stop(pid) &&
		       run_to_next_call_stop(pid) && !ptrace(PTRACE_GETREGS, pid, NULL, &call);

	ptrace(PTRACE_POKETEXT, pid, start->rip, code);
	ptrace(PTRACE_SETREGS, pid, NULL, start);
	return has_run && (long)call.rax > 0 ? call.rax : 0;
}

static void copy_catcher_in(pid_t pid)
{
	const Elf64_Ehdr *header = (const void *)catcher_bytes;
	const Elf64_Phdr *segments = (const void *)(catcher_bytes + header->e_phoff);
	AUTO_CLOSE int memory = proc_open(pid, "mem", O_WRONLY);
	struct user_regs_struct start;
	uint64_t size = 0;

	for (size_t i = 0; i < header->e_phnum; i++)
		size = MAX(size, segments[i].p_vaddr + segments[i].p_memsz);

	uint64_t base =
		ptrace(PTRACE_GETREGS, pid, NULL, &start) ? 0 : map_space(pid, &start, size);

	for (const Elf64_Phdr *each = segments; base && each < segments + header->e_phnum; each++)
		if (each->p_type == PT_LOAD &&
		    pwrite(memory, catcher_bytes + each->p_offset, each->p_filesz,
			   (off_t)(base + each->p_vaddr)) != (ssize_t)each->p_filesz)
			return;
	if (!base)
		return;
	start.rbx = start.rip;
	start.rip = base + header->e_entry;
	ptrace(PTRACE_SETREGS, pid, NULL, &start);
}

void preload_inject(pid_t pid, int gate)
{
	const long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
	bool is_seized = ptrace(PTRACE_SEIZE, pid, NULL, options) == 0;
	uint64_t mask, all = UINT64_MAX;

	close(gate);
	if (!is_seized || next_stop(pid) != (PTRACE_EVENT_EXEC << 8 | SIGTRAP) ||
	    ptrace(PTRACE_GETSIGMASK, pid, sizeof(mask), &mask))
		return;
	ptrace(PTRACE_SETSIGMASK, pid, sizeof(all), &all);
	if (run_to_next_call_stop(pid))
		copy_catcher_in(pid);
	ptrace(PTRACE_SETSIGMASK, pid, sizeof(mask), &mask);
	ptrace(PTRACE_DETACH, pid, NULL, NULL);
}
