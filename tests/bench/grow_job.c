/* grow_job FOLDER PES DUMP...
 *
 * Makes a job of many PEs from the dumps of a small one, given in the order of their PEs. The
 * further PEs copy the last dump. Only the facts that say which PE it is, and of how many, change.
 */
#include "analyze/dump/reader.h"
#include "schema/dump/writer.h"
#include "tests/support/test.h"

enum { FIRST_PID = 1000 };

struct renumbering {
	int64_t old_pe, pe, old_count, count;
};

/* What this allocates lasts until the program ends. */
static void read_contents(const struct dump *dump, struct dump_contents *contents)
{
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	struct memory *memory = dump_memory_use(reader, dump);
	void *bytes;

	*contents = (struct dump_contents){ .machine = dump->machine };
	vec_each(note, &dump->notes)
		if (strcmp(note->owner, DUMP_NOTE_OWNER) != 0)
			vec_push(&contents->notes, *note);
	vec_each(image, &dump->images) {
		assert_ok(dump_read_image(reader, image, &bytes));
		vec_push(&contents->images,
			 { image->uri, bytes, image->size, .address = image->address });
	}
	vec_each(segment, &dump->segments) {
		bytes = xmalloc(segment->size);
		assert_true(memory_read(memory, segment->start, bytes, segment->size));
		vec_push(&contents->ranges,
			 { segment->start, segment->size, bytes, .flags = segment->flags });
	}
}

static void renumber(const struct renumbering *change, const char *table, struct fact_field *field)
{
	AUTO_FREE char *key = xasprintf(" %s.%s ", table, field->column);

	if (field->integer == change->old_pe &&
	    strstr(" snapshots.pe snapshots.rank runtimes.pe teams.member regions.owner_pe "
		   "sync_arrays.owner_pe ",
		   key))
		field->integer = change->pe;
	else if (field->integer == change->old_count &&
		 strstr(" snapshots.pe_count snapshots.rank_count runtimes.pe_count teams.size ",
			key))
		field->integer = change->count;
	else if (strstr(" snapshots.pid snapshots.inner_pid ", key))
		field->integer = FIRST_PID + change->pe;
}

static void write_copy(const char *folder, struct dump_contents contents, struct cursor source,
		       const struct renumbering *change)
{
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	CLEANUP(outfile_close) struct outfile file = { 0 };
	AUTO_FREE char *path = xasprintf("%s/pe%04d.zst", folder, (int)change->pe);
	struct file_sink sink = file_sink_over(&file);

	for (struct fact fact; facts_next(&source, &fact);) {
		for (size_t i = 0; i < fact.count; i++)
			renumber(change, fact.table, &fact.fields[i]);
		facts_add(&facts, fact.table, fact.fields, fact.count);
	}
	contents.facts = &facts;
	assert_ok(outfile_open(path, 0600, true, &file));
	assert_ok(dump_write(&contents, &sink.sink, NULL));
	assert_ok(outfile_publish(&file));
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return EXIT_USAGE;

	struct renumbering change = { .old_count = argc - 3, .count = strtol(argv[2], NULL, 10) };
	struct dump_contents contents = { 0 };
	struct dump *dump = NULL;

	for (; change.pe < change.count; change.pe++) {
		if (!dump || change.pe < change.old_count) {
			change.old_pe = change.pe;
			assert_ok(dump_open(argv[3 + change.pe], &dump));
			read_contents(dump, &contents);
		}
		write_copy(argv[1], contents, dump->facts, &change);
	}
	_Exit(EXIT_SUCCESS);
}
