/* shmemanalyze memory */
#include <inttypes.h>
#include <string.h>

#include "analyze/commands/inspect/export.h"
#include "analyze/commands/inspect/memory_list.h"
#include "analyze/commands/inspect/print.h"
#include "analyze/commands/output_file.h"
#include "schema/base/bits.h"

enum { DEFAULT_SHOWN = 16 };

static const char usage[] =
	"Usage: shmemanalyze memory [options] PLACE INPUT...\n"
	"       shmemanalyze memory --list [options] INPUT...\n"
	"Show memory as typed values, 16 at most by default, or export it.\n" PLACE_HELP;

struct memory_settings {
	struct choice *choice;
	struct buffer_request request;
	const char *place, *output, *format;
	bool hex, force, list;
};

static void print_position(const struct memory_settings *settings, const struct buffer *buffer,
			   uint64_t index)
{
	AUTO_FREE char *text = shape_index_text(&settings->request.shape, index);
	AUTO_FREE char *last = shape_index_text(&settings->request.shape, buffer->count - 1);

	printf("  %-*s", (int)strlen(last), text);
}

/* A line never spans two rows of the shape. */
static uint64_t line_end(const struct memory_settings *settings, const struct buffer *buffer,
			 uint64_t index)
{
	const struct buffer_shape *shape = &settings->request.shape;
	uint64_t row = shape->rank ? shape->sizes[shape->rank - 1] : buffer->count;
	uint64_t line = buffer->type->size == 1 ? 16 : buffer->type->size == 2 ? 8 : 4;

	return index + MIN(line - index % row % line, row - index % row);
}

static void print_values(const struct memory_settings *settings, const struct buffer *buffer,
			 uint64_t first, struct run run)
{
	const struct element_type *type = buffer->type;

	for (uint64_t index = first; index < first + run.count;) {
		uint64_t end = MIN(line_end(settings, buffer, index), first + run.count);

		print_position(settings, buffer, index);
		for (; index < end; index++)
			printf(" %*s", settings->hex ? 0 : (int)type->text_width,
			       element_text(type, run.data + (index - first) * type->size,
					    settings->hex)
				       .text);
		putchar('\n');
	}
}

static void print_unknown(const struct memory_settings *settings, const struct buffer *buffer,
			  uint64_t end, uint64_t count)
{
	if (!count)
		return;
	print_position(settings, buffer, end - count);
	printf(" unknown: %" PRIu64 " %s not in the dump\n", count,
	       count == 1 ? "element is" : "elements are");
}

static void print_buffer(const struct memory_settings *settings, const struct buffer *buffer)
{
	CLEANUP(buffer_reader_deinit) struct buffer_reader reader = { 0 };
	uint64_t unknown = 0;

	for (uint64_t index = 0; index < buffer->count && !ferror(stdout);) {
		struct run run = buffer_read(&reader, buffer, index, buffer->count);

		if (run.data) {
			print_unknown(settings, buffer, index, unknown);
			print_values(settings, buffer, index, run);
		}
		unknown = run.data ? 0 : unknown + run.count;
		index += run.count;
	}
	print_unknown(settings, buffer, buffer->count, unknown);
}

/* The type that waves poll the word as, so that it shows the report's value; or NULL. */
static const struct element_type *polled_type(struct job *job, int64_t snapshot_id,
					      const char *name)
{
	each_row(row, job->db,
		 "SELECT CASE WHEN is_signed THEN 'i' ELSE 'u' END || (8 * size) FROM wait_words "
		 "WHERE name = ? AND wait_set_id IN "
		 "(SELECT wait_set_id FROM wave_classes WHERE snapshot_id = ?)",
		 SQL_TEXT(name), SQL_INT(snapshot_id))
		return element_type_named(row_text(&row, 0));
	return NULL;
}

static struct error *find_buffer(struct job *job, const struct memory_settings *settings,
				 const struct chosen_snapshot *snapshot, struct buffer *buffer)
{
	struct buffer_request request = settings->request;
	struct memory_place place;

	TRY(place_find(job, snapshot, request.wave_id, settings->place, &place));
	if (!request.type && !settings->output)
		request.type = polled_type(job, snapshot->id, settings->place);
	return error_wrap(buffer_at(snapshot->raw, place, &request,
				    settings->output ? 0 : DEFAULT_SHOWN, buffer),
			  "%s", settings->place);
}

static struct error *show(struct job *job, const struct memory_settings *settings,
			  const struct chosen_snapshot *snapshot)
{
	struct buffer buffer;

	TRY(find_buffer(job, settings, snapshot, &buffer));

	uint64_t whole = buffer.place.size / buffer.type->size;

	print_text("%s: %s ", snapshot->label, settings->place);
	if (buffer.place.lds_wave)
		printf("of wave %" PRId64, buffer.place.lds_wave);
	else
		printf("at 0x%" PRIx64, buffer.place.address);
	printf(", %" PRIu64, buffer.count);
	if (whole > buffer.count)
		printf(" of %" PRIu64, whole);
	printf(" %s\n", buffer.type->name);
	print_buffer(settings, &buffer);
	return NULL;
}

static struct error *export(struct job *job, const struct memory_settings *settings,
			    const struct chosen_snapshot *snapshot)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };
	const char *suffix = strrchr(settings->output, '.');
	const char *format = settings->format ? settings->format : suffix ? suffix + 1 : "raw";
	struct buffer buffer;

	TRY(find_buffer(job, settings, snapshot, &buffer));
	TRY(output_file_open_binary(settings->output, "an export", false, settings->force, &file));
	TRY(strcasecmp(format, "npy") == 0 ? export_npy(&buffer, &settings->request.shape, &file) :
					     export_raw(&buffer, &file));
	return outfile_publish(&file);
}

static struct error *visit_snapshots(struct job *job, struct memory_settings *settings)
{
	CLEANUP(chosen_snapshots_deinit) struct chosen_snapshots chosen = { 0 };

	TRY(choose_snapshots(job, settings->choice, settings->request.wave_id, &chosen));
	if (settings->output)
		TRY(require_one_snapshot(&chosen, "an export"));
	vec_each(snapshot, &chosen) {
		if (settings->list)
			print_memory_list(job, snapshot);
		else
			go_on_after(job, snapshot->label,
				    (settings->output ? export : show)(job, settings, snapshot));
	}
	return NULL;
}

static void check_usage(const struct invocation *call, const struct memory_settings *settings)
{
	const char *format = settings->format;

	if (format && strcasecmp(format, "npy") != 0 && strcasecmp(format, "raw") != 0)
		command_bad_usage(call, "the format must be npy or raw");
	if (format && !settings->output)
		command_bad_usage(call, "--format needs -o FILE");
	if (settings->list && settings->output)
		command_bad_usage(call, "--list exports nothing");
}

FLAG_OPTION(set_hex, struct memory_settings, hex)
TEXT_OPTION(set_output, struct memory_settings, output)
TEXT_OPTION(set_format, struct memory_settings, format)
FLAG_OPTION(set_force, struct memory_settings, force)
FLAG_OPTION(set_list, struct memory_settings, list)

static const struct option_spec options[] = {
	{ "hex", 'x', NULL, set_hex, "show the bits in hex" },
	{ "output", 'o', "FILE", set_output, "export it; - is stdout. Unknown bytes are an error" },
	{ "format", 0, "FORMAT", set_format,
	  "npy or raw; the default is npy if FILE ends in .npy" },
	{ "force", 0, NULL, set_force, "replace FILE if it exists, unless it is a dump" },
	{ "list", 0, NULL, set_list, "list the names, and the ranges that the dump holds" },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	CLEANUP(choice_deinit) struct choice choice = { 0 };
	struct memory_settings settings = { .choice = &choice };

	options_add_table(&call->parser, buffer_options, &settings.request);
	options_add_table(&call->parser, choice_options, settings.choice);
	command_parse(call, options, &settings);
	check_usage(call, &settings);
	if (!settings.list)
		settings.place = take_place_argument(call);
	TRY(command_open_job(call));
	return visit_snapshots(call->job, &settings);
}

const struct command memory_command = {
	.name = "memory",
	.summary = "show memory as typed values, or export it raw or for NumPy",
	.usage = usage,
	.run = run,
};
