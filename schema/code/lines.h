/* A unit's line table. The caller holds the image's DWARF lock, and frees the file names. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

struct source_line {
	char *file; /* NULL if unknown */
	uint32_t line;
};

struct source_line lines_at(Dwarf_Die *unit, uint64_t address);
/* Where an inlined instance was called. */
struct source_line lines_call_site(Dwarf_Die *unit, Dwarf_Die instance);
/* Whether the function that starts at ENTRY may not yet have stored its parameters. */
bool lines_in_prologue(Dwarf_Die *unit, uint64_t entry, uint64_t address);
