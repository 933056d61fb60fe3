#include "analyze/db/batch.h"
#include "analyze/db/load/store.h"

#define ID(kind, number) SQL_INT(out->first[kind] + (int64_t)(number))
#define SET_ID(kind, number) SQL_INT_IF((number) != NO_SET, out->first[kind] + (number))
#define DISPATCH_ID(dispatch)                                                               \
	SQL_INT_IF(dispatch, (dispatch) ? out->first[ID_DISPATCH] +                         \
						  ((dispatch)-out->gpu->dispatches.items) : \
					  0)

struct wave_rows {
	struct db *db;
	struct ids *ids;
	const int64_t *first;
	const struct gpu_state *gpu;
	const struct wave_grouping *grouping;
};

static void store_groups(const struct wave_rows *out)
{
	vec_each(group, &out->grouping->groups) {
		const struct behaviour *first = group->first_behaviour;
		int64_t group_id = store_group(out->db, out->ids, first->placement);

		db_insert(out->db, "snapshot_groups", ID(ID_SNAPSHOT, 0), SQL_INT(group_id),
			  SQL_INT(group->waves.count), SQL_INT(group->workgroups.count),
			  SQL_INT(group->by_state[WAVE_WAITING]),
			  SQL_INT(group->by_state[WAVE_BARRIER]),
			  SQL_INT(group->by_state[WAVE_RUNNING]),
			  SQL_INT(group->by_state[WAVE_STOPPED]),
			  SQL_INT(group->by_state[WAVE_UNKNOWN]), SQL_INT(group->active_lanes),
			  SQL_INT_IF(first->placement->stack->frames.count, first->site_pc),
			  SET_ID(ID_ARGUMENT_SET, group->shared_set),
			  ID(ID_WAVE, group->waves.first), ID(ID_WAVE, group->waves.last),
			  SQL_INT_IF(first->fault.size, first->fault.start),
			  SQL_INT_IF(first->fault.size, first->fault.size));
	}
}

static void store_classes(const struct wave_rows *out)
{
	vec_each(class, &out->grouping->classes) {
		const struct behaviour *behaviour = class->behaviour;
		int64_t group_id = store_group(out->db, out->ids, behaviour->placement);

		db_insert(out->db, "wave_classes",
			  ID(ID_CLASS, class - out->grouping->classes.items), ID(ID_SNAPSHOT, 0),
			  DISPATCH_ID(behaviour->dispatch), SQL_INT(group_id),
			  SQL_TEXT(wave_state_name(behaviour->state)), SQL_TEXT(behaviour->reason),
			  SQL_INT(behaviour->has_deadline), SET_ID(ID_WAIT_SET, class->wait_set),
			  SET_ID(ID_ARGUMENT_SET, class->argument_set),
			  SET_ID(ID_ARGUMENT_SET,
				 out->grouping->groups.items[class->group].shared_set),
			  SQL_INT(class->waves.count), ID(ID_WAVE, class->waves.first),
			  ID(ID_WAVE, class->waves.last));
	}
}

static void store_shapes(const struct wave_rows *out)
{
	const struct wave_grouping *grouping = out->grouping;

	for (size_t i = 0; i < grouping->shapes.count; i++) {
		const struct shape *shape = &grouping->shapes.items[i];
		const struct shape_member *members = &grouping->members.items[shape->first_member];
		size_t example = shape->workgroups.first;

		db_insert(out->db, "shapes", ID(ID_SHAPE, i), ID(ID_SNAPSHOT, 0),
			  DISPATCH_ID(grouping->workgroups.items[example].dispatch),
			  SQL_INT(shape->member_count), SQL_INT(shape->group_count),
			  SQL_INT(out->gpu->workgroups.items[example].wave_count),
			  SQL_INT(shape->workgroups.count), ID(ID_WORKGROUP, example),
			  ID(ID_WORKGROUP, shape->workgroups.last));
		for (size_t m = 0; m < shape->member_count; m++)
			db_insert(out->db, "shape_members", ID(ID_SHAPE, i),
				  ID(ID_CLASS, members[m].class), SQL_INT(members[m].wave_count),
				  SQL_INT_IF(members[m].wave_mask, members[m].wave_mask));
	}
}

static void store_workgroup(const struct wave_rows *out, size_t index)
{
	static const struct wave_summary nameless;
	const struct gpu_workgroup *source = &out->gpu->workgroups.items[index];
	const struct workgroup_summary *workgroup = &out->grouping->workgroups.items[index];
	const struct wave_summary *identity = workgroup->identity ? workgroup->identity : &nameless;
	size_t end = source->first_wave + source->wave_count;

	db_insert(out->db, "workgroups", ID(ID_WORKGROUP, index), ID(ID_SNAPSHOT, 0),
		  SQL_INT(source->queue->queue_id), DISPATCH_ID(workgroup->dispatch),
		  SQL_INT_IF(identity->has_identity, identity->workgroup[0]),
		  SQL_INT_IF(identity->has_identity, identity->workgroup[1]),
		  SQL_INT_IF(identity->has_identity, identity->workgroup[2]),
		  ID(ID_SHAPE, workgroup->shape), ID(ID_WAVE, source->first_wave),
		  ID(ID_WAVE, end - 1),
		  SQL_INT(out->gpu->waves.items[source->first_wave].lane_count));
	for (size_t i = source->first_wave; i < end; i++) {
		const struct wave_summary *wave = &out->grouping->waves[i];
		int64_t stack_id = store_stack(out->db, out->ids, wave->stack);

		db_insert(out->db, "wave_rows", ID(ID_WAVE, i), ID(ID_WORKGROUP, index),
			  ID(ID_CLASS, out->grouping->class_of_wave[i]), SQL_INT(stack_id),
			  SQL_INT_IF(wave->has_identity, wave->wave_in_group),
			  SQL_INT_IF(wave->is_read, wave->pc),
			  SQL_INT_IF(wave->is_read, wave->exec));
	}
}

static void store_argument_set(const struct wave_rows *out, size_t number)
{
	const struct argument_set *set = &out->grouping->argument_sets.items[number];

	for (size_t i = set->first; i < set->first + set->count; i++) {
		const struct argument_value *value = &out->grouping->values.items[i];

		db_insert(out->db, "argument_values", ID(ID_ARGUMENT_SET, number),
			  SQL_INT(value->level), SQL_INT(value->position),
			  SQL_INT(value->lanes ? __builtin_ctzll(value->lanes) : 0),
			  SQL_INT_IF(value->lanes, value->lanes), SQL_INT(value->value),
			  SQL_INT(value->step), SQL_INT(value->in_group),
			  SQL_INT(value->is_entry_value));
	}
}

void store_waves(struct db *db, struct ids *ids, const int64_t first[ID_KINDS],
		 const struct gpu_state *gpu, const struct wave_grouping *grouping)
{
	const struct wave_rows out = { db, ids, first, gpu, grouping };

	store_groups(&out);
	store_classes(&out);
	store_shapes(&out);
	for (size_t i = 0; i < grouping->workgroups.count; i++)
		store_workgroup(&out, i);
	for (size_t i = 0; i < grouping->argument_sets.count; i++)
		store_argument_set(&out, i);
}
