#include "analyze/db/load/job.h"

#include <errno.h>
#include <inttypes.h>

#include "analyze/db/load/loader.h"
#include "analyze/db/saved.h"
#include "analyze/input/offers.h"
#include "schema/base/search.h"
#include "schema/gpu/wave.h"

/* Checking a larger database takes longer than most queries on it. */
enum { ALWAYS_CHECKED_SIZE = 4 << 20 };

struct job_sources {
	struct inputs inputs;
	struct offers offers;
	struct image_finder finder;
	struct loader loader;
	/* For raw state. */
	struct dump_memory *reader;
	struct code_memory memory;
};

void job_close(struct job *job)
{
	if (!job)
		return;
	loader_deinit(&job->sources->loader);
	dump_memory_destroy(job->sources->reader);
	code_store_deinit(&job->sources->finder.store);
	offers_deinit(&job->sources->offers);
	inputs_deinit(&job->sources->inputs);
	free(job->sources);
	free(job);
}

/* A lone database of this very schema is queried in place. Any other leaves the loader without a
 * database, and is merged into a new one, which reports any fault in it. */
static struct error *open_in_place(struct loader *loader, const struct job_options *options)
{
	const struct inputs *inputs = loader->inputs;
	CLEANUP(db_close_at) struct db *saved = NULL;

	if (inputs->databases.count != 1 || inputs->dumps.count || inputs->failures.count ||
	    options->reruns_checks || job_options_site_sql(options))
		return NULL;

	const struct input *input = inputs->databases.items;

	error_destroy(saved_open(input->path, input->bytes, input->size, &saved));
	if (!saved || !saved_is_current(saved))
		return NULL;
	if (!options->is_for_queries || db_size(saved) <= ALWAYS_CHECKED_SIZE)
		TRY(error_wrap(saved_check_pages(saved), "%s", input->path));
	loader->db = TAKE(saved);
	return NULL;
}

/* Our own SQL fails only on bad rows, so the supervisor should look for a bad input. */
static struct error *blame_inputs(struct error *error)
{
	if (error)
		error->code = EBADMSG;
	return error;
}

static struct error *fill_tables(struct loader *loader, const struct job_options *options)
{
	TRY(loader_run(loader));
	vec_each(file, &options->rule_files)
		if (!file->is_check)
			TRY(rules_apply(loader->db, &loader->schema, file));
	TRY(blame_inputs(schema_derive(loader->db)));
	vec_each(file, &options->rule_files)
		if (file->is_check)
			TRY(rules_apply(loader->db, &loader->schema, file));
	return blame_inputs(schema_conclude(loader->db));
}

static void warn_of_unused_search(const struct inputs *inputs, const struct file_search *search,
				  void (*warn)(struct error *))
{
	const char *option = search->debug_dirs.count ? "--debug-dir" :
			     search->sysroot	      ? "--sysroot" :
							"--debuginfod";

	if (inputs->databases.count && search_has_offers(search))
		warn(error_new(
			"%s: %s cannot apply to a database, which keeps the stacks that it was saved with; give it with the dumps",
			inputs->databases.items->path, option));
}

struct error *job_open(struct inputs *inputs, const struct job_options *options,
		       void (*warn)(struct error *), struct job **result)
{
	CLEANUP(job_close_at) struct job *job = xcalloc(1, sizeof(*job));
	struct job_sources *sources = job->sources = xcalloc(1, sizeof(*sources));
	struct loader *loader = &sources->loader;

	elf_version(EV_CURRENT);
	offers_init(&sources->offers, &options->search);
	sources->finder = (struct image_finder){ .store.lock = PTHREAD_MUTEX_INITIALIZER,
						 .search = &sources->offers.search };
	*loader = (struct loader){ &sources->inputs, &sources->finder, .warn = warn };
	sources->inputs = *inputs;
	*inputs = (struct inputs){ 0 };
	inputs_pair(&sources->inputs);
	inputs_add_earlier_looks(&sources->inputs);
	TRY(open_in_place(loader, options));
	if (!loader->db)
		TRY(fill_tables(loader, options));
	offers_warn(&sources->offers, warn);
	warn_of_unused_search(&sources->inputs, &options->search, warn);
	job->db = loader->db;
	job->search = &options->search;
	job->incomplete = loader->incomplete;
	*result = TAKE(job);
	return NULL;
}

static struct error *explain_absence(struct job *job, const char *what, const char *exists,
				     int64_t id)
{
	if (!db_int(job->db, exists, SQL_INT(id)))
		return error_new("there is no %s %" PRId64, what, id);
	return error_new("%s %" PRId64 " comes from a saved database, which holds no registers or "
			 "memory; this needs the dumps",
			 what, id);
}

static struct error *reopen(struct job_sources *sources, struct loaded_dump *loaded,
			    struct snapshot **result)
{
	struct snapshot *snapshot = loaded->snapshot;

	if (snapshot) {
		*result = snapshot;
		return NULL;
	}
	if (!sources->reader)
		sources->reader = dump_memory_create();
	TRY(snapshot_open(loaded->input, &sources->finder, sources->reader, &snapshot));
	if (snapshot_notes_hash(snapshot) != loaded->notes_hash ||
	    snapshot->gpu.waves.count != loaded->wave_count) {
		snapshot_close(snapshot);
		return error_new("%s has changed since it was loaded", loaded->input->path);
	}
	*result = loaded->snapshot = snapshot;
	return NULL;
}

const struct input *job_input(const struct job *job, int64_t snapshot_id)
{
	if (snapshot_id < 1 || (uint64_t)snapshot_id > job->sources->loader.loaded.count)
		return NULL;
	return job->sources->loader.loaded.items[snapshot_id - 1].input;
}

bool job_reads_file(const struct job *job, const char *path)
{
	uint64_t identity = file_identity(path);

	for (size_t i = 0; identity && i < inputs_count(&job->sources->inputs); i++)
		if (inputs_at(&job->sources->inputs, i)->identity == identity)
			return true;
	return false;
}

struct error *job_snapshot(struct job *job, int64_t snapshot_id, struct snapshot **snapshot)
{
	if (!job_input(job, snapshot_id))
		return explain_absence(job, "snapshot",
				       "SELECT 1 FROM snapshots WHERE snapshot_id = ?",
				       snapshot_id);
	return reopen(job->sources, &job->sources->loader.loaded.items[snapshot_id - 1], snapshot);
}

struct memory *job_memory(struct job *job, const struct snapshot *snapshot)
{
	job->sources->memory = snapshot_memory(snapshot, job->sources->reader);
	return &job->sources->memory.memory;
}

struct error *job_wave(struct job *job, int64_t wave_id, struct snapshot **snapshot,
		       struct wave *wave)
{
	struct loaded_dump *loaded =
		vec_floor(&job->sources->loader.loaded, first_wave_id, wave_id);

	if (!loaded || (uint64_t)(wave_id - loaded->first_wave_id) >= loaded->wave_count)
		return explain_absence(job, "wave", "SELECT 1 FROM wave_rows WHERE wave_id = ?",
				       wave_id);
	TRY(reopen(job->sources, loaded, snapshot));

	const struct gpu_state *gpu = &(*snapshot)->gpu;

	if (!wave_read(gpu, &gpu->waves.items[wave_id - loaded->first_wave_id],
		       job_memory(job, *snapshot), wave))
		return error_coded(ENODATA, "the registers of wave %" PRId64 " are not in the dump",
				   wave_id);
	return NULL;
}
