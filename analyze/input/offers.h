/* Remembers which of the files that the user offers, with --debug-dir or --sysroot, were of the
 * wrong build. One that fits any module or code object of the job is not. */
#pragma once

#include <pthread.h>

#include "schema/base/map.h"
#include "schema/host/modules.h"

struct offer {
	char *path;
	char *complaint; /* NULL once it has fitted */
};

struct offers {
	struct file_search search; /* give this to whatever searches */
	pthread_mutex_t lock;
	VEC(struct offer) list;
	struct map numbers; /* from the hash of a path to 1 + its index */
};

/* OFFERS must not move. */
void offers_init(struct offers *offers, const struct file_search *search);
void offers_warn(struct offers *offers, void (*warn)(struct error *));
void offers_deinit(struct offers *offers);
