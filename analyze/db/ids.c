#include "analyze/db/ids.h"

#include <string.h>

#include "schema/base/alloc.h"

static const struct {
	const char *column;
	enum id_kind kind;
} id_columns[] = {
	{ "snapshot_id", ID_SNAPSHOT },
	{ "dispatch_id", ID_DISPATCH },
	{ "workgroup_id", ID_WORKGROUP },
	{ "first_workgroup_id", ID_WORKGROUP },
	{ "last_workgroup_id", ID_WORKGROUP },
	{ "wave_id", ID_WAVE },
	{ "first_wave_id", ID_WAVE },
	{ "last_wave_id", ID_WAVE },
	{ "class_id", ID_CLASS },
	{ "shape_id", ID_SHAPE },
	{ "wait_set_id", ID_WAIT_SET },
	{ "argument_set_id", ID_ARGUMENT_SET },
	{ "shared_set_id", ID_ARGUMENT_SET },
	{ "stack_id", ID_STACK },
	{ "group_id", ID_GROUP },
};

enum id_kind id_kind_of(const char *column)
{
	for (size_t i = 0; i < COUNT_OF(id_columns); i++)
		if (strcmp(id_columns[i].column, column) == 0)
			return id_columns[i].kind;
	return ID_NONE;
}

bool ids_claim(struct ids *ids, enum id_kind kind, uint64_t hash, int64_t *id)
{
	*id = (int64_t)map_get(&ids->by_hash[kind], hash);
	if (*id)
		return false;
	*id = ++ids->last[kind];
	map_put(&ids->by_hash[kind], hash, (uint64_t)*id);
	return true;
}

void ids_deinit(struct ids *ids)
{
	for (size_t kind = 0; kind < ID_KINDS; kind++)
		map_deinit(&ids->by_hash[kind]);
}
