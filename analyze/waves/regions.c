#include "analyze/waves/regions.h"

#include "schema/base/bits.h"
#include "schema/base/search.h"
#include "schema/dwarf/names.h"

/* A region's name is copied into many rows. */
enum { REGION_NAME_LIMIT = 1024 };

static int outer_first(const void *left, const void *right)
{
	const struct region_span *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

static bool read_region(const struct fact *fact, struct region_span *whole)
{
	int64_t address, size, element_size = 0;
	struct region region = { fact_text(fact, "kind"), .name = fact_text(fact, "name") };

	fact_integer(fact, "element_size", &element_size);
	if (!fact_integer(fact, "address", &address) || !fact_integer(fact, "size", &size) ||
	    address < 0 || size <= 0)
		return false;
	region.start = (uint64_t)address;
	region.element_size = (uint64_t)MAX(element_size, 0);
	*whole = (struct region_span){ region.start, region.start + (uint64_t)size, region };
	return true;
}

/* Sweeps over the regions with a stack of those that are open, the innermost on top. */
static void flatten(struct region_spans *spans, const struct region_span *regions, size_t count)
{
	AUTO_FREE size_t *open = xcalloc(count + 1, sizeof(*open));
	size_t depth = 0;
	uint64_t done = 0;

	for (size_t i = 0; i <= count; i++) {
		uint64_t next = i < count ? regions[i].start : UINT64_MAX;

		while (depth && done < next) {
			const struct region_span *top = &regions[open[depth - 1]];

			if (top->end <= done) {
				depth--;
				continue;
			}
			vec_push(&spans->list, { done, MIN(top->end, next), top->region });
			done = MIN(top->end, next);
		}
		done = next;
		open[depth++] = i;
	}
}

static void read_spans(struct cursor facts, const char *table, struct region_spans *spans)
{
	VEC(struct region_span) regions = { 0 };
	struct region_span whole;

	for (struct fact fact; facts_next_in(&facts, table, &fact);)
		if (read_region(&fact, &whole))
			vec_push(&regions, whole);
	vec_sort(&regions, outer_first);
	flatten(spans, regions.items, regions.count);
	free(regions.items);
}

void namer_init(struct namer *namer, struct cursor facts, const struct code_map *code)
{
	*namer = (struct namer){ .code = code };
	read_spans(facts, "regions", &namer->regions);
	read_spans(facts, "mappings", &namer->mappings);
}

void namer_deinit(struct namer *namer)
{
	free(namer->regions.list.items);
	free(namer->mappings.list.items);
	map_deinit_freeing(&namer->made_names, free);
}

struct bounds {
	uint64_t start, end;
};

static void narrow(struct bounds *bounds, uint64_t start, uint64_t end)
{
	*bounds = (struct bounds){ MAX(bounds->start, start), MIN(bounds->end, end) };
}

/* The span that holds ADDRESS, or NULL. Narrows *AROUND to that, or to the gap between two. */
static const struct region_span *find_span(const struct region_spans *spans, uint64_t address,
					   struct bounds *around)
{
	const struct region_span *list = spans->list.items;
	size_t low = partition_point(i, spans->list.count, list[i].end <= address);

	if (low < spans->list.count && list[low].start <= address) {
		narrow(around, list[low].start, list[low].end);
		return &list[low];
	}
	narrow(around, low ? list[low - 1].end : 0,
	       low < spans->list.count ? list[low].start : UINT64_MAX);
	return NULL;
}

/* True if a code object holds the address, even where no variable does. */
static bool find_variable(struct namer *namer, uint64_t address, struct region *region,
			  uint64_t *end)
{
	const struct loaded_code *object = code_map_find(namer->code, address);

	if (!object)
		return false;

	const struct code_symbol *symbol =
		code_image_symbol_at(object->image, address - object->bias);

	if (!symbol || symbol->kind != SYMBOL_DATA) {
		*end = address + 1;
		return true;
	}
	if (!map_get(&namer->made_names, (uintptr_t)symbol))
		map_put_pointer(&namer->made_names, (uintptr_t)symbol, name_demangle(symbol->name));
	*region =
		(struct region){ "variable", map_get_pointer(&namer->made_names, (uintptr_t)symbol),
				 symbol->range.start + object->bias, 0 };
	*end = MIN(*end, region->start + symbol->range.size);
	return true;
}

static const char *argument_name(struct namer *namer, const struct launch *launch, size_t position)
{
	if (launch->arguments.items[position].name)
		return launch->arguments.items[position].name;
	if (!map_get(&namer->made_names, position))
		map_put_pointer(&namer->made_names, position, xasprintf("arg%zu", position));
	return map_get_pointer(&namer->made_names, position);
}

/* A buffer's size is unknown, so the nearest pointer below ADDRESS within AROUND is taken. */
static void find_buffer(struct namer *namer, const struct launch *launch, uint64_t address,
			struct region *region, struct bounds *around)
{
	for (size_t i = 0; i < launch->arguments.count; i++) {
		const struct launch_argument *argument = &launch->arguments.items[i];

		if (!argument->is_known || argument->value < around->start ||
		    strcmp(argument->declared->kind, "global_buffer") != 0)
			continue;
		if (argument->value > address)
			narrow(around, 0, argument->value);
		else if (argument->value > region->start)
			*region = (struct region){ "argument", argument_name(namer, launch, i),
						   argument->value, 0 };
	}
}

static bool is_too_long(const char *name)
{
	return name && strnlen(name, REGION_NAME_LIMIT + 1) > REGION_NAME_LIMIT;
}

struct region name_word(struct namer *namer, const struct launch *launch, bool in_lds,
			uint64_t address, uint64_t *end)
{
	struct bounds around = { 0, UINT64_MAX };
	const struct region_span *span =
		in_lds ? NULL : find_span(&namer->regions, address, &around);
	struct region region = { 0 };

	if (in_lds)
		region = (struct region){ "lds", "lds", 0, 0 };
	else if (span)
		region = span->region;
	else if (!find_variable(namer, address, &region, &around.end) && launch &&
		 find_span(&namer->mappings, address, &around))
		find_buffer(namer, launch, address, &region, &around);
	*end = around.end;
	return is_too_long(region.name) || is_too_long(region.kind) ? (struct region){ 0 } : region;
}
