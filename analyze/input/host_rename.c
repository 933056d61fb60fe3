#include "analyze/input/host_rename.h"

#include "analyze/input/offers.h"
#include "schema/host/describe.h"
#include "schema/host/files.h"

/* A row of `thread_frames`. Its text lies in the facts. */
struct stored_call {
	struct host_frame frame;
	struct source_call call;
	bool inlined;
};

struct stored_calls {
	VEC(struct stored_call) list;
};

static void read_modules(struct cursor facts, struct host_modules *modules)
{
	uint64_t end = 0;

	for (struct fact fact;
	     modules->list.count < HOST_MODULE_LIMIT && facts_next_in(&facts, "modules", &fact);) {
		struct host_module module = { .start = fact_number(&fact, "address"),
					      .bias = fact_number(&fact, "bias"),
					      .build_id = build_id_parse(
						      fact_text(&fact, "build_id")) };
		const char *path = fact_text(&fact, "path");

		module.end = module.start + fact_number(&fact, "size");
		if (!path || module.start < end || module.end <= module.start)
			continue;
		module.path = xstrdup(path);
		module.name = basename(module.path);
		module.files = module_files_for_names(modules->roots, &module.build_id);
		vec_push(&modules->list, module);
		end = module.end;
	}
}

static struct stored_call read_call(const struct fact *fact)
{
	const char *found_by = fact_text(fact, "found_by");
	struct stored_call stored = {
		.frame = { .pc = fact_number(fact, "pc"), .found_by = found_by ? found_by : "" },
		.call = { { (char *)fact_text(fact, "function"), (char *)fact_text(fact, "scope"),
			    (char *)fact_text(fact, "base_name") },
			  { (char *)fact_text(fact, "file"),
			    (uint32_t)fact_number(fact, "line") } },
		.inlined = fact_number(fact, "inlined"),
	};

	stored.frame.is_return_address = strcmp(stored.frame.found_by, "registers") != 0 &&
					 strcmp(stored.frame.found_by, "signal") != 0;
	return stored;
}

static bool tells_more(const struct host_location *fresh, const struct source_call *stored)
{
	const struct source_call *call = &fresh->calls.items[fresh->calls.count - 1];

	return call->name.full && (!stored->name.full || (call->line.line && !stored->line.line));
}

static void add_frames(struct facts *facts, struct thread_rows *rows,
		       const struct stored_calls *calls, const struct host_locations *locations)
{
	struct host_location kept = { 0 };

	vec_each(stored, &calls->list) {
		struct host_frame frame = stored->frame;

		vec_push(&kept.calls, stored->call);
		if (stored->inlined)
			continue;
		if (stored + 1 < calls->list.items + calls->list.count &&
		    strcmp(stored[1].frame.found_by, "signal") == 0)
			frame.is_return_address = false;

		const struct host_location *fresh =
			host_locations_find(locations, host_frame_address(&frame));

		kept.address = fresh->address;
		kept.module = fresh->module;
		host_add_frame(facts, rows, &frame,
			       facts->bytes.count < FRAME_FACTS_SIZE_LIMIT &&
					       tells_more(fresh, &stored->call) ?
				       fresh :
				       &kept);
		kept.calls.count = 0;
	}
	free(kept.calls.items);
}

static void add_thread(struct facts *facts, struct fact *thread, const struct stored_calls *calls,
		       const struct host_locations *locations)
{
	struct thread_rows rows = { .tid = (pid_t)fact_number(thread, "tid") };

	add_frames(facts, &rows, calls, locations);
	for (struct fact_field *field = thread->fields; field < thread->fields + thread->count;
	     field++) {
		if (strcmp(field->column, "frame_count") == 0)
			field->integer = rows.depth;
		if (strcmp(field->column, "stack_hash") == 0)
			field->integer = (int64_t)rows.hash;
	}
	facts_add(facts, thread->table, thread->fields, thread->count);
}

/* A thread's row follows those of its frames. Returns the size of the intact facts. */
static size_t copy_renaming(struct cursor facts, const struct file_search *search,
			    struct facts *renamed)
{
	CLEANUP(host_modules_deinit)
	struct host_modules modules = { .roots = search_roots_of_core(search, NULL) };
	CLEANUP(host_locations_deinit) struct host_locations locations = { 0 };
	struct stored_calls calls = { 0 };
	size_t intact = 0;
	struct fact fact;

	read_modules(facts, &modules);
	for (struct cursor frames = facts; facts_next_in(&frames, "thread_frames", &fact);) {
		host_locations_add(&locations, fact_number(&fact, "pc"));
		host_locations_add(&locations, fact_number(&fact, "pc") - 1);
	}
	host_locations_resolve(&locations, &modules);
	for (; facts_next(&facts, &fact); intact = facts.offset) {
		if (strcmp(fact.table, "thread_frames") == 0) {
			vec_push(&calls.list, read_call(&fact));
		} else if (strcmp(fact.table, "threads") == 0) {
			add_thread(renamed, &fact, &calls, &locations);
			calls.list.count = 0;
		} else {
			facts_add(renamed, fact.table, fact.fields, fact.count);
		}
	}
	free(calls.list.items);
	return intact;
}

/* Damage is copied as it is, for the next reader to report. */
void host_rename_frames(struct cursor facts, const struct file_search *search,
			struct facts *renamed)
{
	size_t done = search_has_offers(search) ? copy_renaming(facts, search, renamed) : 0;

	if (done < facts.size)
		memcpy(vec_extend(&renamed->bytes, facts.size - done), facts.data + done,
		       facts.size - done);
}
