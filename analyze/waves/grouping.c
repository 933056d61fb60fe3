#include "analyze/waves/grouping.h"

#include "schema/base/bits.h"

/* Finds the number that goes with KEY. True if it is a new one. */
static bool claim(struct map *numbers, uint64_t key, size_t *number)
{
	uint64_t known = map_get(numbers, key);

	*number = known ? known - 1 : numbers->count;
	if (!known)
		map_put(numbers, key, *number + 1);
	return !known;
}

/* Indices come in rising order, and a repeat counts once. */
static void tally_add(struct tally *tally, size_t index)
{
	if (!tally->count)
		tally->first = index;
	tally->count += !tally->count || tally->last != index;
	tally->last = index;
}

static int compare_values(const struct argument_value *a, const struct argument_value *b)
{
	return a->level != b->level ? COMPARE(a->level, b->level) :
				      COMPARE(a->position, b->position);
}

/* Moves *NEXT up to VALUE's parameter, and says whether that has the same value in all lanes. */
static bool advance_to(const struct argument_value *values, size_t count, size_t *next,
		       const struct argument_value *value)
{
	while (*next < count && compare_values(&values[*next], value) < 0)
		++*next;
	if (*next == count)
		return false;

	const struct argument_value *found = &values[*next];

	return compare_values(found, value) == 0 && found->value == value->value && !found->lanes &&
	       !value->lanes && found->in_group == value->in_group;
}

static void narrow_shared_values(struct wave_group *group, const struct behaviour *behaviour)
{
	size_t kept = 0, next = 0;

	if (behaviour == group->first_behaviour) {
		for (size_t i = 0; i < behaviour->value_count; i++)
			if (behaviour->values[i].in_group && !behaviour->values[i].lanes)
				vec_push(&group->shared, behaviour->values[i]);
		return;
	}
	vec_each(value, &group->shared) {
		if (!advance_to(behaviour->values, behaviour->value_count, &next, value))
			continue;
		value->is_entry_value &= behaviour->values[next].is_entry_value;
		group->shared.items[kept++] = *value;
	}
	group->shared.count = kept;
}

struct numberings {
	struct map classes, groups, wait_sets, argument_sets, shapes;
};

static void add_class(struct wave_grouping *grouping, struct numberings *numbers,
		      const struct behaviour *behaviour)
{
	struct wave_class class = { behaviour, .wait_set = NO_SET };
	size_t set;

	if (claim(&numbers->groups, behaviour->placement->group_hash, &class.group))
		vec_push(&grouping->groups, { .first_behaviour = behaviour });
	narrow_shared_values(&grouping->groups.items[class.group], behaviour);
	if (behaviour->run_count) {
		/* Words may be named after kernel arguments, so each dispatch has its own sets. */
		if (claim(&numbers->wait_sets,
			  hash_mix(behaviour->waits_hash, (uintptr_t)behaviour->dispatch), &set))
			vec_push(&grouping->wait_sets, grouping->classes.count);
		class.wait_set = (int64_t)set;
	}
	vec_push(&grouping->classes, class);
}

static size_t count_wave(struct wave_grouping *grouping, struct numberings *numbers, size_t index)
{
	const struct wave_summary *wave = &grouping->waves[index];
	size_t number;

	if (claim(&numbers->classes, wave->behaviour->hash, &number))
		add_class(grouping, numbers, wave->behaviour);

	struct wave_class *class = &grouping->classes.items[number];
	struct wave_group *group = &grouping->groups.items[class->group];

	grouping->class_of_wave[index] = (uint32_t)number;
	tally_add(&class->waves, index);
	tally_add(&group->waves, index);
	group->by_state[wave->behaviour->state]++;
	group->active_lanes += (size_t)__builtin_popcountll(wave->exec);
	return number;
}

DEFINE_ORDER(compare_members, struct shape_member, class)

/* Returns how many are left. */
static size_t combine_members(struct shape_member *members, size_t count)
{
	size_t kept = 0;

	qsort(members, count, sizeof(*members), compare_members);
	for (size_t i = 0; i < count; i++) {
		if (kept && members[kept - 1].class == members[i].class) {
			members[kept - 1].wave_count++;
			members[kept - 1].wave_mask |= members[i].wave_mask;
		} else {
			members[kept++] = members[i];
		}
	}
	return kept;
}

static void count_workgroup(struct wave_grouping *grouping, struct numberings *numbers,
			    const struct gpu_workgroup *source)
{
	size_t index = grouping->workgroups.count;
	struct workgroup_summary workgroup = { 0 };
	struct shape shape = { .first_member = grouping->members.count };
	struct shape_member *members = vec_extend(&grouping->members, source->wave_count);

	for (size_t i = 0; i < source->wave_count; i++) {
		const struct wave_summary *wave = &grouping->waves[source->first_wave + i];
		size_t class = count_wave(grouping, numbers, source->first_wave + i);
		struct tally *seen =
			&grouping->groups.items[grouping->classes.items[class].group].workgroups;

		shape.group_count += !seen->count || seen->last != index;
		tally_add(seen, index);
		members[i] = (struct shape_member){ class, 1, 0 };
		if (wave->has_identity) {
			/* No workgroup has more than 32 waves, so a higher number is junk. */
			members[i].wave_mask =
				wave->wave_in_group < 32 ? UINT64_C(1) << wave->wave_in_group : 0;
			workgroup.identity = wave;
		}
		if (wave->behaviour->dispatch)
			workgroup.dispatch = wave->behaviour->dispatch;
	}
	shape.member_count = combine_members(members, source->wave_count);
	grouping->members.count = shape.first_member;
	if (claim(&numbers->shapes, hash_bytes(0, members, shape.member_count * sizeof(*members)),
		  &workgroup.shape)) {
		grouping->members.count += shape.member_count;
		vec_push(&grouping->shapes, shape);
	}
	tally_add(&grouping->shapes.items[workgroup.shape].workgroups, index);
	vec_push(&grouping->workgroups, workgroup);
}

/* Makes a set of VALUES, less those that the group EXCEPT shares. That may be NULL. */
static int64_t add_argument_set(struct wave_grouping *grouping, struct numberings *numbers,
				const struct argument_value *values, size_t count,
				const struct wave_group *except)
{
	struct argument_set set = { .first = grouping->values.count };
	size_t next = 0, number;

	for (size_t i = 0; i < count; i++)
		if (!except ||
		    !advance_to(except->shared.items, except->shared.count, &next, &values[i]))
			vec_push(&grouping->values, values[i]);
	set.count = grouping->values.count - set.first;
	if (!set.count)
		return NO_SET;
	if (claim(&numbers->argument_sets,
		  hash_argument_values(&grouping->values.items[set.first], set.count), &number))
		vec_push(&grouping->argument_sets, set);
	else
		grouping->values.count = set.first;
	return (int64_t)number;
}

void classify_waves(const struct gpu_state *gpu, const struct wave_summary *waves,
		    struct wave_grouping *grouping)
{
	struct numberings numbers = { 0 };

	grouping->waves = waves;
	grouping->class_of_wave = xcalloc(gpu->waves.count + 1, sizeof(*grouping->class_of_wave));
	vec_each(workgroup, &gpu->workgroups)
		count_workgroup(grouping, &numbers, workgroup);
	vec_each(group, &grouping->groups)
		group->shared_set = add_argument_set(grouping, &numbers, group->shared.items,
						     group->shared.count, NULL);
	vec_each(class, &grouping->classes)
		class->argument_set = add_argument_set(grouping, &numbers, class->behaviour->values,
						       class->behaviour->value_count,
						       &grouping->groups.items[class->group]);
	map_deinit(&numbers.classes);
	map_deinit(&numbers.groups);
	map_deinit(&numbers.wait_sets);
	map_deinit(&numbers.argument_sets);
	map_deinit(&numbers.shapes);
}

void grouping_deinit(struct wave_grouping *grouping)
{
	vec_each(group, &grouping->groups)
		free(group->shared.items);
	free(grouping->class_of_wave);
	free(grouping->classes.items);
	free(grouping->groups.items);
	free(grouping->workgroups.items);
	free(grouping->shapes.items);
	free(grouping->members.items);
	free(grouping->wait_sets.items);
	free(grouping->argument_sets.items);
	free(grouping->values.items);
}
