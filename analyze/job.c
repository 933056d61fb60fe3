#include "analyze/job.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "analyze/db/merge.h"
#include "analyze/db/saved.h"
#include "analyze/load/loader.h"
#include "schema/base/progress.h"
#include "schema/base/search.h"
#include "schema/gpu/wave.h"

/* Checking a larger database takes longer than most queries on it. */
enum { ALWAYS_CHECKED_SIZE = 4 << 20 };

static void loader_destroy(struct loader *loader)
{
	if (!loader)
		return;
	vec_each(loaded, &loader->loaded)
		snapshot_close(loaded->snapshot);
	free(loader->loaded.items);
	dump_memory_destroy(loader->reader);
	ids_deinit(&loader->ids);
	schema_deinit(&loader->schema);
	code_store_destroy(loader->finder.store);
	inputs_deinit(&loader->inputs);
	free(loader);
}

void job_close(struct job *job)
{
	if (!job)
		return;
	db_close(job->db);
	loader_destroy(job->loader);
	free(job);
}

/* One database that we would only copy is read where it lies. Otherwise the job is left with none,
 * and merging reports any fault. */
static struct error *open_in_place(struct job *job, const struct job_options *options)
{
	const struct inputs *inputs = &job->loader->inputs;
	CLEANUP(db_close_at) struct db *saved = NULL;

	if (inputs->databases.count != 1 || inputs->dumps.count || inputs->failures.count ||
	    options->rule_files.count)
		return NULL;
	error_destroy(saved_open(inputs->databases.items[0], &saved));
	if (!saved || !saved_is_current(saved))
		return NULL;
	if (!options->is_for_queries || db_size(saved) <= ALWAYS_CHECKED_SIZE)
		TRY(error_wrap(saved_check_pages(saved), "%s", inputs->databases.items[0]));
	job->db = TAKE(saved);
	return NULL;
}

static void merge_databases(struct loader *loader)
{
	struct progress progress;

	progress_begin(&progress, "merging", loader->inputs.databases.count);
	vec_each(path, &loader->inputs.databases) {
		struct error *error =
			merge_saved(loader->job->db, &loader->schema, &loader->ids, *path);

		if (error) {
			progress_end(&progress);
			loader_refuse(loader, *path, error);
		}
		progress_add(&progress, 1);
	}
	progress_end(&progress);
}

/* Dumps go first, so that a snapshot that is in a database too keeps its raw state. */
static struct error *load_inputs(struct job *job, const struct job_options *options)
{
	struct loader *loader = job->loader;

	job->db = db_create();
	inputs_pair(&loader->inputs);
	load_dumps(loader);
	TRY(db_check(job->db));
	merge_databases(loader);
	if (!loader->ids.last[ID_SNAPSHOT])
		return error_new("no input could be loaded");
	return schema_derive(job->db, &loader->schema, options->rule_files.items,
			     options->rule_files.count);
}

static struct error *check_folder(const char *option, const char *path)
{
	AUTO_CLOSE int fd = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	return path && fd < 0 ? error_errno("%s %s", option, path) : NULL;
}

struct error *job_open(char *const *inputs, size_t count, const struct job_options *options,
		       void (*warn)(struct error *), struct job **result)
{
	TRY(check_folder("--sysroot", options->search.sysroot));
	vec_each(folder, &options->search.debug_dirs)
		TRY(check_folder("--debug-dir", *folder));

	CLEANUP(job_close_at) struct job *job = xcalloc(1, sizeof(*job));
	struct loader *loader = job->loader = xcalloc(1, sizeof(*loader));

	elf_version(EV_CURRENT);
	loader->job = job;
	loader->warn = warn;
	loader->stores_saved_stacks = !options->is_for_report || options->rule_files.count;
	loader->finder = (struct image_finder){ code_store_create(), &options->search };
	inputs_find(inputs, count, &loader->inputs);
	TRY(open_in_place(job, options));
	if (!job->db)
		TRY(load_inputs(job, options));
	if (options->is_for_queries)
		db_lift_work_limit(job->db);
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

static struct error *reopen(struct loader *loader, struct loaded_dump *loaded,
			    struct snapshot **result)
{
	struct snapshot *snapshot = loaded->snapshot;

	if (snapshot) {
		*result = snapshot;
		return NULL;
	}
	if (!loader->reader)
		loader->reader = dump_memory_create();
	TRY(snapshot_open(loaded->input, &loader->finder, loader->reader, &snapshot));
	if (snapshot_notes_hash(snapshot) != loaded->notes_hash ||
	    snapshot->gpu.waves.count != loaded->wave_count) {
		snapshot_close(snapshot);
		return error_new("%s has changed since it was loaded", loaded->input->path);
	}
	*result = loaded->snapshot = snapshot;
	return NULL;
}

struct error *job_snapshot(struct job *job, int64_t snapshot_id, struct snapshot **snapshot)
{
	if (snapshot_id < 1 || (uint64_t)snapshot_id > job->loader->loaded.count)
		return explain_absence(job, "snapshot",
				       "SELECT 1 FROM snapshots WHERE snapshot_id = ?",
				       snapshot_id);
	return reopen(job->loader, &job->loader->loaded.items[snapshot_id - 1], snapshot);
}

struct memory *job_memory(struct job *job, const struct snapshot *snapshot)
{
	job->loader->memory = snapshot_memory(snapshot, job->loader->reader);
	return &job->loader->memory.memory;
}

struct error *job_wave(struct job *job, int64_t wave_id, struct snapshot **snapshot,
		       struct wave *wave)
{
	struct loaded_dump *loaded = vec_floor(&job->loader->loaded, first_wave_id, wave_id);

	if (!loaded || (uint64_t)(wave_id - loaded->first_wave_id) >= loaded->wave_count)
		return explain_absence(job, "wave", "SELECT 1 FROM wave_rows WHERE wave_id = ?",
				       wave_id);
	TRY(reopen(job->loader, loaded, snapshot));

	const struct gpu_state *gpu = &(*snapshot)->gpu;

	if (!wave_read(gpu, &gpu->waves.items[wave_id - loaded->first_wave_id],
		       job_memory(job, *snapshot), wave))
		return error_coded(ENODATA, "the registers of wave %" PRId64 " are not in the dump",
				   wave_id);
	return NULL;
}
