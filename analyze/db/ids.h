/* The ids that a database hands out. A column's name says which kind it holds. */
#pragma once

#include <stdbool.h>

#include "schema/base/map.h"

enum id_kind {
	ID_SNAPSHOT,
	ID_DISPATCH,
	ID_WORKGROUP,
	ID_WAVE,
	ID_CLASS,
	ID_SHAPE,
	ID_WAIT_SET,
	ID_ARGUMENT_SET,
	/* Snapshots share these, and a hash identifies each. */
	ID_STACK,
	ID_GROUP,
	ID_KINDS,
	ID_NONE = ID_KINDS,
};

struct ids {
	int64_t last[ID_KINDS];
	struct map by_hash[ID_KINDS]; /* for snapshots, stacks and groups */
};

enum id_kind id_kind_of(const char *column);
/* Finds the id that goes with HASH. True if it is a new one. */
bool ids_claim(struct ids *ids, enum id_kind kind, uint64_t hash, int64_t *id);
void ids_deinit(struct ids *ids);
