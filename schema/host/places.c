#include "schema/host/places.h"

#include <dwarf.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/base/search.h"
#include "schema/dwarf/lines.h"
#include "schema/host/files.h"

enum { SCOPE_DEPTH_LIMIT = 256 };

/* The places in one module, sorted, and what has been found out about each. */
struct address_batch {
	struct host_place *places;
	size_t count;
	struct lines *lines;
	struct finding {
		struct host_symbol symbol; /* its name is NULL if there is none */
		Dwarf_Die unit;		   /* likewise its address */
	} * findings;
};

static size_t first_place_from(const struct host_place *places, size_t count, uint64_t address)
{
	return partition_point(i, count, places[i].address < address);
}

static int binding_rank(const struct host_symbol *symbol)
{
	return symbol->binding == STB_LOCAL ? 0 : symbol->binding == STB_WEAK ? 1 : 2;
}

/* Among aliases, this picks the one that eu-stack prints. */
static bool is_better(const struct host_symbol *symbol, const struct host_symbol *best)
{
	if (!best->name || !best->size != !symbol->size)
		return !best->name || symbol->size;
	if (symbol->address != best->address)
		return symbol->address > best->address;
	if (binding_rank(symbol) != binding_rank(best))
		return binding_rank(symbol) > binding_rank(best);
	return symbol->size < best->size;
}

static void find_symbols(struct address_batch *batch)
{
	struct host_symbol symbol;

	for (size_t position = 0;
	     host_module_next_symbol(batch->places->module, &position, &symbol);) {
		/* A label with no size names only its own address. */
		struct address_range range = { symbol.address,
					       MAX(symbol.size, symbol.type == STT_FUNC) };

		for (size_t i = first_place_from(batch->places, batch->count, range.start);
		     i < batch->count && range_holds(range, batch->places[i].address); i++)
			if (is_better(&symbol, &batch->findings[i].symbol))
				batch->findings[i].symbol = symbol;
	}
}

/* Clang writes no .debug_aranges, so each unit is asked for its own ranges. */
static void scan_units(struct address_batch *batch, Dwarf *dwarf, uint64_t bias)
{
	Dwarf_Addr base, start, end;
	Dwarf_Die unit;

	for (Dwarf_CU *next = NULL;
	     dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
			/* The linker leaves the code that it discarded at address 0. */
			for (size_t i = first_place_from(batch->places, batch->count, start + bias);
			     start && i < batch->count && batch->places[i].address < end + bias;
			     i++)
				if (!batch->findings[i].unit.addr)
					batch->findings[i].unit = unit;
}

static void find_units(struct address_batch *batch)
{
	struct host_module *module = batch->places->module;
	uint64_t bias;
	Dwarf *dwarf = host_module_wants_lines(module) ? host_module_dwarf(module, &bias) : NULL;

	if (!dwarf)
		return;
	batch->lines = lines_create(dwarf);
	scan_units(batch, dwarf, bias);
}

struct scopes {
	VEC(Dwarf_Die) list; /* a function, then the calls inlined into it, outermost first */
};

static bool holds_code_at(Dwarf_Die *die, uint64_t address)
{
	Dwarf_Addr start = 1;

	dwarf_lowpc(die, &start);
	return start && dwarf_haspc(die, address) > 0;
}

/* A lambda's or local class's function can lie under one whose code is elsewhere. That is rare, so
 * only a THOROUGH search looks there. */
static bool find_scopes(Dwarf_Die *parent, uint64_t address, bool thorough, unsigned depth,
			struct scopes *scopes)
{
	Dwarf_Die die;

	if (depth == SCOPE_DEPTH_LIMIT || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool is_call = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;

		if ((is_call || tag == DW_TAG_lexical_block) && holds_code_at(&die, address)) {
			if (is_call)
				vec_push(&scopes->list, die);
			find_scopes(&die, address, false, depth + 1, scopes);
			return true;
		}
		if ((thorough || tag == DW_TAG_namespace || tag == DW_TAG_module) &&
		    find_scopes(&die, address, thorough, depth + 1, scopes))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static struct function_name name_of_die(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	const char *name = dwarf_diename(die);

	if (symbol)
		return function_name_of_symbol(symbol);
	return name ? function_name_split(name) : (struct function_name){ 0 };
}

static struct function_name name_of_symbol(const char *versioned)
{
	AUTO_FREE char *symbol = must_exist(strndup(versioned, DEMANGLED_NAME_LIMIT));

	*strchrnul(symbol, '@') = '\0';
	return function_name_of_symbol(symbol);
}

static void add_call(struct host_place *place, struct function_name name, struct source_line line)
{
	vec_push(&place->calls, { name, line.file, (int)line.line });
}

static void list_calls(struct address_batch *batch, struct host_place *place,
		       struct finding *finding)
{
	uint64_t address = place->address - place->module->bias;
	struct function_name name = { 0 };
	struct source_line line = { 0 };
	struct scopes scopes = { 0 };

	if (finding->unit.addr) {
		line = lines_at(batch->lines, &finding->unit, address);
		if (!find_scopes(&finding->unit, address, false, 0, &scopes))
			find_scopes(&finding->unit, address, true, 0, &scopes);
	}
	for (size_t i = scopes.list.count; i-- > 1;) {
		add_call(place, name_of_die(&scopes.list.items[i]), line);
		line = lines_call_site(batch->lines, &finding->unit, scopes.list.items[i]);
	}
	if (finding->symbol.name)
		name = name_of_symbol(finding->symbol.name);
	else if (scopes.list.count)
		name = name_of_die(&scopes.list.items[0]);
	add_call(place, name, line);
	free(scopes.list.items);
}

static void resolve_batch(void *batches, size_t index, __attribute__((unused)) unsigned worker)
{
	struct address_batch *batch = (struct address_batch *)batches + index;

	batch->findings = xcalloc(batch->count, sizeof(*batch->findings));
	find_symbols(batch);
	find_units(batch);
	for (size_t i = 0; i < batch->count; i++)
		list_calls(batch, &batch->places[i], &batch->findings[i]);
	lines_destroy(batch->lines);
	free(batch->findings);
}

void host_places_add(struct host_places *places, uint64_t address)
{
	vec_push(&places->list, { .address = address });
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct host_place *)a)->address,
		       ((const struct host_place *)b)->address);
}

static void sort_distinct(struct host_places *places)
{
	size_t kept = 0;

	vec_sort(&places->list, compare_places);
	vec_each(place, &places->list)
		if (!kept || places->list.items[kept - 1].address != place->address)
			places->list.items[kept++] = *place;
	places->list.count = kept;
}

void host_places_resolve(struct host_places *places, const struct host_modules *modules)
{
	VEC(struct address_batch) batches = { 0 };

	sort_distinct(places);
	vec_each(place, &places->list) {
		place->module = host_module_at(modules, place->address);
		if (!place->module)
			vec_push(&place->calls, { .line = 0 });
		else if (batches.count && place[-1].module == place->module)
			batches.items[batches.count - 1].count++;
		else
			vec_push(&batches, { .places = place, .count = 1 });
	}
	parallel_for(batches.count, resolve_batch, batches.items);
	free(batches.items);
}

const struct host_place *host_places_find(const struct host_places *places, uint64_t address)
{
	return &places->list
			.items[first_place_from(places->list.items, places->list.count, address)];
}

void host_places_deinit(struct host_places *places)
{
	vec_each(place, &places->list) {
		vec_each(call, &place->calls) {
			function_name_deinit(&call->name);
			free(call->file);
		}
		free(place->calls.items);
	}
	free(places->list.items);
}
