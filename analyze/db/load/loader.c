#include "analyze/db/load/loader.h"

#include "analyze/db/batch.h"
#include "analyze/db/load/future_stores.h"
#include "analyze/db/load/pipeline.h"
#include "analyze/db/load/store.h"
#include "analyze/db/load/waits.h"
#include "analyze/db/merge.h"
#include "analyze/input/describe.h"
#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/base/progress.h"

enum stage { STAGE_OPEN, STAGE_EXAMINE, STAGE_FINISH, STAGE_COUNT };

enum {
	BATCHES_PER_WORKER = 4,
	SMALLEST_BATCH = 256,
	SHARED_VERIFY_SIZE = 16 << 20,
	WARNINGS_PER_DUMP = 3,
	PROGRESS_STEPS = 1000, /* for each dump */
};

/* One dump on its way into the tables. */
struct load_item {
	struct error *error; /* if it would not open */
	struct snapshot *snapshot;
	struct description description;
	struct wave_summary *waves;
	VEC(struct wave_batch) batches;
	struct wave_grouping grouping;
	struct launch *launches;
	struct named_waits waits;
	struct future_stores future_stores;
	uint64_t notes_hash, hash;
};

struct load_worker {
	struct dump_memory *reader;
	struct placement_cache placements;
};

struct load {
	struct loader *loader;
	struct load_item *items;
	struct load_worker *workers;
	struct stack_store stacks;
	struct progress progress;
};

static void item_deinit(struct load_item *item)
{
	future_stores_deinit(&item->future_stores);
	named_waits_deinit(&item->waits);
	launches_destroy(item->launches, item->snapshot ? item->snapshot->gpu.dispatches.count : 0);
	grouping_deinit(&item->grouping);
	vec_each(batch, &item->batches)
		wave_batch_deinit(batch);
	free(item->batches.items);
	free(item->waves);
	facts_deinit(&item->description.facts);
	snapshot_close(item->snapshot);
}

/* Each batch starts with cold caches, so waves are split only if there are too few dumps. */
static void open_item(struct load *load, struct input *input, struct load_item *item,
		      struct load_worker *worker)
{
	struct loader *loader = load->loader;

	item->error = snapshot_open(input, loader->finder, worker->reader, &item->snapshot);
	if (item->error)
		return;

	size_t count = item->snapshot->gpu.waves.count;
	size_t wanted =
		howmany(BATCHES_PER_WORKER * parallel_workers(), loader->inputs->dumps.count);
	size_t size = MAX(howmany(count, wanted), SMALLEST_BATCH);

	item->waves = xcalloc(count + 1, sizeof(*item->waves));
	for (size_t first = 0; first < count; first += size)
		vec_push(&item->batches, { .first = first, .count = MIN(size, count - first) });
}

/* The hash by which copies of a snapshot are recognised. In other tools' cores two ranks may have
 * equal notes, so there the hash covers the waves too. */
static uint64_t identify(const struct load_item *item)
{
	uint64_t hash = item->notes_hash;

	if (item->snapshot->dump->header.version)
		return hash;
	hash = hash_mix(hash + item->description.has_pe, (uint64_t)item->description.pe);
	for (size_t i = 0; i < item->snapshot->gpu.waves.count; i++)
		hash = hash_mix(hash_mix(hash + item->waves[i].pc, item->waves[i].exec),
				item->waves[i].behaviour->waits_hash);
	return hash;
}

static void finish_item(struct load_item *item, struct load_worker *worker)
{
	const struct snapshot *snapshot = item->snapshot;
	struct code_memory memory = snapshot_memory(snapshot, worker->reader);

	classify_waves(&snapshot->gpu, item->waves, &item->grouping);
	item->launches = launches_read(snapshot, &memory.memory);
	waits_name(snapshot, &memory.memory, facts_cursor(&item->description.facts),
		   &item->grouping, item->launches, &item->waits);
	if (!snapshot->input->is_earlier_look)
		future_stores_find(snapshot, &memory.memory, &item->grouping, item->launches,
				   &item->waits.namer, &item->future_stores);
	item->notes_hash = snapshot_notes_hash(snapshot);
	item->hash = identify(item);
}

static size_t count_tasks(void *context, size_t index, unsigned stage)
{
	const struct load_item *item = &((struct load *)context)->items[index];

	if (item->error)
		return 0;
	if (stage == STAGE_EXAMINE)
		return 1 + item->batches.count;
	return item->snapshot->dump->file_size < SHARED_VERIFY_SIZE ? 1 : parallel_workers();
}

static void run_task(void *context, size_t index, unsigned stage, size_t task, unsigned number)
{
	struct load *load = context;
	struct load_item *item = &load->items[index];
	struct load_worker *worker = &load->workers[number];

	if (!worker->reader)
		*worker = (struct load_worker){ dump_memory_create(), { .store = &load->stacks } };
	if (stage == STAGE_OPEN) {
		open_item(load, &load->loader->inputs->dumps.items[index], item, worker);
		return;
	}

	struct code_memory memory = snapshot_memory(item->snapshot, worker->reader);

	if (stage == STAGE_FINISH) {
		if (task == 0)
			finish_item(item, worker);
		dump_verify(worker->reader);
	} else if (task == 0) {
		snapshot_describe(item->snapshot, worker->reader, load->loader->finder->search,
				  &item->description);
	} else {
		examine_waves(item->snapshot, &memory.memory, &worker->placements,
			      &item->batches.items[task - 1], item->waves);
	}
	if (stage == STAGE_EXAMINE)
		progress_add(&load->progress, PROGRESS_STEPS / (1 + item->batches.count));
}

/* Takes ERROR. */
static void refuse(struct loader *loader, const char *path, struct error *error)
{
	db_int(loader->db, "INSERT INTO failed_inputs VALUES (?, ?)", SQL_TEXT(path),
	       SQL_TEXT(error->message));
	loader->incomplete = true;
	loader->warn(error);
}

/* Lists the file's damage as its first problem, since that explains the others. False if there is
 * none. */
static bool note_damage(const struct load_item *item)
{
	struct snapshot *snapshot = item->snapshot;
	char *damage = dump_damage(snapshot->dump);

	if (!damage)
		return false;
	snapshot_add_problem(snapshot, "file", damage);

	struct problem *problems = snapshot->problems.items;
	struct problem first = problems[snapshot->problems.count - 1];

	memmove(problems + 1, problems, (snapshot->problems.count - 1) * sizeof(*problems));
	problems[0] = first;
	return true;
}

/* The two looks of a dump share its file, and so most of their problems. */
static void warn_once(struct loader *loader, const char *path, const char *message)
{
	uint64_t key = hash_string(hash_string(0, path), message);

	if (!map_get(&loader->warned, key))
		loader->warn(error_new("%s: %s", path, message));
	map_put(&loader->warned, key, 1);
}

static void report_problems(struct loader *loader, const struct snapshot *snapshot, int64_t id)
{
	size_t count = snapshot->problems.count;

	for (size_t i = 0; i < count; i++) {
		const struct problem *problem = &snapshot->problems.items[i];

		if (id)
			db_insert(loader->db, "problems", SQL_INT(id), SQL_TEXT(problem->part),
				  SQL_TEXT(problem->message));
		loader->incomplete = true;
		if (i < WARNINGS_PER_DUMP || i + 1 == count)
			warn_once(loader, snapshot->input->path, problem->message);
		else if (i == WARNINGS_PER_DUMP)
			loader->warn(error_new("%s: %zu more are in the table `problems`",
					       snapshot->input->path, count - i - 1));
	}
}

static void claim_ids(struct ids *ids, const struct load_item *item, int64_t first[ID_KINDS])
{
	const size_t counts[ID_KINDS] = {
		[ID_DISPATCH] = item->snapshot->gpu.dispatches.count,
		[ID_WORKGROUP] = item->grouping.workgroups.count,
		[ID_WAVE] = item->snapshot->gpu.waves.count,
		[ID_CLASS] = item->grouping.classes.count,
		[ID_SHAPE] = item->grouping.shapes.count,
		[ID_WAIT_SET] = item->grouping.wait_sets.count,
		[ID_ARGUMENT_SET] = item->grouping.argument_sets.count,
	};

	for (size_t kind = ID_SNAPSHOT + 1; kind < ID_KINDS; kind++) {
		first[kind] = ids->last[kind] + 1;
		ids->last[kind] += (int64_t)counts[kind];
	}
}

static void store_item(struct loader *loader, struct input *input, struct load_item *item,
		       int64_t id)
{
	const struct description *description = &item->description;
	struct snapshot *snapshot = item->snapshot;
	struct db *db = loader->db;
	size_t waves = snapshot->gpu.waves.count;
	int64_t first[ID_KINDS] = { [ID_SNAPSHOT] = id };

	claim_ids(&loader->ids, item, first);

	const struct fact_field own[] = {
		FACT_INT_IF(description->has_pe, "pe", description->pe),
		FACT_TEXT("pe_source", description->pe_source),
		FACT_TEXT("missing_half", description->missing_half),
		FACT_TEXT("source", input->path),
		FACT_INT("wave_count", waves),
		FACT_INT_IF(waves, "first_wave_id", first[ID_WAVE]),
		FACT_INT_IF(waves, "last_wave_id", loader->ids.last[ID_WAVE]),
		FACT_INT("hash", item->hash),
	};
	size_t refused = store_facts(db, &loader->schema, id, facts_cursor(&description->facts),
				     own, COUNT_OF(own));

	if (refused)
		snapshot_add_problem(snapshot, "file",
				     xasprintf("%zu of its facts are repeated, incomplete or past "
					       "a limit, and are left out",
					       refused));
	store_gpu(db, first, snapshot, &item->grouping, item->launches);
	store_waves(db, &loader->ids, first, &snapshot->gpu, &item->grouping);
	waits_store(db, first, &item->waits);
	future_stores_store(db, first, &snapshot->gpu, &item->grouping, &item->future_stores);
	vec_push(&loader->loaded, { input, item->notes_hash, first[ID_WAVE], waves, NULL });
}

static void commit(void *context, size_t index)
{
	struct load *load = context;
	struct loader *loader = load->loader;
	struct input *input = &loader->inputs->dumps.items[index];
	struct load_item *item = &load->items[index];
	int64_t id;

	if (item->error) {
		refuse(loader, input->path, item->error);
	} else if (!loader->db->failure) {
		/* A damaged copy gets another key, so that an intact copy is still loaded. */
		uint64_t key = hash_mix(item->hash, note_damage(item));
		bool is_new = ids_claim(&loader->ids, ID_SNAPSHOT, key, &id);

		if (is_new)
			store_item(loader, input, item, id);
		report_problems(loader, item->snapshot, is_new ? id : 0);
		db_flush(loader->db);
	}
	item_deinit(item);
	input_release(input);
}

static void prepare(void *context)
{
	struct loader *loader = ((struct load *)context)->loader;

	schema_create(loader->db, &loader->schema);
	vec_each(failure, &loader->inputs->failures)
		refuse(loader, failure->path, error_new("%s", failure->error->message));
}

static void load_dumps(struct loader *loader)
{
	size_t count = loader->inputs->dumps.count;
	AUTO_FREE struct load_item *items = xcalloc(count + 1, sizeof(*items));
	AUTO_FREE struct load_worker *workers = xcalloc(parallel_workers(), sizeof(*workers));
	struct load load = { loader, items, workers, .stacks.lock = PTHREAD_MUTEX_INITIALIZER };

	progress_begin(&load.progress, "loading", count * PROGRESS_STEPS);
	pipeline_run(&(struct pipeline){ &load, count, STAGE_COUNT, prepare, count_tasks, run_task,
					 commit });
	progress_end(&load.progress);
	for (unsigned i = 0; i < parallel_workers(); i++) {
		dump_memory_destroy(workers[i].reader);
		placement_cache_deinit(&workers[i].placements);
	}
	stack_store_deinit(&load.stacks);
}

static void merge_databases(struct loader *loader)
{
	struct progress progress;

	progress_begin(&progress, "merging", loader->inputs->databases.count);
	vec_each(input, &loader->inputs->databases) {
		struct error *error = merge_saved(loader->db, &loader->schema, &loader->ids,
						  input->path, input->bytes, input->size);

		if (error)
			refuse(loader, input->path, error);
		progress_add(&progress, 1);
	}
	progress_end(&progress);
}

/* Dumps go first, so that a snapshot that is in a database too keeps its raw state. */
struct error *loader_run(struct loader *loader)
{
	loader->db = db_create();
	load_dumps(loader);
	TRY(db_check(loader->db));
	merge_databases(loader);
	if (loader->inputs->databases.count)
		schema_migrate(loader->db);
	if (loader->incomplete || loader->inputs->databases.count)
		merge_drop_repeats(loader->db, &loader->schema);
	if (!loader->ids.last[ID_SNAPSHOT])
		return error_new("no input could be loaded");
	return db_check(loader->db);
}

void loader_deinit(struct loader *loader)
{
	vec_each(loaded, &loader->loaded)
		snapshot_close(loaded->snapshot);
	free(loader->loaded.items);
	map_deinit(&loader->warned);
	ids_deinit(&loader->ids);
	schema_deinit(&loader->schema);
	db_close(loader->db);
}
