/* Collects warnings about files in --debug-dir or --sysroot that are from another build. A file
 * that matches any module or code object of the job gets none. */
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

/* Whether the user gave any place to look for files. */
static inline bool search_has_offers(const struct file_search *search)
{
	return search->debug_dirs.count || search->sysroot || search->use_debuginfod;
}

/* OFFERS must not move. */
void offers_init(struct offers *offers, const struct file_search *search);
void offers_warn(struct offers *offers, void (*warn)(struct error *));
void offers_deinit(struct offers *offers);
