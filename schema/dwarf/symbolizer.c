#include "schema/dwarf/symbolizer.h"

#include <dwarf.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"

struct symbolizer symbolizer_over(Dwarf *dwarf)
{
	return dwarf ? (struct symbolizer){ scope_index_create(dwarf), lines_create(dwarf) } :
		       (struct symbolizer){ 0 };
}

void symbolizer_deinit(struct symbolizer *symbolizer)
{
	scope_index_destroy(symbolizer->scopes);
	lines_destroy(symbolizer->lines);
}

static const char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ?:
			dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

/* SYMBOL is NULL for an inlined call. */
static struct function_name name_function(struct scope_index *scopes, Dwarf_Die die,
					  const char *symbol, enum function_naming naming)
{
	const char *mangled = linkage_name(&die), *plain = dwarf_diename(&die);

	/* With line tables only, the DIE has lost its namespaces and the symbol has not. */
	if (symbol && (naming == NAMES_FROM_SYMBOLS ||
		       (!mangled && (!plain || text_starts_with(symbol, "_Z")))))
		return function_name_of_symbol(symbol);

	AUTO_FREE char *qualified =
		naming == NAMES_FROM_DWARF ? scopes_qualified_name(scopes, &die) : NULL;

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

void symbolize(const struct symbolizer *symbolizer, uint64_t address, const char *symbol,
	       enum function_naming naming, struct symbolized *result)
{
	struct scope_chain *chain = &result->chain;

	chain->count = 0;
	result->calls[0] = (struct source_call){ 0 };
	if (symbolizer->scopes && scopes_at(symbolizer->scopes, address, chain))
		result->calls[0].line = lines_at(symbolizer->lines, &chain->unit, address);
	if (!chain->count && symbol)
		result->calls[0].name = function_name_of_symbol(symbol);
	for (size_t depth = 0; depth < chain->count; depth++) {
		bool is_inlined = depth + 1 < chain->count;
		Dwarf_Die die = chain->scopes[depth]->die;

		result->calls[depth].name =
			name_function(symbolizer->scopes, die, is_inlined ? NULL : symbol, naming);
		if (is_inlined)
			result->calls[depth + 1].line =
				lines_call_site(symbolizer->lines, &chain->unit, die);
	}
	result->count = MAX(chain->count, 1);
}
