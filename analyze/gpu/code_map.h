/* The images that one process has loaded. */
#pragma once

#include "schema/gpu/image.h"

struct loaded_code {
	struct code_image *image;   /* not owned */
	uint64_t bias;		    /* an address in the process, less the address in the file */
	uint64_t id;		    /* the caller's own, such as a hash of the contents */
	struct address_range range; /* in the process */
	uint64_t origin; /* offsets from here are the same in every process that has this id */
};

/* All zeros is an empty map. Once it is filled, any thread may read it. */
struct code_map {
	VEC(struct loaded_code) objects; /* sorted by address */
};

void code_map_add(struct code_map *map, struct code_image *image, uint64_t bias, uint64_t id);
/* NULL if no image holds ADDRESS. */
const struct loaded_code *code_map_find(const struct code_map *map, uint64_t address);
void code_map_deinit(struct code_map *map);

/* Memory that takes what INNER lacks from the images' read-only segments. */
struct code_memory {
	struct memory memory;
	struct memory *inner;
	const struct code_map *map;
};

struct code_memory code_memory_over(struct memory *inner, const struct code_map *map);
