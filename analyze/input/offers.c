#include "analyze/input/offers.h"

#include <string.h>

static void note_offer(const struct file_search *search, const char *path, const char *complaint)
{
	struct offers *offers = CONTAINER_OF(search, struct offers, search);
	uint64_t key = hash_string(0, path);

	pthread_mutex_lock(&offers->lock);

	uint64_t number = map_get(&offers->numbers, key);

	if (!number) {
		vec_push(&offers->list, { xstrdup(path), complaint ? xstrdup(complaint) : NULL });
		map_put(&offers->numbers, key, offers->list.count);
	} else if (!complaint) {
		free(TAKE(offers->list.items[number - 1].complaint));
	}
	pthread_mutex_unlock(&offers->lock);
}

void offers_init(struct offers *offers, const struct file_search *search)
{
	*offers = (struct offers){ *search, .lock = PTHREAD_MUTEX_INITIALIZER };
	offers->search.note_offer = note_offer;
}

void offers_warn(struct offers *offers, void (*warn)(struct error *))
{
	vec_each(offer, &offers->list)
		if (offer->complaint)
			warn(error_new("%s: %s", offer->path, offer->complaint));
}

void offers_deinit(struct offers *offers)
{
	vec_each(offer, &offers->list) {
		free(offer->path);
		free(offer->complaint);
	}
	free(offers->list.items);
	map_deinit(&offers->numbers);
}
