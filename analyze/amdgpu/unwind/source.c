#include "analyze/amdgpu/unwind/source.h"

#include <dwarf.h>
#include <limits.h>

#include "analyze/amdgpu/unwind/parameters.h"
#include "schema/base/map.h"
#include "schema/base/text.h"
#include "schema/dwarf/lines.h"
#include "schema/gpu/image_parts.h"

static const char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ?:
			dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

/* SYMBOL is that of a real function, or NULL. */
static struct function_name name_function(struct code_image *image, Dwarf_Die die,
					  const char *symbol)
{
	const char *mangled = linkage_name(&die), *plain = dwarf_diename(&die);
	AUTO_FREE char *qualified = scopes_qualified_name(image, &die);

	/* With line tables only, the entry has lost its namespaces and the symbol has not. */
	if (!mangled && symbol && (!plain || text_starts_with(symbol, "_Z")))
		return function_name_of_symbol(symbol);
	if (qualified)
		return function_name_split(qualified);
	if (mangled) {
		struct function_name name = function_name_of_symbol(mangled);

		if (!plain || !text_starts_with(name.full, "_Z"))
			return name;
		function_name_deinit(&name);
	}
	return plain ? function_name_of_symbol(plain) : (struct function_name){ 0 };
}

/* Takes FILE, which may be NULL. */
static char *full_path(Dwarf_Die *unit, char *file)
{
	const char *folder = file && *file != '/' ? lines_unit_folder(unit) : NULL;

	if (!folder || *folder != '/')
		return file;

	AUTO_FREE char *relative = file;

	return xasprintf("%.*s/%.*s", PATH_MAX, folder, PATH_MAX, relative);
}

static struct source_frame *add_frame(struct source_place *place, struct scope_chain *chain,
				      struct function_name name, struct source_line line)
{
	char *file = full_path(&chain->unit, line.file);

	return vec_push(&place->frames, { .name = name, .file = file, .line = line.line });
}

static struct source_place *place_create(struct code_image *image, uint64_t address)
{
	struct source_place *place = xcalloc(1, sizeof(*place));
	const struct code_symbol *symbol = code_image_symbol_at(image, address);
	const char *symbol_name = symbol && symbol->kind != SYMBOL_DATA ? symbol->name : NULL;
	Dwarf *dwarf = code_image_lock_dwarf(image);
	struct scope_chain chain = { 0 };
	struct source_line line = { 0 };

	if (dwarf)
		scopes_at(image, address, &chain);
	if (chain.has_unit)
		line = lines_at(image->lines, &chain.unit, address);
	if (!chain.count)
		add_frame(place, &chain,
			  symbol_name ? function_name_of_symbol(symbol_name) :
					(struct function_name){ 0 },
			  line);
	for (size_t depth = 0; depth < chain.count; depth++) {
		bool is_real = depth + 1 == chain.count;
		Dwarf_Die die = chain.scopes[depth]->die;
		struct function_name name = name_function(image, die, is_real ? symbol_name : NULL);

		parameters_read(image, &chain, depth, address,
				add_frame(place, &chain, name, line));
		if (!is_real)
			line = lines_call_site(image->lines, &chain.unit, die);
	}
	if (dwarf)
		code_image_unlock_dwarf(image);
	return place;
}

static void place_destroy(void *value)
{
	struct source_place *place = value;

	vec_each(frame, &place->frames) {
		function_name_deinit(&frame->name);
		free((char *)frame->file);
		parameters_free(frame);
	}
	free(place->frames.items);
	free(place);
}

static void *places_create(__attribute__((unused)) struct code_image *image)
{
	return xcalloc(1, sizeof(struct map));
}

static void places_destroy(void *places)
{
	map_deinit_freeing(places, place_destroy);
	free(places);
}

const struct source_place *code_image_source(struct code_image *image, uint64_t address)
{
	LOCK_IMAGE(image);
	struct map *places = image_part(image, &image->places, places_create, places_destroy);
	struct source_place *place = map_get_pointer(places, address);

	if (!place) {
		place = place_create(image, address);
		map_put_pointer(places, address, place);
	}
	return place;
}
