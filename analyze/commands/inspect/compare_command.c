/* shmemanalyze compare */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyze/commands/inspect/comparison.h"
#include "analyze/commands/inspect/print.h"
#include "schema/base/text.h"

enum { EXIT_DIFFERENT = 3, EXIT_UNDECIDED = 4 };

static const char usage[] =
	"Usage: shmemanalyze compare [options] PLACE INPUT...\n"
	"Compare a buffer in each snapshot with the one in the lowest PE.\n"
	"The exit status is 0 if all match, 3 if any differ, and 4 if none differ but\n"
	"some elements are unknown; 1 is for errors, and 2 for bad usage.\n" PLACE_HELP;

struct compare_settings {
	struct choice *choice;
	struct buffer_request request;
	struct tolerance tolerance;
	const char *place, *other_place;
	int64_t reference_pe; /* -1 for the first */
};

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
	TRY(place_find(job, snapshot, request.wave_id, text, &place));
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
	return vec_find(snapshot, chosen, pe < 0 || snapshot->pe == pe);
}

static struct error *compare_all(struct job *job, struct compare_settings *settings, int *verdict)
{
	CLEANUP(chosen_snapshots_deinit) struct chosen_snapshots chosen = { 0 };
	CLEANUP(sides_deinit) struct sides sides = { 0 };

	TRY(choose_snapshots(job, settings->choice, settings->request.wave_id, &chosen));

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

static struct error *parse_amount(const char *text, double *amount)
{
	char *end;

	*amount = strtod(text, &end);
	if (*end || !isfinite(*amount) || *amount < 0)
		return error_new("'%s' is not a number of 0 or more", text);
	return NULL;
}

static struct error *set_reference(void *settings, const char *text)
{
	uint64_t pe;

	if (!text_to_u64(text, &pe) || pe > INT64_MAX)
		return error_new("'%s' is not a PE's number", text);
	((struct compare_settings *)settings)->reference_pe = (int64_t)pe;
	return NULL;
}

PARSED_OPTION(set_tolerance, struct compare_settings,
	      parse_amount(value, &settings->tolerance.limit))
PARSED_OPTION(set_floor, struct compare_settings, parse_amount(value, &settings->tolerance.floor))
TEXT_OPTION(set_other_place, struct compare_settings, other_place)
FLAG_OPTION(set_equal_nan, struct compare_settings, tolerance.equal_nonfinite)

static const struct option_spec options[] = {
	{ "reference", 0, "PE", set_reference, "compare with this PE instead" },
	{ "with", 0, "PLACE", set_other_place,
	  "where the other snapshots have it; with only one\nsnapshot, a second place in the same one" },
	{ "tolerance", 0, "T", set_tolerance,
	  "allow |a - b| / max(FLOOR, min(|a|, |b|)) up to T (0)" },
	{ "floor", 0, "FLOOR", set_floor, "below this size, errors count as absolute (1)" },
	{ "equal-nan", 0, NULL, set_equal_nan, "let NaN match NaN, and an infinity match itself" },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	CLEANUP(choice_deinit) struct choice choice = { 0 };
	struct compare_settings settings = { .tolerance.floor = 1,
					     .reference_pe = -1,
					     .choice = &choice };

	options_add_table(&call->parser, buffer_options, &settings.request);
	options_add_table(&call->parser, choice_options, settings.choice);
	command_parse(call, options, &settings);
	/* Floats read as integers would pass or fail a tolerance for no reason. */
	if (settings.tolerance.limit > 0 && !settings.request.type)
		command_bad_usage(call, "--tolerance needs --type");
	settings.place = take_place_argument(call);
	TRY(command_open_job(call));
	return compare_all(call->job, &settings, &call->status);
}

const struct command compare_command = {
	.name = "compare",
	.summary = "compare a buffer between PEs or snapshots",
	.usage = usage,
	.run = run,
};
