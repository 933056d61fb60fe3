#include "analyze/db/load/tables.h"

#include "analyze/db/rules.h"
#include "schema/base/progress.h"
#include "schema/base/text.h"

/* They are read once, since one may be a pipe. */
struct site_rules {
	VEC(struct rule_file) files;
};

static void site_rules_deinit(struct site_rules *rules)
{
	vec_each(file, &rules->files)
		free(file->sql);
	free(rules->files.items);
}

static struct error *load(struct loader *loader, const struct site_rules *rules)
{
	TRY(loader_run(loader));
	vec_each(file, &rules->files)
		TRY(rules_apply(loader->db, &loader->schema, file));
	return NULL;
}

static struct error *examine(struct db *db, const struct job_options *options)
{
	TRY(schema_derive(db));
	return options->gather ? options->gather(db, options->context) : NULL;
}

struct culprit_search {
	const struct loader *whole;
	const struct job_options *options;
	struct inputs *inputs;
	struct progress progress;
};

/* An input that does not even load is passed: the loader refuses it by itself. */
static bool refuse_if_it_fails(struct culprit_search *search, const char *path,
			       const struct inputs *alone)
{
	CLEANUP(loader_reset)
	struct loader trial = { alone, search->whole->finder, .warn = error_destroy };
	CLEANUP(error_destroy_at) struct error *unloadable = loader_run(&trial);
	struct error *error = unloadable ? NULL : examine(trial.db, search->options);

	progress_add(&search->progress, 1);
	if (!error)
		return false;
	error = error_wrap(error, "%s", path);
	progress_end(&search->progress);
	search->whole->warn(error_new("%s", error->message));
	vec_push(&search->inputs->failures, { xstrdup(path), error });
	return true;
}

static void sift_dumps(struct culprit_search *search)
{
	size_t kept = 0;

	vec_each(dump, &search->inputs->dumps) {
		if (refuse_if_it_fails(search, dump->path,
				       &(struct inputs){ .dumps = { dump, 1, 1 } }))
			input_deinit(dump);
		else
			search->inputs->dumps.items[kept++] = *dump;
	}
	search->inputs->dumps.count = kept;
}

static void sift_databases(struct culprit_search *search)
{
	size_t kept = 0;

	vec_each(path, &search->inputs->databases) {
		if (refuse_if_it_fails(search, *path,
				       &(struct inputs){ .databases = { path, 1, 1 } }))
			free(*path);
		else
			search->inputs->databases.items[kept++] = *path;
	}
	search->inputs->databases.count = kept;
}

/* False if no input fails alone. */
static bool sift(struct culprit_search *search)
{
	struct inputs *inputs = search->inputs;
	size_t failures = inputs->failures.count;

	progress_begin(&search->progress, "looking for the file at fault",
		       inputs->dumps.count + inputs->databases.count);
	sift_dumps(search);
	sift_databases(search);
	progress_end(&search->progress);
	return inputs->failures.count > failures;
}

/* Inputs are tried without the rules, so those are the likeliest cause. Takes ERROR. */
static struct error *name_rules(struct error *error, const struct site_rules *rules)
{
	vec_each(file, &rules->files)
		error = error_wrap(error, "with the rules of %s", file->path);
	return error;
}

struct error *tables_fill(struct loader *loader, struct inputs *inputs,
			  const struct job_options *options)
{
	CLEANUP(site_rules_deinit) struct site_rules rules = { 0 };

	vec_each(path, &options->rule_files)
		TRY(text_read_file(*path, &vec_push(&rules.files, { .path = *path })->sql));
	TRY(load(loader, &rules));

	CLEANUP(error_destroy_at) struct error *error = examine(loader->db, options);

	if (!error)
		return NULL;
	if (inputs->dumps.count + inputs->databases.count == 1 && !rules.files.count)
		return error_wrap(TAKE(error), "%s",
				  inputs->dumps.count ? inputs->dumps.items->path :
							*inputs->databases.items);
	loader_reset(loader);
	if (!sift(&(struct culprit_search){ loader, options, .inputs = inputs }))
		return name_rules(TAKE(error), &rules);
	loader->warn = error_destroy; /* all its warnings have been given */
	TRY(load(loader, &rules));
	return examine(loader->db, options);
}
