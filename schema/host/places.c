#include "schema/host/places.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/base/search.h"
#include "schema/dwarf/symbolizer.h"
#include "schema/host/files.h"

/* The places in one module, sorted. */
struct address_batch {
	struct host_place *places;
	size_t count;
	struct host_symbol *symbols; /* for each; the name is NULL if there is none */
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
			if (is_better(&symbol, &batch->symbols[i]))
				batch->symbols[i] = symbol;
	}
}

static void list_calls(const struct symbolizer *symbolizer, struct host_place *place,
		       const char *versioned)
{
	AUTO_FREE char *symbol =
		versioned ? must_exist(strndup(versioned, DEMANGLED_NAME_LIMIT)) : NULL;
	struct symbolized found;

	if (symbol)
		*strchrnul(symbol, '@') = '\0';
	symbolize(symbolizer, place->address - place->module->bias, symbol, NAMES_FROM_SYMBOLS,
		  &found);
	for (struct source_call *call = found.calls; call < found.calls + found.count; call++)
		vec_push(&place->calls, { call->name, call->line.file, (int)call->line.line });
}

static void resolve_batch(void *batches, size_t index, __attribute__((unused)) unsigned worker)
{
	struct address_batch *batch = (struct address_batch *)batches + index;
	struct host_module *module = batch->places->module;
	uint64_t bias;
	CLEANUP(symbolizer_deinit)
	struct symbolizer symbolizer = symbolizer_over(
		host_module_wants_lines(module) ? host_module_dwarf(module, &bias) : NULL);

	batch->symbols = xcalloc(batch->count, sizeof(*batch->symbols));
	find_symbols(batch);
	for (size_t i = 0; i < batch->count; i++)
		list_calls(&symbolizer, &batch->places[i], batch->symbols[i].name);
	free(batch->symbols);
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
