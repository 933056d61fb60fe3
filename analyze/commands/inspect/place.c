#include "analyze/commands/inspect/place.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/input/host_core.h"
#include "analyze/input/snapshot.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/dwarf/names.h"
#include "schema/gpu/machines.h"
#include "schema/gpu/wave.h"

/* Past this many things of one name, the rest are ignored. */
enum { MATCH_LIMIT = 256 };

struct lookup {
	struct job *job;
	const struct chosen_snapshot *snapshot;
	int64_t wave_id;
	const char *name;
	VEC(struct memory_place) matches; /* at different addresses */
};

static void lookup_deinit(struct lookup *lookup)
{
	free(lookup->matches.items);
}

static void add_match(struct lookup *lookup, struct memory_place place)
{
	vec_each(match, &lookup->matches)
		if (match->address == place.address)
			return;
	if (lookup->matches.count < MATCH_LIMIT)
		vec_push(&lookup->matches, place);
}

static void find_regions(struct lookup *lookup)
{
	each_row(row, lookup->job->db,
		 "SELECT address, size, max(element_size, 0) FROM regions "
		 "WHERE snapshot_id = ? AND name = ? AND size > 0",
		 SQL_INT(lookup->snapshot->id), SQL_TEXT(lookup->name))
		add_match(lookup, (struct memory_place){ .address = (uint64_t)row_int(&row, 0),
							 .size = (uint64_t)row_int(&row, 1),
							 .slot_size = (uint64_t)row_int(&row, 2) });
}

/* The LDS of the chosen wave; else of the first wave that polls LDS; else of the first. */
static void find_lds(struct lookup *lookup)
{
	struct snapshot *snapshot;
	struct wave wave;

	if (strcmp(lookup->name, "lds") != 0)
		return;

	int64_t wave_id =
		lookup->wave_id ?:
				  db_int(lookup->job->db,
					 "SELECT first_wave_id FROM wave_classes c WHERE snapshot_id = ? "
						   "ORDER BY EXISTS (SELECT 1 FROM wait_runs r WHERE r.in_lds "
						   "AND r.wait_set_id = c.wait_set_id) DESC, first_wave_id",
					 SQL_INT(lookup->snapshot->id));
	CLEANUP(error_destroy_at)
	struct error *error = job_wave(lookup->job, wave_id, &snapshot, &wave);

	if (!error)
		add_match(lookup, (struct memory_place){ .address = wave.slot->workgroup->lds.start,
							 .size = wave.slot->workgroup->lds.size,
							 .lds_wave = wave_id });
}

static bool is_called(const char *symbol, const char *name)
{
	if (!symbol || strcmp(symbol, name) == 0)
		return symbol;

	/* Demangling is slow, and the last part of a name shows in its mangled form. */
	const char *colon = strrchr(name, ':');

	if (!text_starts_with(symbol, "_Z") ||
	    (!strchr(name, '<') && !strstr(symbol, colon ? colon + 1 : name)))
		return false;

	AUTO_FREE char *demangled = name_demangle(symbol);

	return strcmp(demangled, name) == 0;
}

static void find_included(struct lookup *lookup, const char *side)
{
	each_row(row, lookup->job->db,
		 "SELECT name, address, size FROM included_symbols "
		 "WHERE snapshot_id = ? AND side = ? ORDER BY size DESC",
		 SQL_INT(lookup->snapshot->id), SQL_TEXT(side))
		if (is_called(row_text(&row, 0), lookup->name))
			add_match(lookup,
				  (struct memory_place){ .address = (uint64_t)row_int(&row, 1),
							 .size = (uint64_t)row_int(&row, 2) });
}

static void find_device_symbols(struct lookup *lookup)
{
	find_included(lookup, "device");
	vec_each(object, &lookup->snapshot->raw->code.objects) {
		size_t count;
		const struct code_symbol *symbols = code_image_symbols(object->image, &count);

		for (size_t i = 0; i < count; i++)
			if (range_holds(object->range, object->bias + symbols[i].range.start) &&
			    is_called(symbols[i].name, lookup->name))
				add_match(lookup,
					  (struct memory_place){ .address = object->bias +
									    symbols[i].range.start,
								 .size = symbols[i].range.size });
	}
}

/* The arguments of a running kernel take precedence over those of a queued one. */
static void find_arguments(struct lookup *lookup)
{
	for (int queued = 0; queued <= 1 && !lookup->matches.count; queued++)
		each_row(
			row, lookup->job->db,
			"SELECT a.value FROM dispatches d JOIN kernel_arguments a USING (dispatch_id) "
			"WHERE d.snapshot_id = ?1 AND a.kind = 'global_buffer' AND a.value <> 0 "
			"AND coalesce(a.name, 'arg' || a.position) = ?2 "
			"AND (?3 OR d.resident_waves > 0) AND d.dispatch_id = coalesce("
			"(SELECT dispatch_id FROM waves WHERE wave_id = ?4), d.dispatch_id)",
			SQL_INT(lookup->snapshot->id), SQL_TEXT(lookup->name), SQL_INT(queued),
			SQL_INT(lookup->wave_id))
			add_match(lookup,
				  (struct memory_place){ .address = (uint64_t)row_int(&row, 0) });
}

static void find_in_module(struct lookup *lookup, struct host_module *module)
{
	struct host_symbol symbol;

	for (size_t position = 0; host_module_next_symbol(module, &position, &symbol);)
		if (symbol.type == STT_OBJECT && is_called(symbol.name, lookup->name))
			add_match(lookup, (struct memory_place){ .address = symbol.address,
								 .size = symbol.size });
}

static void find_host_symbols(struct lookup *lookup)
{
	const struct snapshot *snapshot = lookup->snapshot->raw;
	struct host_symbol symbol;

	find_included(lookup, "host");
	if (lookup->matches.count || machine_is_gpu(snapshot->dump->machine))
		return;

	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	CLEANUP(host_core_close_at)
	struct host_core *core = host_core_open(
		snapshot->dump, dump_memory_use(reader, snapshot->dump), lookup->job->search);
	struct host_modules *modules = &core->modules;

	/* The program goes first: after a copy relocation, it holds the live copy of a library's
	 * variable. */
	if (host_find_symbol(modules, lookup->name, &symbol) && symbol.type != STT_TLS) {
		add_match(lookup,
			  (struct memory_place){ .address = symbol.address, .size = symbol.size });
		return;
	}
	vec_each(module, &modules->list)
		find_in_module(lookup, module);
}

/* In the order in which the report names addresses. */
static const struct {
	const char *prefix;
	void (*find)(struct lookup *lookup);
} finders[] = {
	{ "region:", find_regions },	    { "workgroup:", find_lds },
	{ "device:", find_device_symbols }, { "argument:", find_arguments },
	{ "host:", find_host_symbols },
};

static bool look_up(struct lookup *lookup, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(finders) && !lookup->matches.count; i++) {
		size_t length = strlen(finders[i].prefix);
		bool has_prefix = text_starts_with(name, finders[i].prefix) && name[length] != ':';

		lookup->name = has_prefix ? name + length : name;
		finders[i].find(lookup);
	}
	return lookup->matches.count;
}

static bool is_polled(const struct lookup *lookup, const struct memory_place *place)
{
	return db_int(lookup->job->db,
		      "SELECT 1 FROM wave_classes c JOIN wait_runs r USING (wait_set_id) "
		      "WHERE c.snapshot_id = ? AND r.address - r.offset = ?",
		      SQL_INT(lookup->snapshot->id), SQL_INT(place->address));
}

/* If several objects have the name, prefer one that waves poll, as the report does. */
static struct error *pick_match(const struct lookup *lookup, struct memory_place *place)
{
	const struct memory_place *matches = lookup->matches.items;
	size_t polled = 0;

	*place = matches[0];
	if (lookup->matches.count == 1)
		return NULL;
	vec_each(match, &lookup->matches) {
		if (is_polled(lookup, match)) {
			*place = *match;
			polled++;
		}
	}
	if (polled == 1)
		return NULL;
	return error_new("%zu things are called %s, among them %#" PRIx64 " and %#" PRIx64
			 "; give an address, or --wave for a kernel's argument",
			 lookup->matches.count, lookup->name, matches[0].address,
			 matches[1].address);
}

/* Removes a suffix such as "[3]" or "+0x28" from TEXT, if it has one. */
static bool cut_number(char *text, char open, const char *close, uint64_t *number)
{
	char *start = strrchr(text, open);

	if (!start || !text_ends_with(start, close))
		return false;

	AUTO_FREE char *digits = xstrdup(start + 1);

	digits[strlen(digits) - strlen(close)] = '\0';
	if (!text_to_u64(digits, number))
		return false;
	*start = '\0';
	return true;
}

static struct error *advance(struct memory_place *place, uint64_t offset)
{
	if (place->lds_wave && offset >= place->size)
		return error_new("wave %" PRId64 " has only %" PRIu64 " bytes of LDS",
				 place->lds_wave, place->size);
	if (__builtin_add_overflow(place->address, offset, &place->address))
		return error_new("the place lies past the end of the address space");
	place->size -= MIN(place->size, offset);
	return NULL;
}

static struct error *take_slot(struct memory_place *place, const char *name, uint64_t slot)
{
	if (!place->slot_size)
		return error_new("the size of %s's elements is not known; write %s+BYTES", name,
				 name);
	if (slot >= place->size / place->slot_size)
		return error_new("%s has only %" PRIu64 " slots", name,
				 place->size / place->slot_size);
	TRY(advance(place, slot * place->slot_size));
	place->size = place->slot_size;
	return NULL;
}

/* Brackets may be part of a name, as in qp[3]. */
static struct error *find_named(struct lookup *lookup, char *name, struct memory_place *place)
{
	uint64_t slot;

	if (look_up(lookup, name))
		return pick_match(lookup, place);
	if (!cut_number(name, '[', "]", &slot) || !look_up(lookup, name))
		return error_new(
			"nothing is called %s; 'memory --list' shows names, and a host variable "
			"needs 'shmemcap --include' or the job's binaries",
			name);
	TRY(pick_match(lookup, place));
	return take_slot(place, name, slot);
}

struct error *place_find(struct job *job, const struct chosen_snapshot *snapshot, int64_t wave_id,
			 const char *text, struct memory_place *result)
{
	CLEANUP(lookup_deinit)
	struct lookup lookup = { .job = job, .snapshot = snapshot, .wave_id = wave_id };
	AUTO_FREE char *base = xstrdup(text);
	struct memory_place place = { 0 };
	uint64_t offset = 0;

	cut_number(base, '+', "", &offset);
	if (!text_to_u64(base, &place.address))
		TRY(find_named(&lookup, base, &place));
	TRY(advance(&place, offset));
	*result = place;
	return NULL;
}
