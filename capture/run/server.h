/* The watcher's side of remote.h. */
#pragma once

#include "capture/run/tasks.h"

struct server {
	int listener, handle; /* -1 if it is not serving */
};

MUST_CHECK struct error *server_open(struct server *server);
/* Call this when the listener is readable. */
void server_answer(const struct server *server, struct tasks *tasks);
void server_close(struct server *server);
