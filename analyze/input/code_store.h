/* Shares images between the snapshots that hold the same code. Safe from any thread. */
#pragma once

#include <pthread.h>

#include "schema/base/map.h"
#include "schema/gpu/image.h"

struct code_store {
	pthread_mutex_t lock;
	struct map images;
};

void code_store_deinit(struct code_store *store);

typedef struct error *code_loader(void *context, struct code_image **image);

/* KEY is a hash of the contents. LOAD runs only until it has succeeded once for that key, and
 * other threads that want the same key wait for it. */
MUST_CHECK struct error *code_store_get(struct code_store *store, uint64_t key, code_loader *load,
					void *context, struct code_image **image);
