/* shmemanalyze compare */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyze/commands/inspect/comparison.h"
#include "analyze/commands/inspect/print.h"
#include "schema/base/text.h"

enum { EXIT_DIFFERENT = 3, EXIT_UNDECIDED = 4 };

static const char help[] =
	"Usage: shmemanalyze compare [options] PLACE INPUT...\n"
	"Compare a buffer in each snapshot with the one in the lowest PE.\n"
	"The exit status is 0 if all match, 3 if any differ, and 4 if none differ but\n"
	"some elements are unknown; 1 is for errors, and 2 for bad usage.\n" BUFFER_HELP CHOICE_HELP
	"      --reference PE   compare with this PE instead\n"
	"      --with PLACE     where the other snapshots have it; with only one snapshot,\n"
	"                       a second place in the same one\n"
	"      --tolerance T    allow |a - b| / max(FLOOR, min(|a|, |b|)) up to T (0)\n"
	"      --floor FLOOR    below this size, errors count as absolute (1)\n"
	"      --equal-nan      let NaN match NaN, and an infinity match itself\n";

struct compare_settings {
	struct job_options job;
	struct choice choice;
	struct buffer_request request;
	struct tolerance tolerance;
	const char *place, *other_place;
	int64_t reference_pe; /* -1 for the first */
};

static void settings_deinit(struct compare_settings *settings)
{
	job_options_deinit(&settings->job);
	choice_deinit(&settings->choice);
}

/* Side 0 is the reference. */
struct sides {
	struct buffer buffers[2];
	char *labels[2];
};

static void sides_deinit(struct sides *sides)
{
	free(sides->labels[0]);
	free(sides->labels[1]);
}

static void print_pair(const struct compare_settings *settings, const struct sides *sides,
		       const char *what, const struct differing_pair *pair)
{
	const struct element_type *type = sides->buffers[0].type;
	AUTO_FREE char *index = shape_index_text(&settings->request.shape, pair->index);

	print_text("  %s at %s: %s in %s, %s in %s", what, index,
		   element_text(type, pair->elements[1], false).text, sides->labels[1],
		   element_text(type, pair->elements[0], false).text, sides->labels[0]);
	if (!isnan(pair->error))
		printf(" (error %g)", pair->error);
	putchar('\n');
}

static void print_result(const struct compare_settings *settings, const struct sides *sides,
			 const struct buffer_comparison *result)
{
	uint64_t count = sides->buffers[0].count;

	print_text("%s against %s: ", sides->labels[1], sides->labels[0]);
	if (result->differing)
		printf("%" PRIu64 " of %" PRIu64 " differ\n", result->differing, count);
	else if (result->unknown)
		printf("undecided; %" PRIu64 " of %" PRIu64 " match\n", result->compared, count);
	else
		printf("all %" PRIu64 " match\n", count);
	if (result->differing)
		print_pair(settings, sides, "first", &result->first);
	if (result->largest.error > 0 && result->largest.index != result->first.index)
		print_pair(settings, sides, "largest", &result->largest);
	for (size_t side = 2; side--;)
		if (result->nans[side] || result->infinities[side])
			print_line("  %s has %" PRIu64 " NaN and %" PRIu64 " infinite",
				   sides->labels[side], result->nans[side],
				   result->infinities[side]);
	if (result->unknown) {
		AUTO_FREE char *index =
			shape_index_text(&settings->request.shape, result->first_unknown);

		printf("  %" PRIu64 " are unknown in one or both, the first at %s\n",
		       result->unknown, index);
	}
}

static struct error *set_side(struct job *job, const struct compare_settings *settings,
			      const struct chosen_snapshot *snapshot, struct sides *sides,
			      size_t side)
{
	const char *text = side && settings->other_place ? settings->other_place : settings->place;
	struct buffer_request request = settings->request;
	struct memory_place place;

	free(sides->labels[side]);
	sides->labels[side] = settings->other_place ? xasprintf("%s's %s", snapshot->label, text) :
						      xstrdup(snapshot->label);
	TRY(place_find(job, &settings->job, snapshot, request.wave_id, text, &place));
	if (side) {
		request.type = sides->buffers[0].type;
		if (!place.size)
			request.count = sides->buffers[0].count;
	}
	return error_wrap(buffer_at(snapshot->raw, place, &request, 0, &sides->buffers[side]), "%s",
			  text);
}

/* Returns the exit status that this pair alone would give. */
static int compare_sides(const struct compare_settings *settings, const struct sides *sides)
{
	if (sides->buffers[0].count != sides->buffers[1].count) {
		print_line("%s against %s: the sizes differ, %" PRIu64 " elements against %" PRIu64,
			   sides->labels[1], sides->labels[0], sides->buffers[1].count,
			   sides->buffers[0].count);
		return EXIT_DIFFERENT;
	}

	struct buffer_comparison result = compare_buffers(sides->buffers, &settings->tolerance);

	print_result(settings, sides, &result);
	return result.differing ? EXIT_DIFFERENT : result.unknown ? EXIT_UNDECIDED : EXIT_SUCCESS;
}

static const struct chosen_snapshot *find_reference(const struct chosen_snapshots *chosen,
						    int64_t pe)
{
	vec_each(snapshot, chosen)
		if (pe < 0 || snapshot->pe == pe)
			return snapshot;
	return NULL;
}

static struct error *compare_all(struct job *job, struct compare_settings *settings, int *verdict)
{
	CLEANUP(chosen_snapshots_deinit) struct chosen_snapshots chosen = { 0 };
	CLEANUP(sides_deinit) struct sides sides = { 0 };

	TRY(choice_narrow_to_wave(&settings->choice, job, settings->request.wave_id));
	TRY(choose_snapshots(job, &settings->choice, &chosen));

	const struct chosen_snapshot *reference = find_reference(&chosen, settings->reference_pe);

	if (!reference)
		return error_new("PE %" PRId64 " is not among the chosen snapshots",
				 settings->reference_pe);
	if (chosen.count == 1 && !settings->other_place)
		return error_new("there is only one snapshot; give another, or --with PLACE");

	struct error *unreadable = set_side(job, settings, reference, &sides, 0);

	if (unreadable)
		return error_wrap(unreadable, "%s", reference->label);
	print_line("%s: %" PRIu64 " %s, tolerance %g", settings->place, sides.buffers[0].count,
		   sides.buffers[0].type->name, settings->tolerance.limit);
	vec_each(snapshot, &chosen) {
		if (snapshot == reference && chosen.count > 1)
			continue;

		struct error *error = set_side(job, settings, snapshot, &sides, 1);
		int status = error ? EXIT_SUCCESS : compare_sides(settings, &sides);

		go_on_after(job, snapshot->label, error);
		if (status && *verdict != EXIT_DIFFERENT)
			*verdict = status;
	}
	return NULL;
}

static double take_amount(void)
{
	char *end;
	double value = strtod(optarg, &end);

	if (end == optarg || *end || !isfinite(value) || value < 0)
		command_bad_usage(&compare_command, "'%s' is not a number of 0 or more", optarg);
	return value;
}

static int64_t take_pe(void)
{
	uint64_t pe;

	if (!text_to_u64(optarg, &pe) || pe > INT64_MAX)
		command_bad_usage(&compare_command, "'%s' is not a PE's number", optarg);
	return (int64_t)pe;
}

static int run(int argc, char **argv)
{
	enum {
		OPTION_REFERENCE = OPTION_FIRST_OWN,
		OPTION_WITH,
		OPTION_TOLERANCE,
		OPTION_FLOOR,
		OPTION_EQUAL_NAN
	};
	static const struct option long_options[] = {
		{ "reference", required_argument, NULL, OPTION_REFERENCE },
		{ "with", required_argument, NULL, OPTION_WITH },
		{ "tolerance", required_argument, NULL, OPTION_TOLERANCE },
		{ "floor", required_argument, NULL, OPTION_FLOOR },
		{ "equal-nan", no_argument, NULL, OPTION_EQUAL_NAN },
		BUFFER_LONG_OPTIONS,
		CHOICE_LONG_OPTIONS,
		COMMON_LONG_OPTIONS,
	};
	CLEANUP(settings_deinit)
	struct compare_settings settings = { .tolerance.floor = 1, .reference_pe = -1 };
	CLEANUP(job_close_at) struct job *job = NULL;
	int verdict = EXIT_SUCCESS;

	for (int option; (option = getopt_long(argc, argv, BUFFER_SHORT_OPTIONS "h", long_options,
					       NULL)) != -1;) {
		if (option == OPTION_REFERENCE)
			settings.reference_pe = take_pe();
		else if (option == OPTION_WITH)
			settings.other_place = optarg;
		else if (option == OPTION_TOLERANCE)
			settings.tolerance.limit = take_amount();
		else if (option == OPTION_FLOOR)
			settings.tolerance.floor = take_amount();
		else if (option == OPTION_EQUAL_NAN)
			settings.tolerance.equal_nonfinite = true;
		else if (!buffer_take_option(&settings.request, &compare_command, option) &&
			 !choice_take_option(&settings.choice, &compare_command, option))
			command_common_option(&compare_command, option, &settings.job);
	}
	/* Floats read as integers would pass or fail a tolerance for no reason. */
	if (settings.tolerance.limit > 0 && !settings.request.type)
		command_bad_usage(&compare_command, "--tolerance needs --type");
	settings.place = take_place_argument(&compare_command, argc, argv);

	struct error *error = command_open_job(&compare_command, argc, argv, &settings.job, &job);

	if (!error)
		error = compare_all(job, &settings, &verdict);
	return command_exit_status(job, error) ?: verdict;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "compare a buffer between PEs or snapshots",
	.help = help,
	.run = run,
};
