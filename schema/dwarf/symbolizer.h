/* From an address to its functions, files and lines, for the host and every GPU. */
#pragma once

#include "schema/dwarf/lines.h"
#include "schema/dwarf/names.h"
#include "schema/dwarf/scopes.h"

/* One thread at a time may use it. All zeros knows only symbols. */
struct symbolizer {
	struct scope_index *scopes;
	struct lines *lines;
};

/* DWARF may be NULL, and must outlast it. */
struct symbolizer symbolizer_over(Dwarf *dwarf);
void symbolizer_deinit(struct symbolizer *symbolizer);

enum function_naming {
	NAMES_FROM_SYMBOLS, /* "ns::wait(long*)", as eu-stack prints them */
	NAMES_FROM_DWARF,   /* "ns::wait", as gdb does */
};

/* Innermost first. All but the last are inlined, and there is always one. */
struct symbolized {
	size_t count;
	struct source_call {
		struct function_name name; /* all NULL if nothing names it */
		struct source_line line;
	} calls[INLINE_DEPTH_LIMIT];
	struct scope_chain chain; /* the same calls' DIEs; none if DWARF lacks the function */
};

/* SYMBOL is the name of the one that covers ADDRESS, or NULL. For an outer frame, ADDRESS is the
 * return address less 1. The caller frees the names and files. */
void symbolize(const struct symbolizer *symbolizer, uint64_t address, const char *symbol,
	       enum function_naming naming, struct symbolized *result);
