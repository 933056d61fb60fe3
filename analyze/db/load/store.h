/* Turns what was learned of a snapshot into rows. FIRST has the snapshot's first id of each kind.
 */
#pragma once

#include "analyze/db/ids.h"
#include "analyze/db/schema.h"
#include "analyze/waves/grouping.h"
#include "analyze/waves/kernels.h"

/* Waves, workgroups, classes, shapes, groups, stacks and arguments. */
void store_waves(struct db *db, struct ids *ids, const int64_t first[ID_KINDS],
		 const struct gpu_state *gpu, const struct wave_grouping *grouping);

/* Each gives the id, and adds the rows on first use. */
int64_t store_stack(struct db *db, struct ids *ids, const struct stack *stack);
int64_t store_group(struct db *db, struct ids *ids, const struct placement *placement);

/* Devices, queues, dispatches and code objects. */
void store_gpu(struct db *db, const int64_t first[ID_KINDS], const struct snapshot *snapshot,
	       const struct wave_grouping *grouping, const struct launch *launches);

/* Inserts each fact into the table of its name, if that takes facts. All the `snapshots` facts make
 * one row, in which a later value replaces an earlier, and OWN has the last word. Returns how many
 * facts broke their table's constraints or the ranges of its columns. */
size_t store_facts(struct db *db, const struct schema *schema, int64_t snapshot_id,
		   struct cursor facts, const struct fact_field *own, size_t own_count);
