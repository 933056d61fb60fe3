#include "analyze/load/regions.h"

#include "schema/base/bits.h"
#include "schema/code/names.h"

/* A buffer's size is unknown. An address further than this from its start is not called its. */
#define BUFFER_REACH (UINT64_C(1) << 28)

static int outer_first(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

static bool read_region(const struct fact *fact, struct stretch *whole)
{
	int64_t address, size, element_size = 0;
	struct region region = { fact_text(fact, "kind"), .name = fact_text(fact, "name") };

	fact_integer(fact, "element_size", &element_size);
	if (!region.kind || !region.name || !fact_integer(fact, "address", &address) ||
	    !fact_integer(fact, "size", &size) || address < 0 || size <= 0)
		return false;
	region.start = (uint64_t)address;
	region.element_size = (uint64_t)MAX(element_size, 0);
	*whole = (struct stretch){ region.start, region.start + (uint64_t)size, region };
	return true;
}

/* Sweeps over the regions with a stack of those that are open, the innermost on top. */
static void flatten(struct namer *namer, const struct stretch *regions, size_t count)
{
	AUTO_FREE size_t *open = xcalloc(count + 1, sizeof(*open));
	size_t depth = 0;
	uint64_t done = 0;

	for (size_t i = 0; i <= count; i++) {
		uint64_t next = i < count ? regions[i].start : UINT64_MAX;

		while (depth && done < next) {
			const struct stretch *top = &regions[open[depth - 1]];

			if (top->end <= done) {
				depth--;
				continue;
			}
			vec_push(&namer->stretches, { done, MIN(top->end, next), top->region });
			done = MIN(top->end, next);
		}
		done = next;
		open[depth++] = i;
	}
}

void namer_init(struct namer *namer, struct cursor facts, const struct code_map *code)
{
	VEC(struct stretch) regions = { 0 };
	struct stretch whole;

	*namer = (struct namer){ .code = code };
	for (struct fact fact; facts_next_in(&facts, "regions", &fact);)
		if (read_region(&fact, &whole))
			vec_push(&regions, whole);
	vec_sort(&regions, outer_first);
	flatten(namer, regions.items, regions.count);
	free(regions.items);
}

void namer_deinit(struct namer *namer)
{
	free(namer->stretches.items);
	map_deinit_freeing(&namer->made_names, free);
}

static bool find_stretch(const struct namer *namer, uint64_t address, struct region *region,
			 uint64_t *end)
{
	size_t low = 0, high = namer->stretches.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (namer->stretches.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == namer->stretches.count)
		return false;

	const struct stretch *stretch = &namer->stretches.items[low];

	*end = address < stretch->start ? stretch->start : stretch->end;
	if (address >= stretch->start)
		*region = stretch->region;
	return address >= stretch->start;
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

static void find_buffer(struct namer *namer, const struct launch *launch, uint64_t address,
			struct region *region, uint64_t *end)
{
	for (size_t i = 0; i < launch->arguments.count; i++) {
		const struct launch_argument *argument = &launch->arguments.items[i];

		if (!argument->is_known || !argument->value ||
		    strcmp(argument->declared->kind, "global_buffer") != 0)
			continue;
		if (argument->value > address)
			*end = MIN(*end, argument->value);
		else if (address - argument->value < BUFFER_REACH &&
			 argument->value > region->start)
			*region = (struct region){ "argument", argument_name(namer, launch, i),
						   argument->value, 0 };
	}
	if (region->name)
		*end = MIN(*end, region->start + BUFFER_REACH);
}

struct region name_address(struct namer *namer, const struct launch *launch, uint64_t address,
			   uint64_t *end)
{
	struct region region = { 0 };

	*end = UINT64_MAX;
	if (!find_stretch(namer, address, &region, end) &&
	    !find_variable(namer, address, &region, end) && launch)
		find_buffer(namer, launch, address, &region, end);
	return region;
}
