#include "schema/base/map.h"

#include <string.h>

#include "schema/base/alloc.h"

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
	/* Four independent chains let the CPU overlap their multiplications. */
	uint64_t chains[4] = { seed, seed + 1, seed + 2, seed + 3 }, words[4];
	const uint8_t *next = data;
	size_t left = size;

	for (; left >= sizeof(words); left -= sizeof(words), next += sizeof(words)) {
		memcpy(words, next, sizeof(words));
#pragma GCC unroll 4
		for (size_t i = 0; i < COUNT_OF(chains); i++)
			chains[i] = hash_mix(chains[i], words[i]);
	}
	memset(words, 0, sizeof(words));
	if (left)
		memcpy(words, next, left);

	uint64_t hash = size;

	for (size_t i = 0; i < COUNT_OF(chains); i++)
		hash = hash_mix(hash, hash_mix(chains[i], words[i]));
	return hash;
}

uint64_t hash_string(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text, strlen(text));
}

static struct map_entry *find_entry(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = hash_mix(0, key) & mask;

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & mask;
	return &map->entries[at];
}

uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? find_entry(map, key)->value : 0;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*find_entry(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count * 2 >= map->capacity)
		grow(map);

	struct map_entry *entry = find_entry(map, key);

	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map->count = 0;
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

void map_deinit_freeing(struct map *map, void (*destroy)(void *))
{
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			destroy((void *)(uintptr_t)map->entries[i].value);
	map_deinit(map);
}
