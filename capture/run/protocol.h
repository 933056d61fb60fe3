/* What passes between `shmemcap PID` and a watcher: one request and one reply.
 *
 * The watcher's socket has no name left in the file system. The watcher holds a descriptor for it,
 * and a client connects through /proc/WATCHER/fd. So it reaches into containers, only those who
 * could trace the watcher can reach it, and kill -9 leaves nothing behind. */
#pragma once

#include <sys/socket.h>

#include "capture/snapshot/snapshot.h"

#define SOCKET_NAME "shmemcap-run.socket"

/* The output comes with it, as a descriptor. */
struct request {
	char version[32];
	pid_t pid; /* as the watcher numbers it */
	struct occasion occasion;
	char options[16384];
};

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

struct reply {
	bool failed; /* then summary.failure says why */
	int code;
	struct snapshot_summary summary;
};

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')
