#include "schema/host/descriptors.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "schema/base/map.h"
#include "schema/base/text.h"

enum { OPEN_FILE_LIMIT = 1 << 16, GENERATION_LIMIT = 8 };

struct open_file {
	pid_t pid;
	uint64_t link_hash;
	mode_t access; /* S_IRUSR and S_IWUSR */
};

static void list_open_files(struct descriptor_finder *finder, pid_t pid)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
	CLEANUP(pids_deinit) struct pids descriptors = proc_numbers_in(folder);

	vec_each(fd, &descriptors.list) {
		if (finder->open_files.count == OPEN_FILE_LIMIT)
			return;

		AUTO_FREE char *path = xasprintf("%s/%d", folder, *fd);
		AUTO_FREE char *link = proc_descriptor_target(pid, *fd);
		struct stat status;

		if (link && lstat(path, &status) == 0)
			vec_push(&finder->open_files,
				 { pid, hash_string(0, link), status.st_mode });
	}
}

static bool descends_from(const struct map *parents, uint64_t pid, uint64_t ancestor)
{
	for (unsigned i = 0; i < GENERATION_LIMIT && pid && pid != ancestor; i++)
		pid = map_get(parents, pid);
	return pid == ancestor;
}

/* Pipes are inherited, so only relatives' descriptors are read, and not those of every process. */
static void find_relatives(struct descriptor_finder *finder)
{
	if (finder->has_relatives)
		return;
	finder->has_relatives = true;

	CLEANUP(pids_deinit) struct pids all = proc_numbers_in("/proc");
	CLEANUP(map_deinit) struct map parents = { 0 };
	uint64_t self = (uint64_t)finder->pid;
	struct proc_stat stat;

	vec_each(pid, &all.list)
		if (proc_read_stat(*pid, &stat) && stat.parent_pid)
			map_put(&parents, (uint64_t)*pid, (uint64_t)stat.parent_pid);

	uint64_t own_parent = map_get(&parents, self);

	vec_each(pid, &all.list) {
		uint64_t parent = map_get(&parents, (uint64_t)*pid);

		if (parent == self)
			vec_push(&finder->children.list, *pid);
		if ((uint64_t)*pid == own_parent || (parent == own_parent && parent > 1) ||
		    descends_from(&parents, (uint64_t)*pid, self))
			list_open_files(finder, *pid);
	}
}

const struct pids *descriptor_finder_children(struct descriptor_finder *finder)
{
	find_relatives(finder);
	return &finder->children;
}

static void add_holders(struct descriptor_finder *finder, const char *link, mode_t access,
			struct pids *holders)
{
	uint64_t hash = hash_string(0, link);

	find_relatives(finder);
	vec_each(file, &finder->open_files)
		if (file->link_hash == hash && file->access & access &&
		    !pids_hold(holders, file->pid))
			vec_push(&holders->list, file->pid);
}

/* Splits the next line of a table in /proc into words. Returns their number, or 0 at the end. */
static size_t next_row(char **text, const char *words[], size_t limit)
{
	char *line = strsep(text, "\n"), *rest;
	size_t count = 0;

	for (char *word = line ? strtok_r(line, " ", &rest) : NULL; word && count < limit;
	     word = strtok_r(NULL, " ", &rest))
		words[count++] = word;
	return count;
}

enum { TCP4_TABLE, TCP6_TABLE, UNIX_TABLE };
enum { TCP_LOCAL = 1, TCP_REMOTE, TCP_STATE, TCP_INODE = 9, UNIX_INODE = 6, UNIX_PATH };

/* A copy, for next_row to cut up. */
static char *socket_table(struct descriptor_finder *finder, unsigned table)
{
	static const char *const names[] = { "net/tcp", "net/tcp6", "net/unix" };

	if (!finder->socket_tables[table])
		finder->socket_tables[table] =
			proc_read(finder->pid, names[table], NULL) ?: xstrdup("");
	return xstrdup(finder->socket_tables[table]);
}

/* The kernel prints an address as 32-bit words in hex, then a colon and the port. */
static char *endpoint_text(const char *hex)
{
	uint32_t words[4] = { 0 };
	size_t length = strcspn(hex, ":"), count = length / 8;
	char address[INET6_ADDRSTRLEN] = "", word[9] = "";

	for (size_t i = 0; i < count && i < COUNT_OF(words); i++)
		words[i] = (uint32_t)strtoul(memcpy(word, hex + 8 * i, 8), NULL, 16);
	inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof(address));
	return xasprintf(count == 1 ? "%s:%lu" : "[%s]:%lu", address,
			 strtoul(hex + length + !!hex[length], NULL, 16));
}

static void add_tcp_peers(struct descriptor_finder *finder, unsigned table, const char *ours[],
			  struct pids *peers)
{
	AUTO_FREE char *text = socket_table(finder, table);
	const char *row[TCP_INODE + 1];

	for (char *rest = text; next_row(&rest, row, COUNT_OF(row)) == COUNT_OF(row);) {
		if (strcmp(row[TCP_LOCAL], ours[TCP_REMOTE]) == 0 &&
		    strcmp(row[TCP_REMOTE], ours[TCP_LOCAL]) == 0) {
			AUTO_FREE char *link = xasprintf("socket:[%s]", row[TCP_INODE]);

			add_holders(finder, link, S_IRUSR | S_IWUSR, peers);
		}
	}
}

static char *name_socket(struct descriptor_finder *finder, uint64_t inode, struct pids *peers)
{
	static const char listening[] = "0A";
	const char *row[TCP_INODE + 1];

	for (unsigned table = TCP4_TABLE; table <= UNIX_TABLE; table++) {
		AUTO_FREE char *text = socket_table(finder, table);
		size_t column = table == UNIX_TABLE ? UNIX_INODE : TCP_INODE, count;

		for (char *rest = text; (count = next_row(&rest, row, COUNT_OF(row))) > column;) {
			if (strtoull(row[column], NULL, 10) != inode)
				continue;
			if (table == UNIX_TABLE)
				return count > UNIX_PATH ? xstrdup(row[UNIX_PATH]) : NULL;
			if (strcmp(row[TCP_STATE], listening) == 0)
				return endpoint_text(row[TCP_LOCAL]);
			add_tcp_peers(finder, table, row, peers);
			return endpoint_text(row[TCP_REMOTE]);
		}
	}
	return NULL;
}

/* A plain stat could block on the very file server that the job waits for. */
static bool read_status(const struct descriptor_finder *finder, int fd, struct statx *status)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", finder->pid, fd);

	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, status) == 0;
}

static const char *kind_of_link(const char *link)
{
	if (text_starts_with(link, "/dev/pts/") || text_starts_with(link, "/dev/tty"))
		return "terminal";
	if (strcmp(link, "/dev/kfd") == 0 || text_starts_with(link, "/dev/nvidia") ||
	    text_starts_with(link, "/dev/dri/"))
		return "gpu";
	return link[0] == '/' ? "file" : "event";
}

bool descriptor_describe(struct descriptor_finder *finder, int fd, bool is_writing,
			 struct descriptor *descriptor, struct pids *peers)
{
	AUTO_FREE char *link = proc_descriptor_target(finder->pid, fd);
	struct statx status;

	if (!link || !read_status(finder, fd, &status))
		return false;
	*descriptor = (struct descriptor){ .kind = kind_of_link(link) };
	if (S_ISFIFO(status.stx_mode)) {
		descriptor->kind = "pipe";
		add_holders(finder, link, is_writing ? S_IRUSR : S_IWUSR, peers);
	}
	if (S_ISSOCK(status.stx_mode))
		*descriptor =
			(struct descriptor){ "socket", name_socket(finder, status.stx_ino, peers) };
	else if (link[0] == '/')
		descriptor->name = TAKE(link);
	return true;
}

/* /proc/locks has "1: POSIX ADVISORY WRITE 77 08:02:1234 0 EOF" for a lock, and after it the same
 * with "->" as its second word for each waiter. A waiter that was just resumed may not be listed
 * yet. Then the holder is known only if no third process has a lock on the file. */
pid_t descriptor_lock_holder(const struct descriptor_finder *finder, int fd)
{
	enum { PID = 4, FILE_ID };
	AUTO_FREE char *text = proc_read(finder->pid, "../locks", NULL);
	const char *row[FILE_ID + 2];
	struct statx status;
	long holder = 0, sole_holder = 0;

	if (!read_status(finder, fd, &status))
		return 0;

	AUTO_FREE char *inode = xasprintf(":%llu", status.stx_ino);

	for (char *rest = text; next_row(&rest, row, COUNT_OF(row)) == COUNT_OF(row);) {
		if (strcmp(row[1], "->") != 0) {
			holder = strtol(row[PID], NULL, 10);
			if (text_ends_with(row[FILE_ID], inode))
				sole_holder = !sole_holder || sole_holder == holder ? holder : -1;
		} else if (strtol(row[PID + 1], NULL, 10) == finder->pid &&
			   text_ends_with(row[FILE_ID + 1], inode)) {
			return holder > 0 ? (pid_t)holder : 0;
		}
	}
	/* If that is the process itself, it has got the lock meanwhile. */
	return sole_holder > 0 && sole_holder != finder->pid ? (pid_t)sole_holder : 0;
}

void descriptor_finder_deinit(struct descriptor_finder *finder)
{
	pids_deinit(&finder->children);
	free(finder->open_files.items);
	for (size_t i = 0; i < COUNT_OF(finder->socket_tables); i++)
		free(finder->socket_tables[i]);
}
