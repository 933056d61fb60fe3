#include "analyze/input/code_store.h"

struct stored_image {
	pthread_mutex_t loading;
	struct code_image *image;
};

static void stored_image_destroy(void *stored)
{
	code_image_destroy(((struct stored_image *)stored)->image);
	free(stored);
}

void code_store_deinit(struct code_store *store)
{
	map_deinit_freeing(&store->images, stored_image_destroy);
}

struct error *code_store_get(struct code_store *store, uint64_t key, code_loader *load,
			     void *context, struct code_image **image)
{
	static const struct stored_image empty = { PTHREAD_MUTEX_INITIALIZER, NULL };

	pthread_mutex_lock(&store->lock);
	if (!map_get(&store->images, key))
		map_put_pointer(&store->images, key, xmemdup(&empty, sizeof(empty)));

	struct stored_image *stored = map_get_pointer(&store->images, key);

	pthread_mutex_unlock(&store->lock);
	pthread_mutex_lock(&stored->loading);

	struct error *error = stored->image ? NULL : load(context, &stored->image);

	*image = stored->image;
	pthread_mutex_unlock(&stored->loading);
	return error;
}
