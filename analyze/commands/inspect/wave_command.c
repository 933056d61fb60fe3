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

static const char help[] =
	"Usage: shmemanalyze wave [options] INPUT...\n"
	"Show waves' stacks, registers, LDS and code: one wave for each PC, faulted\n"
	"waves first. The options that choose waves combine.\n"
	"\n"
	"  -a, --all            show every chosen wave, not one for each PC\n"
	"  -w, --wave LIST      only the waves with these ids; implies --all\n" CHOICE_HELP
	"      --group LIST     only these groups\n"
	"      --workgroup LIST only the workgroups with these ids\n"
	"      --wg X[,Y[,Z]]   only the workgroups at these coordinates\n"
	"      --state STATES   only waiting, barrier, running, stopped or unknown waves\n"
	"      --show PARTS     only some of backtrace, waits, code, system, scalar,\n"
	"                       vector and lds\n"
	"      --context N      list N instructions on each side of the PC (8)\n"
	"      --source-dir DIR show source lines from the files in DIR; may be repeated\n"
	"      --disassembler LIBRARY\n"
	"                       load this comgr or libLLVM, or none for raw words\n";

enum part { BACKTRACE, WAITS, CODE, SYSTEM, SCALAR, VECTOR, LDS };

static const char *const part_names[] = { "backtrace", "waits",	 "code", "system",
					  "scalar",    "vector", "lds",	 NULL };
static const char *const states[] = { "waiting", "barrier", "running", "stopped", "unknown", NULL };

struct viewer {
	struct job_options options;
	struct choice choice;
	bool all;
	unsigned parts; /* a bit for each; 0 is all of them */
	const char *library;
	struct lister lister;
	struct map lds_shown; /* from a workgroup to the wave that showed its LDS */
};

static void viewer_deinit(struct viewer *viewer)
{
	job_options_deinit(&viewer->options);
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

/* Gives a wave's id, how many others it stands for, and its snapshot. The same PC is the same
 * offset in the same code, wherever that is loaded. A fault is never hidden behind another wave. */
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

/* Returns a bit for each of NAMES that optarg lists. */
static unsigned take_names(const char *const *names, const char *what)
{
	AUTO_FREE char *copy = xstrdup(optarg);
	unsigned bits = 0;

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		unsigned index = 0;

		while (names[index] && strcasecmp(names[index], word) != 0)
			index++;
		if (!names[index])
			command_bad_usage(&wave_command, "'%s' is not a %s", word, what);
		bits |= 1U << index;
	}
	return bits;
}

static void take_states(struct choice *choice)
{
	unsigned chosen = take_names(states, "state");

	for (unsigned i = 0; states[i]; i++)
		if (chosen >> i & 1)
			choice_allow_word(choice, "state", states[i]);
}

static void take_coordinates(struct choice *choice)
{
	static const char *const axes[] = { "wg_x", "wg_y", "wg_z" };
	AUTO_FREE char *copy = xstrdup(optarg);
	size_t axis = 0;

	for (char *rest = copy, *word; (word = strsep(&rest, ",")); axis++)
		if (axis == COUNT_OF(axes) || !choice_allow_numbers(choice, axes[axis], word))
			command_bad_usage(&wave_command, "'%s' is not X, X,Y or X,Y,Z", optarg);
}

static uint32_t take_context(void)
{
	uint64_t count;

	if (!text_to_u64(optarg, &count) || count > CONTEXT_LIMIT)
		command_bad_usage(&wave_command, "--context takes 0 to %d", CONTEXT_LIMIT);
	return (uint32_t)count;
}

enum {
	OPTION_GROUP = OPTION_FIRST_OWN,
	OPTION_WORKGROUP,
	OPTION_WG,
	OPTION_STATE,
	OPTION_SHOW,
	OPTION_CONTEXT,
	OPTION_SOURCE_DIR,
	OPTION_DISASSEMBLER,
};

static struct error *take_option(struct viewer *viewer, int option)
{
	viewer->all |= option == 'a' || option == 'w';
	if (option == 'w')
		choice_take_list(&viewer->choice, &wave_command, "wave_id");
	else if (option == OPTION_GROUP)
		choice_take_list(&viewer->choice, &wave_command, "group_id");
	else if (option == OPTION_WORKGROUP)
		choice_take_list(&viewer->choice, &wave_command, "workgroup_id");
	else if (option == OPTION_WG)
		take_coordinates(&viewer->choice);
	else if (option == OPTION_STATE)
		take_states(&viewer->choice);
	else if (option == OPTION_SHOW)
		viewer->parts |= take_names(part_names, "part of a wave");
	else if (option == OPTION_CONTEXT)
		viewer->lister.context = take_context();
	else if (option == OPTION_SOURCE_DIR)
		return sources_add_folder(&viewer->lister.sources, optarg);
	else if (option == OPTION_DISASSEMBLER)
		viewer->library = optarg;
	else if (option != 'a' && !choice_take_option(&viewer->choice, &wave_command, option))
		command_common_option(&wave_command, option, &viewer->options);
	return NULL;
}

static int run(int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "wave", required_argument, NULL, 'w' },
		{ "group", required_argument, NULL, OPTION_GROUP },
		{ "workgroup", required_argument, NULL, OPTION_WORKGROUP },
		{ "wg", required_argument, NULL, OPTION_WG },
		{ "state", required_argument, NULL, OPTION_STATE },
		{ "show", required_argument, NULL, OPTION_SHOW },
		{ "context", required_argument, NULL, OPTION_CONTEXT },
		{ "source-dir", required_argument, NULL, OPTION_SOURCE_DIR },
		{ "disassembler", required_argument, NULL, OPTION_DISASSEMBLER },
		CHOICE_LONG_OPTIONS,
		COMMON_LONG_OPTIONS,
	};
	CLEANUP(viewer_deinit) struct viewer viewer = { .lister.context = DEFAULT_CONTEXT };
	CLEANUP(job_close_at) struct job *job = NULL;
	struct error *error = NULL;

	for (int option;
	     !error && (option = getopt_long(argc, argv, "aw:h", long_options, NULL)) != -1;)
		error = take_option(&viewer, option);
	if (!error)
		error = command_open_job(&wave_command, argc, argv, &viewer.options, &job);
	if (!error)
		error = show_waves(&viewer, job);
	return command_exit_status(job, error);
}

const struct command wave_command = {
	.name = "wave",
	.summary = "show waves' stacks, registers, LDS and code",
	.help = help,
	.run = run,
};
