/* shmemanalyze wave */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analyze/commands/inspect/choice.h"
#include "analyze/commands/inspect/listing.h"
#include "analyze/commands/inspect/wave_state.h"
#include "analyze/commands/inspect/wave_story.h"
#include "analyze/input/snapshot.h"
#include "schema/base/text.h"

enum { DEFAULT_CONTEXT = 8 };

static const char usage[] =
	"Usage: shmemanalyze wave [options] INPUT...\n"
	"Show waves' stacks, registers, LDS and code: one wave for each PC, faulted\n"
	"waves first. The options that choose waves combine.\n";

enum part { BACKTRACE, WAITS, CODE, SYSTEM, SCALAR, VECTOR, LDS };

static const char *const part_names[] = { "backtrace", "waits",	 "code", "system",
					  "scalar",    "vector", "lds",	 NULL };
static const char *const states[] = { "waiting", "barrier", "running", "stopped", "unknown", NULL };

struct viewer {
	struct choice choice;
	bool all;
	unsigned parts; /* a bit for each; 0 is all of them */
	const char *library;
	VEC(const char *) source_folders;
	struct lister lister;
	struct map lds_shown; /* from a workgroup to the wave that showed its LDS */
};

static void viewer_deinit(struct viewer *viewer)
{
	free(viewer->source_folders.items);
	choice_deinit(&viewer->choice);
	lister_deinit(&viewer->lister);
	map_deinit(&viewer->lds_shown);
}

static bool shows(const struct viewer *viewer, enum part part)
{
	return !viewer->parts || viewer->parts >> part & 1;
}

static void show_lds(struct viewer *viewer, int64_t wave_id, const struct wave *wave,
		     struct memory *memory)
{
	uint64_t workgroup = (uintptr_t)wave->slot->workgroup;

	if (map_get(&viewer->lds_shown, workgroup) && wave->slot->workgroup->lds.size) {
		printf("  LDS: see wave %" PRIu64 "\n", map_get(&viewer->lds_shown, workgroup));
		return;
	}
	map_put(&viewer->lds_shown, workgroup, (uint64_t)wave_id);
	print_lds(wave, memory);
}

static struct error *show_raw_state(struct viewer *viewer, struct job *job, int64_t wave_id)
{
	struct snapshot *snapshot;
	struct wave wave;

	TRY(job_wave(job, wave_id, &snapshot, &wave));

	struct memory *memory = job_memory(job, snapshot);

	if (shows(viewer, CODE))
		print_listing(&viewer->lister, &wave, &snapshot->code, memory);
	if (shows(viewer, SYSTEM))
		print_system_registers(&wave);
	if (shows(viewer, SCALAR))
		print_scalar_registers(&wave);
	if (shows(viewer, VECTOR))
		print_vector_registers(&wave, memory);
	if (shows(viewer, LDS))
		show_lds(viewer, wave_id, &wave, memory);
	return NULL;
}

static struct error *show_wave(struct viewer *viewer, struct job *job, int64_t wave_id,
			       int64_t others)
{
	print_wave_heading(job, wave_id);
	if (others)
		printf("  Other chosen waves at this PC: %" PRId64 "\n", others);
	if (shows(viewer, BACKTRACE))
		print_backtrace(job->db, wave_id);
	if (shows(viewer, WAITS))
		print_waits(job->db, wave_id);

	struct error *error = show_raw_state(viewer, job, wave_id);

	if (!error || error->code != ENODATA)
		return error;
	error_destroy(error);
	puts("  Registers: unknown; they are not in the dump");
	return NULL;
}

/* Selects each wave to show, how many others it represents, and its snapshot. PCs are compared as
 * offsets in their code object. A stopped wave is never represented by one that is not. */
static char *make_query(const struct viewer *viewer)
{
	AUTO_FREE char *condition = choice_condition(&viewer->choice);

	return xasprintf(
		"SELECT min(wave_id) AS first, count(*) - 1, snapshot_id FROM waves w "
		"LEFT JOIN stack_frames f ON f.stack_id = w.stack_id AND f.depth = 0 "
		"WHERE %s GROUP BY %s "
		"ORDER BY CASE WHEN state <> 'stopped' THEN 2 ELSE reason = 'halted' END, first",
		condition,
		viewer->all ? "wave_id" :
			      "code_hash, coalesce(code_offset, pc), "
			      "CASE WHEN state = 'stopped' THEN reason END");
}

static struct error *show_waves(struct viewer *viewer, struct job *job)
{
	AUTO_FREE char *query = make_query(viewer);
	struct snapshot *snapshot;
	bool any = false;

	viewer->lister.disassembler = disassembler_create(viewer->library);
	each_row(row, job->db, query) {
		TRY(job_snapshot(job, row_int(&row, 2), &snapshot));
		if (any)
			putchar('\n');
		any = true;
		TRY(show_wave(viewer, job, row_int(&row, 0), row_int(&row, 1)));
		if (ferror(stdout))
			break;
	}
	TRY(db_check(job->db));
	if (!any && viewer->choice.demands.count)
		return error_new("no wave matches the options");
	if (!any)
		puts("There are no waves.");
	return NULL;
}

/* Sets a bit for each of NAMES that LIST has. */
static struct error *parse_names(const char *list, const char *const *names, unsigned *bits)
{
	AUTO_FREE char *copy = xstrdup(list);
	unsigned index;

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		TRY(parse_choice(word, names, &index));
		*bits |= 1U << index;
	}
	return NULL;
}

static struct choice *choice_of(void *viewer)
{
	return &((struct viewer *)viewer)->choice;
}

static struct error *choose_states(void *viewer, const char *list)
{
	unsigned chosen = 0;

	TRY(parse_names(list, states, &chosen));
	for (unsigned i = 0; states[i]; i++)
		if (chosen >> i & 1)
			choice_allow_word(choice_of(viewer), "state", states[i]);
	return NULL;
}

static struct error *choose_coordinates(void *viewer, const char *list)
{
	static const char *const axes[] = { "wg_x", "wg_y", "wg_z" };
	AUTO_FREE char *copy = xstrdup(list);
	size_t axis = 0;

	for (char *rest = copy, *word; (word = strsep(&rest, ",")); axis++)
		if (axis == COUNT_OF(axes) ||
		    !choice_allow_numbers(choice_of(viewer), axes[axis], word))
			return error_new("'%s' is not X, X,Y or X,Y,Z", list);
	return NULL;
}

static struct error *choose_waves(void *viewer, const char *list)
{
	((struct viewer *)viewer)->all = true;
	return choice_take_list(choice_of(viewer), "wave_id", list);
}

static struct error *set_context(void *viewer, const char *text)
{
	uint64_t count;

	if (!text_to_u64(text, &count) || count > CONTEXT_LIMIT)
		return error_new("takes 0 to %d", CONTEXT_LIMIT);
	((struct viewer *)viewer)->lister.context = (uint32_t)count;
	return NULL;
}

PARSED_OPTION(choose_groups, struct viewer, choice_take_list(&settings->choice, "group_id", value))
PARSED_OPTION(choose_workgroups, struct viewer,
	      choice_take_list(&settings->choice, "workgroup_id", value))
PARSED_OPTION(choose_parts, struct viewer, parse_names(value, part_names, &settings->parts))
LIST_OPTION(add_source_folder, struct viewer, source_folders, value)
FLAG_OPTION(set_all, struct viewer, all)
TEXT_OPTION(set_disassembler, struct viewer, library)

static const struct option_spec options[] = {
	{ "all", 'a', NULL, set_all, "show every chosen wave, not one for each PC" },
	{ "wave", 'w', "LIST", choose_waves, "only the waves with these ids; implies --all" },
	{ "group", 0, "LIST", choose_groups, "only these groups" },
	{ "workgroup", 0, "LIST", choose_workgroups, "only the workgroups with these ids" },
	{ "wg", 0, "X[,Y[,Z]]", choose_coordinates, "only the workgroups at these coordinates" },
	{ "state", 0, "STATES", choose_states,
	  "only these: waiting, barrier, running, stopped or\nunknown" },
	{ "show", 0, "PARTS", choose_parts,
	  "only these: backtrace, waits, code, system, scalar,\nvector or lds" },
	{ "context", 0, "N", set_context, "list N instructions on each side of the PC (8)" },
	{ "source-dir", 0, "DIR", add_source_folder,
	  "show source lines from DIR; may be repeated" },
	{ "disassembler", 0, "LIB", set_disassembler,
	  "load this comgr or libLLVM, or none for raw words" },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	CLEANUP(viewer_deinit) struct viewer viewer = { .lister.context = DEFAULT_CONTEXT };

	options_add_table(&call->parser, choice_options, &viewer.choice);
	command_parse(call, options, &viewer);
	vec_each(folder, &viewer.source_folders)
		TRY(sources_add_folder(&viewer.lister.sources, *folder));
	TRY(command_open_job(call));
	return show_waves(&viewer, call->job);
}

const struct command wave_command = {
	.name = "wave",
	.summary = "show waves' stacks, registers, LDS and code",
	.usage = usage,
	.run = run,
};
