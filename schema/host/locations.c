#include "schema/host/locations.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/base/search.h"

#include "schema/host/files.h"

/* The locations in one module, sorted. */
struct address_batch {
	struct host_location *locations;
	size_t count;
	struct host_symbol *symbols; /* for each; the name is NULL if there is none */
};

static size_t first_location_from(const struct host_location *locations, size_t count,
				  uint64_t address)
{
	return partition_point(i, count, locations[i].address < address);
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
	     host_module_next_symbol(batch->locations->module, &position, &symbol);) {
		/* A label with no size names only its own address. */
		struct address_range range = { symbol.address,
					       MAX(symbol.size, symbol.type == STT_FUNC) };

		for (size_t i = first_location_from(batch->locations, batch->count, range.start);
		     i < batch->count && range_holds(range, batch->locations[i].address); i++)
			if (is_better(&symbol, &batch->symbols[i]))
				batch->symbols[i] = symbol;
	}
}

static void list_calls(const struct symbolizer *symbolizer, struct host_location *location,
		       const char *versioned)
{
	AUTO_FREE char *symbol =
		versioned ? must_exist(strndup(versioned, DEMANGLED_NAME_LIMIT)) : NULL;
	struct symbolized found;

	if (symbol)
		*strchrnul(symbol, '@') = '\0';
	symbolize(symbolizer, location->address - location->module->bias, symbol,
		  NAMES_FROM_SYMBOLS, &found);
	for (size_t i = 0; i < found.count; i++)
		vec_push(&location->calls, found.calls[i]);
}

static void resolve_batch(void *batches, size_t index, __attribute__((unused)) unsigned worker)
{
	struct address_batch *batch = (struct address_batch *)batches + index;
	struct host_module *module = batch->locations->module;
	uint64_t bias;
	CLEANUP(symbolizer_deinit)
	struct symbolizer symbolizer = symbolizer_over(
		host_module_wants_lines(module) ? host_module_dwarf(module, &bias) : NULL);

	batch->symbols = xcalloc(batch->count, sizeof(*batch->symbols));
	find_symbols(batch);
	for (size_t i = 0; i < batch->count; i++)
		list_calls(&symbolizer, &batch->locations[i], batch->symbols[i].name);
	free(batch->symbols);
}

void host_locations_add(struct host_locations *locations, uint64_t address)
{
	vec_push(&locations->list, { .address = address });
}

DEFINE_ORDER(compare_locations, struct host_location, address)

void host_locations_resolve(struct host_locations *locations, const struct host_modules *modules)
{
	VEC(struct address_batch) batches = { 0 };

	vec_sort_distinct(&locations->list, compare_locations);
	vec_each(location, &locations->list) {
		location->module = host_module_at(modules, location->address);
		if (!location->module)
			vec_push(&location->calls, { .line.line = 0 });
		else if (batches.count && location[-1].module == location->module)
			batches.items[batches.count - 1].count++;
		else
			vec_push(&batches, { .locations = location, .count = 1 });
	}
	parallel_for(batches.count, resolve_batch, batches.items);
	free(batches.items);
}

const struct host_location *host_locations_find(const struct host_locations *locations,
						uint64_t address)
{
	return &locations->list.items[first_location_from(locations->list.items,
							  locations->list.count, address)];
}

void host_locations_deinit(struct host_locations *locations)
{
	vec_each(location, &locations->list) {
		vec_each(call, &location->calls) {
			function_name_deinit(&call->name);
			free(call->line.file);
		}
		free(location->calls.items);
	}
	free(locations->list.items);
}
