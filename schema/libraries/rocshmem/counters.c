/* The call counters of a library built with PROFILE. The backend's own totals are filled only for
 * a printout, so the contexts are summed here. */
#include "schema/libraries/rocshmem/library.h"

enum { COUNTER_LIMIT = 1024 };

struct counter_tally {
	const char *side, *member, *enumeration;
	uint64_t count; /* of counters; 0 until a context has been read */
	uint64_t totals[COUNTER_LIMIT], defaults[COUNTER_LIMIT];
	bool has_defaults, is_partial;
};

static void add_context(struct library *library, struct counter_tally *tally, struct object context,
			bool is_default)
{
	struct object array = object_member(context, tally->member);
	uint64_t values[COUNTER_LIMIT];
	uint64_t count = array.type ? array.type->size / sizeof(values[0]) : 0;

	if (!count || count > COUNTER_LIMIT ||
	    !walk_bytes(&library->walk, array.address, values, count * sizeof(values[0]))) {
		tally->is_partial = true;
		return;
	}
	tally->count = count;
	for (size_t i = 0; i < count; i++)
		tally->totals[i] += values[i];
	if (is_default) {
		memcpy(tally->defaults, values, count * sizeof(values[0]));
		tally->has_defaults = true;
	}
}

static void add_device_contexts(struct library *library, struct counter_tally *tally)
{
	uint64_t count = library_load_contexts(library);

	tally->is_partial = !library->context_pool_size.known;
	for (uint64_t i = 0; i < count; i++)
		add_context(library, tally, library_context(library, i), i == 0);
}

static void add_host_contexts(struct library *library, struct counter_tally *tally)
{
	struct walk *walk = &library->walk;
	struct object pointer = object_member(library->backend, "default_host_ctx");
	struct object list = object_member(library->backend, "list_of_ctxs");
	struct object context = { types_find(library->types, "Context"),
				  walk_follow(walk, pointer).address };
	uint64_t start = 0, default_address = context.address;
	struct number count = walk_vector(walk, list, &start);
	uint64_t bounded = walk_bounded(walk, count.value, CONTEXT_LIMIT, "host contexts");

	tally->is_partial = !count.known || bounded < count.value || !default_address;
	if (default_address)
		add_context(library, tally, context, true);
	for (uint64_t i = 0; i < bounded; i++) {
		context.address = walk_word(walk, start + 8 * i, 8).value;
		if (!context.address)
			tally->is_partial = true;
		else if (context.address != default_address)
			add_context(library, tally, context, false);
	}
}

static void add_rows(struct library *library, const struct counter_tally *tally)
{
	const struct type *names = types_find(library->types, tally->enumeration);

	for (size_t i = 0; i < tally->count; i++) {
		const char *name = type_enumerator(names, i);
		char number[32];

		if (!tally->totals[i])
			continue;
		snprintf(number, sizeof(number), "counter %zu", i);
		FACT(library->facts, "counters", FACT_TEXT("side", tally->side),
		     FACT_INT("position", i), FACT_TEXT("name", name ? name : number),
		     FACT_INT("value", tally->totals[i]),
		     FACT_INT_IF(tally->has_defaults, "default_value", tally->defaults[i]),
		     FACT_INT("complete", !tally->is_partial));
	}
}

const char *read_counters(struct library *library)
{
	struct counter_tally device = { .side = "device", "ctxStats.stats", "rocshmem_stats" };
	struct counter_tally host = { .side = "host", "ctxHostStats.stats", "rocshmem_host_stats" };
	struct object context = { types_find(library->types, "Context"), 0 };
	const struct type *stats = object_member(context, "ctxStats").type;

	if (!stats || !stats->size)
		return "no debug info";
	if (!object_member(context, device.member).type)
		return "no profile";
	add_device_contexts(library, &device);
	add_host_contexts(library, &host);
	add_rows(library, &device);
	add_rows(library, &host);
	return device.count || host.count ? "present" : "unreadable";
}
