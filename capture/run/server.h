/* The watcher's side of remote.h. */
#pragma once

#include <pthread.h>

#include "capture/run/deadline.h"
#include "capture/run/tracees.h"

struct server {
	int listener, handle; /* -1 if it is not serving */
	/* A client's output may block, so each dump is written on a thread of its own. */
	VEC(pthread_t) writers;
};

MUST_CHECK struct error *server_open(struct server *server);
/* Call this when the listener is readable. */
void server_answer(struct server *server, struct tracees *tracees, struct deadline *deadline);
/* Waits for the dumps that are being written. */
void server_close(struct server *server);
