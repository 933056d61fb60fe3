#include "schema/host/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "schema/base/clock.h"
#include "schema/base/text.h"

enum { READ_SIZE = 16384, ANCESTRY_LIMIT = 4096 };

DEFINE_CLEANUP(DIR, closedir)

int proc_open(pid_t pid, const char *name, int flags)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);

	return open(path, flags | O_CLOEXEC);
}

char *proc_read(pid_t pid, const char *name, size_t *size)
{
	AUTO_CLOSE int fd = proc_open(pid, name, O_RDONLY);
	VEC(char) text = { 0 };
	ssize_t got;

	if (fd < 0)
		return NULL;
	do {
		got = read(fd, vec_extend(&text, READ_SIZE), READ_SIZE);
		text.count -= READ_SIZE - (got > 0 ? (size_t)got : 0);
	} while (got > 0);
	if (got < 0) {
		free(text.items);
		return NULL;
	}
	if (size)
		*size = text.count;
	vec_push(&text, '\0');
	return text.items;
}

char *proc_link(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));

	return length < 0 ? NULL : xasprintf("%.*s", (int)length, target);
}

char *proc_descriptor_target(pid_t pid, int fd)
{
	AUTO_FREE char *name = xasprintf("fd/%d", fd);

	return proc_link(pid, name);
}

struct pids proc_numbers_in(const char *folder)
{
	CLEANUP(closedir_at) DIR *entries = opendir(folder);
	struct pids pids = { 0 };
	uint64_t number;

	for (struct dirent *entry; entries && (entry = readdir(entries));)
		if (text_to_u64(entry->d_name, &number))
			vec_push(&pids.list, (pid_t)number);
	return pids;
}

struct pids proc_threads(pid_t pid)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/task", pid);

	return proc_numbers_in(folder);
}

bool pids_hold(const struct pids *pids, pid_t pid)
{
	return vec_find(each, &pids->list, *each == pid);
}

void pids_deinit(struct pids *pids)
{
	free(pids->list.items);
}

/* What follows "\nNAME:", or "" if there is no such line. */
static const char *status_field(const char *text, const char *name)
{
	AUTO_FREE char *label = xasprintf("\n%s:\t", name);
	const char *line = strstr(text, label);

	return line ? line + strlen(label) : "";
}

static pid_t status_pid(const char *text, const char *name)
{
	return (pid_t)strtol(status_field(text, name), NULL, 10);
}

/* The last of a list with an id for each nested namespace, or 0. */
static pid_t innermost_pid(const char *text, const char *name)
{
	const char *list = status_field(text, name);
	const char *tab = memrchr(list, '\t', strcspn(list, "\n"));

	return (pid_t)strtol(tab ? tab : list, NULL, 10);
}

bool proc_read_status(pid_t tid, struct proc_status *status)
{
	AUTO_FREE char *text = proc_read(tid, "status", NULL);
	char *next;

	if (!text || !*text)
		return false;
	*status = (struct proc_status){
		.state = *status_field(text, "State"),
		.pid = status_pid(text, "Tgid"),
		.inner_pid = innermost_pid(text, "NStgid") ?: status_pid(text, "Tgid"),
		.inner_tid = innermost_pid(text, "NSpid") ?: status_pid(text, "Pid"),
		.parent_pid = status_pid(text, "PPid"),
		.tracer_tid = status_pid(text, "TracerPid"),
		.capabilities = strtoull(status_field(text, "CapEff"), NULL, 16),
		.blocked = strtoull(status_field(text, "SigBlk"), NULL, 16),
		.ignored = strtoull(status_field(text, "SigIgn"), NULL, 16),
		.caught = strtoull(status_field(text, "SigCgt"), NULL, 16),
		.pending = strtoull(status_field(text, "ShdPnd"), NULL, 16),
		.has_seccomp_filter = *status_field(text, "Seccomp") == '2',
	};
	status->real_uid = (uid_t)strtoul(status_field(text, "Uid"), &next, 10);
	status->effective_uid = (uid_t)strtoul(next, NULL, 10);
	return true;
}

bool proc_has_exited(pid_t tid)
{
	struct proc_status status;

	return !proc_read_status(tid, &status) || status.state == 'Z' || status.state == 'X';
}

pid_t proc_live_thread(pid_t pid)
{
	if (!proc_has_exited(pid))
		return pid;

	CLEANUP(pids_deinit) struct pids threads = proc_threads(pid);

	vec_each(tid, &threads.list)
		if (!proc_has_exited(*tid))
			return *tid;
	/* A thread that calls exec takes the main one's id. */
	return proc_has_exited(pid) ? 0 : pid;
}

bool proc_descends_from(pid_t pid, pid_t ancestor)
{
	struct proc_status status;

	for (unsigned depth = 0; depth < ANCESTRY_LIMIT && proc_read_status(pid, &status);
	     depth++) {
		pid = status.parent_pid;
		if (pid == ancestor)
			return true;
	}
	return false;
}

/* The fields of a `stat` file, numbered as in proc(5). */
enum {
	STATE = 3,
	PARENT,
	USER_TIME = 14,
	SYSTEM_TIME,
	REAPED_USER_TIME,
	REAPED_SYSTEM_TIME,
	START_TIME = 22,
	ARG_START = 48,
	ENV_END = 51
};

static bool read_stat_fields(pid_t pid, const char *name, uint64_t fields[ENV_END + 1])
{
	AUTO_FREE char *text = proc_read(pid, name, NULL);
	/* The second field is the program's name, which may hold anything. */
	char *rest = text ? strrchr(text, ')') : NULL;

	if (!rest)
		return false;
	strsep(&rest, " ");
	for (size_t i = STATE; i <= ENV_END; i++)
		fields[i] = rest ? strtoull(strsep(&rest, " "), NULL, 10) : 0;
	return true;
}

static uint64_t ms_of_ticks(uint64_t ticks)
{
	return ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

bool proc_read_stat(pid_t pid, struct proc_stat *stat)
{
	uint64_t fields[ENV_END + 1];

	if (!read_stat_fields(pid, "stat", fields))
		return false;
	*stat = (struct proc_stat){
		.parent_pid = (pid_t)fields[PARENT],
		.start_ticks = fields[START_TIME],
		.arguments_start = fields[ARG_START],
		.environment_end = fields[ENV_END],
		.cpu_ms = ms_of_ticks(fields[USER_TIME] + fields[SYSTEM_TIME]),
		.reaped_cpu_ms = ms_of_ticks(fields[REAPED_USER_TIME] + fields[REAPED_SYSTEM_TIME]),
	};
	return true;
}

bool proc_read_counters(pid_t pid, pid_t tid, struct proc_counters *counters)
{
	AUTO_FREE char *stat = xasprintf("task/%d/stat", tid);
	AUTO_FREE char *text = proc_read(tid, "status", NULL);
	AUTO_FREE char *io_name = xasprintf("task/%d/io", tid);
	AUTO_FREE char *io = proc_read(pid, io_name, NULL);
	const char *switches = text ? status_field(text, "voluntary_ctxt_switches") : "";
	uint64_t fields[ENV_END + 1];

	if (!*switches || !read_stat_fields(pid, stat, fields))
		return false;
	*counters = (struct proc_counters){
		.is_runnable = *status_field(text, "State") == 'R',
		.cpu_ms = ms_of_ticks(fields[USER_TIME] + fields[SYSTEM_TIME]),
		.voluntary_switches = strtoull(switches, NULL, 10),
		.involuntary_switches =
			strtoull(status_field(text, "nonvoluntary_ctxt_switches"), NULL, 10),
		.bytes_read = io && text_starts_with(io, "rchar:") ?
				      strtoll(io + strlen("rchar:"), NULL, 10) :
				      -1,
	};
	/* Sandboxes such as gVisor report zeros. A thread that was ever stopped has switched. */
	return counters->voluntary_switches;
}

uint64_t proc_age_ns(pid_t pid)
{
	uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	struct proc_stat stat;

	return proc_read_stat(pid, &stat) ? clock_ns(CLOCK_BOOTTIME) - stat.start_ticks * tick_ns :
					    0;
}

char *proc_program(pid_t pid)
{
	static const char deleted[] = " (deleted)";
	AUTO_FREE char *path = proc_link(pid, "exe");

	if (!path) {
		AUTO_FREE char *name = proc_read(pid, "comm", NULL);

		return xasprintf("%.*s", name ? (int)strcspn(name, "\n") : 0, name ? name : "");
	}
	if (text_ends_with(path, deleted))
		path[strlen(path) - strlen(deleted)] = '\0';
	return xstrdup(basename(path));
}

int proc_find_descriptor(pid_t pid, const char *ending)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
	CLEANUP(pids_deinit) struct pids descriptors = proc_numbers_in(folder);

	vec_each(fd, &descriptors.list) {
		AUTO_FREE char *target = proc_descriptor_target(pid, *fd);

		if (target && text_ends_with(target, ending))
			return *fd;
	}
	return -1;
}

bool proc_read_call(pid_t tid, struct proc_call *call)
{
	AUTO_FREE char *text = proc_read(tid, "syscall", NULL);
	char *rest;

	*call = (struct proc_call){ .number = strtoll(text ?: "", &rest, 10) };
	for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
		call->arguments[i] = strtoull(rest, &rest, 16);
	call->stack_pointer = strtoull(rest, &rest, 16);
	call->pc = strtoull(rest, NULL, 16);
	return call->pc;
}

void proc_set_oom_score(int score)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/oom_score_adj", "we");

	if (file)
		fprintf(file, "%d", score);
}

struct error *proc_gone(void)
{
	return error_coded(ESRCH, "the process has exited, or is not on this host");
}
