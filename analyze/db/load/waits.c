#include "analyze/db/load/waits.h"

#include "analyze/db/batch.h"
#include "schema/base/bits.h"

enum { NEIGHBOUR_REACH = 4, RUNS_WITH_NEIGHBOURS = 16 };

/* Splits RUN wherever its words cross into another region. */
static void name_run(struct named_waits *waits, const struct launch *launch,
		     struct named_run *named, struct wait_run run)
{
	for (;;) {
		uint64_t address = run.first.address, end;

		named->region = name_word(&waits->namer, launch, run.first.in_lds, address, &end);
		named->run = run;
		if (run.count > 1)
			named->run.count = (uint32_t)MIN(
				run.count,
				end > address ? (end - address - 1) / run.stride + 1 : 1);
		vec_push(&waits->runs, *named);
		named->number++;
		run.count -= named->run.count;
		if (!run.count)
			return;
		run.first.address += run.stride * named->run.count;
		run.first.lanes <<= run.lane_step * named->run.count;
	}
}

static bool read_like(struct memory *memory, struct address_range lds, const struct wait *wait,
		      uint64_t address, uint64_t *value)
{
	*value = 0;
	if (!wait->size || wait->size > sizeof(*value) ||
	    (wait->in_lds && (address >= lds.size || wait->size > lds.size - address)) ||
	    !memory_read(memory, wait->in_lds ? lds.start + address : address, value, wait->size))
		return false;
	if (wait->is_signed)
		*value = (uint64_t)sign_extend(*value, 8u * wait->size);
	return true;
}

static void read_neighbours(struct named_waits *waits, const struct named_run *named,
			    struct memory *memory, struct address_range lds)
{
	const struct wait *wait = &named->run.first;
	uint64_t last = wait->address + named->run.stride * (named->run.count - 1);

	for (int distance = -NEIGHBOUR_REACH; distance <= NEIGHBOUR_REACH; distance++) {
		struct neighbour neighbour = {
			named->set,
			named->number,
			distance,
			.address = (distance < 0 ? wait->address : last) +
				   (uint64_t)(int64_t)(distance * wait->size),
		};

		if (distance && read_like(memory, lds, wait, neighbour.address, &neighbour.value))
			vec_push(&waits->neighbours, neighbour);
	}
}

void waits_name(const struct snapshot *snapshot, struct memory *memory, struct cursor facts,
		const struct wave_grouping *grouping, const struct launch *launches,
		struct named_waits *waits)
{
	const struct gpu_state *gpu = &snapshot->gpu;
	AUTO_FREE size_t *runs_of_group = xcalloc(grouping->groups.count + 1, sizeof(size_t));

	if (gpu->waves.count)
		namer_init(&waits->namer, facts, &snapshot->code);
	for (size_t set = 0; set < grouping->wait_sets.count; set++) {
		const struct wave_class *class =
			&grouping->classes.items[grouping->wait_sets.items[set]];
		const struct behaviour *behaviour = class->behaviour;
		const struct launch *launch =
			behaviour->dispatch ?
				&launches[behaviour->dispatch - gpu->dispatches.items] :
				NULL;
		struct named_run named = { .set = set };
		size_t next = waits->runs.count;

		for (size_t i = 0; i < behaviour->run_count; i++)
			name_run(waits, launch, &named, behaviour->runs[i]);
		while (next < waits->runs.count &&
		       runs_of_group[class->group]++ < RUNS_WITH_NEIGHBOURS)
			read_neighbours(waits, &waits->runs.items[next++], memory,
					gpu->waves.items[class->waves.first].workgroup->lds);
	}
}

void waits_store(struct db *db, const int64_t first[ID_KINDS], const struct named_waits *waits)
{
	vec_each(named, &waits->runs) {
		const struct wait *wait = &named->run.first;
		const struct region *region = &named->region;
		const char *op = wait->mask ? NULL : wait_op_name(wait->op);
		const char *field_op = wait->mask ? wait_op_name(wait->op) : NULL;

		db_insert(db, "wait_runs", SQL_INT(first[ID_WAIT_SET] + (int64_t)named->set),
			  SQL_INT(named->number), SQL_INT(first[ID_SNAPSHOT]),
			  SQL_INT(wait->address), SQL_INT(named->run.count),
			  SQL_INT(named->run.stride), SQL_INT(wait->lanes),
			  SQL_INT(named->run.lane_step), SQL_INT(wait->size), SQL_INT(wait->value),
			  SQL_TEXT(op), SQL_INT_IF(op, wait->awaited), SQL_INT(wait->is_signed),
			  SQL_INT(wait->is_lock), SQL_INT(wait->in_lds), SQL_TEXT(region->kind),
			  SQL_TEXT(region->name),
			  SQL_INT_IF(region->name, wait->address - region->start),
			  SQL_INT_IF(region->element_size, region->element_size),
			  SQL_INT_IF(field_op, wait->mask), SQL_TEXT(field_op),
			  SQL_INT_IF(field_op, wait->awaited), SQL_INT(wait->is_impossible),
			  SQL_INT(wait->is_mbarrier));
	}
	vec_each(neighbour, &waits->neighbours)
		db_insert(db, "neighbours", SQL_INT(first[ID_WAIT_SET] + (int64_t)neighbour->set),
			  SQL_INT(neighbour->run), SQL_INT(neighbour->distance),
			  SQL_INT(neighbour->address), SQL_INT(neighbour->value));
}

void named_waits_deinit(struct named_waits *waits)
{
	namer_deinit(&waits->namer);
	free(waits->runs.items);
	free(waits->neighbours.items);
}
