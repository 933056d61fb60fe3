/* What lies behind a live process's descriptors, and which processes are at the other end. */
#pragma once

#include "schema/host/proc.h"

/* Caches what it reads of /proc. Set `pid`, and leave the rest zero. */
struct descriptor_finder {
	pid_t pid;
	bool has_relatives;
	struct pids children;
	VEC(struct open_file) open_files; /* of the process and its relatives */
	char *socket_tables[3];
};

struct descriptor {
	const char *kind; /* "pipe", "socket", "terminal", "gpu", "event" or "file" */
	char *name;	  /* a path, or a socket's address; NULL if it has none */
};

/* False if the descriptor is not open. Adds to PEERS those that hold the other end of a pipe or a
 * local TCP connection, among the process itself, its parent, its siblings and its descendants. */
bool descriptor_describe(struct descriptor_finder *finder, int fd, bool is_writing,
			 struct descriptor *descriptor, struct pids *peers);
/* The process that holds the file lock which this one waits for on FD, or 0. */
pid_t descriptor_lock_holder(const struct descriptor_finder *finder, int fd);
const struct pids *descriptor_finder_children(struct descriptor_finder *finder);
void descriptor_finder_deinit(struct descriptor_finder *finder);
