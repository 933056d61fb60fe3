#include "analyze/input/code_store.h"

#include <pthread.h>

#include "schema/base/map.h"

struct stored_image {
	pthread_mutex_t loading;
	struct code_image *image;
};

struct code_store {
	pthread_mutex_t lock;
	struct map images;
};

struct code_store *code_store_create(void)
{
	struct code_store *store = xcalloc(1, sizeof(*store));

	pthread_mutex_init(&store->lock, NULL);
	return store;
}

static void stored_image_destroy(void *value)
{
	struct stored_image *stored = value;

	code_image_destroy(stored->image);
	pthread_mutex_destroy(&stored->loading);
	free(stored);
}

void code_store_destroy(struct code_store *store)
{
	if (!store)
		return;
	map_deinit_freeing(&store->images, stored_image_destroy);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

static struct stored_image *find_or_add(struct code_store *store, uint64_t key)
{
	pthread_mutex_lock(&store->lock);
	struct stored_image *stored = map_get_pointer(&store->images, key);

	if (!stored) {
		stored = xcalloc(1, sizeof(*stored));
		pthread_mutex_init(&stored->loading, NULL);
		map_put_pointer(&store->images, key, stored);
	}
	pthread_mutex_unlock(&store->lock);
	return stored;
}

struct error *code_store_get(struct code_store *store, uint64_t key, code_loader *load,
			     void *context, struct code_image **image)
{
	struct stored_image *stored = find_or_add(store, key);

	pthread_mutex_lock(&stored->loading);
	struct error *error = stored->image ? NULL : load(context, &stored->image);

	if (!error)
		*image = stored->image;
	pthread_mutex_unlock(&stored->loading);
	return error;
}
