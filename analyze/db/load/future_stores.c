#include "analyze/db/load/future_stores.h"

#include "analyze/db/batch.h"
#include "analyze/gpu/source.h"

static struct store_name name_store(const struct snapshot *snapshot, const struct launch *launch,
				    struct namer *namer, const struct future_store *store)
{
	const struct loaded_code *object = code_map_find(&snapshot->code, store->pc);
	uint64_t end;

	return (struct store_name){
		name_word(namer, launch, store->in_lds, store->address, &end),
		object ? code_image_source(object->image, store->pc - object->bias)->frames.items :
			 NULL,
	};
}

void future_stores_find(const struct snapshot *snapshot, struct memory *memory,
			const struct wave_grouping *grouping, const struct launch *launches,
			struct namer *namer, struct future_stores *found)
{
	const struct gpu_state *gpu = &snapshot->gpu;
	AUTO_FREE struct wave_outline *outlines = xcalloc(gpu->waves.count + 1, sizeof(*outlines));

	for (size_t i = 0; i < gpu->waves.count; i++) {
		const struct behaviour *behaviour = grouping->waves[i].behaviour;

		outlines[i] = (struct wave_outline){ behaviour->dispatch, behaviour->state,
						     behaviour->site_pc };
	}
	look_ahead(gpu, memory, outlines, &found->lookahead);
	found->names = xcalloc(found->lookahead.stores.count + 1, sizeof(*found->names));
	for (size_t i = 0; i < found->lookahead.stores.count; i++) {
		const struct future_store *store = &found->lookahead.stores.items[i];
		const struct gpu_dispatch *dispatch =
			found->lookahead.waves.items[store->wave].dispatch;

		found->names[i] = name_store(
			snapshot, dispatch ? &launches[dispatch - gpu->dispatches.items] : NULL,
			namer, store);
	}
}

/* The columns that both tables start with. */
#define WAVE_COLUMNS(ids)                                                        \
	SQL_INT(first[ID_SNAPSHOT]), SQL_INT_IF((ids).dispatch, (ids).dispatch), \
		SQL_INT_IF((ids).wave, (ids).wave), SQL_INT_IF((ids).class, (ids).class)

/* 0 for none. */
struct wave_ids {
	int64_t dispatch, wave, class;
};

static struct wave_ids ids_of(const int64_t first[ID_KINDS], const struct gpu_state *gpu,
			      const struct wave_grouping *grouping,
			      const struct followed_wave *wave)
{
	struct wave_ids ids = { 0 };

	if (wave->dispatch)
		ids.dispatch = first[ID_DISPATCH] + (wave->dispatch - gpu->dispatches.items);
	if (wave->slot) {
		ids.wave = first[ID_WAVE] + (wave->slot - gpu->waves.items);
		ids.class =
			first[ID_CLASS] + grouping->class_of_wave[wave->slot - gpu->waves.items];
	}
	return ids;
}

void future_stores_store(struct db *db, const int64_t first[ID_KINDS], const struct gpu_state *gpu,
			 const struct wave_grouping *grouping, const struct future_stores *found)
{
	static const struct source_frame nowhere;
	const struct store_name *name = found->names;

	vec_each(wave, &found->lookahead.waves) {
		struct wave_ids ids = ids_of(first, gpu, grouping, wave);

		db_insert(db, "lookaheads", WAVE_COLUMNS(ids),
			  SQL_TEXT(lookahead_ending_name(wave->ending)));
	}
	vec_each(store, &found->lookahead.stores) {
		struct wave_ids ids =
			ids_of(first, gpu, grouping, &found->lookahead.waves.items[store->wave]);
		const struct source_frame *frame = name->frame ?: &nowhere;
		const struct region *region = &name++->region;

		db_insert(db, "future_stores", WAVE_COLUMNS(ids), SQL_INT(store->position),
			  SQL_INT(store->waits_before), SQL_INT(store->address),
			  SQL_INT(store->count), SQL_INT(store->stride), SQL_INT(store->size),
			  SQL_INT(store->lanes), SQL_INT(store->lane_step),
			  SQL_TEXT(store->operation), SQL_INT_IF(store->has_value, store->value),
			  SQL_INT(store->in_lds), SQL_TEXT(region->kind), SQL_TEXT(region->name),
			  SQL_INT_IF(region->name, store->address - region->start),
			  SQL_TEXT(frame->name.base), SQL_TEXT(frame->file),
			  SQL_INT_IF(frame->line, frame->line));
	}
}

void future_stores_deinit(struct future_stores *found)
{
	lookahead_deinit(&found->lookahead);
	free(found->names);
}
