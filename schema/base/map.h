/* Hashing, and a table from 64-bit keys to 64-bit values for hot caches. The usual libraries are
 * missing from the base repositories of RHEL and SLES. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Hashes are stored in dumps and databases, so they must never change. Not cryptographic. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
	return (hash ^ (hash >> 29)) + 1;
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);
uint64_t hash_string(uint64_t seed, const char *text);

/* All zeros is an empty map. A value of 0 means that the key is absent. */
struct map {
	struct map_entry {
		uint64_t key, value;
	} * entries;
	size_t count, capacity;
};

uint64_t map_get(const struct map *map, uint64_t key);
/* VALUE must not be 0. */
void map_put(struct map *map, uint64_t key, uint64_t value);
/* Empties the map and keeps its storage. */
void map_clear(struct map *map);
void map_deinit(struct map *map);
/* For a map whose values are allocations: frees those too. */
void map_deinit_freeing(struct map *map, void (*destroy)(void *));

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

static inline void map_put_pointer(struct map *map, uint64_t key, const void *value)
{
	map_put(map, key, (uintptr_t)value);
}
