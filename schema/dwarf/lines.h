/* Files and lines, for GPU and host frames alike. One thread at a time may use a set of tables. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

struct source_line {
	char *file;    /* NULL if unknown; the caller frees it */
	uint32_t line; /* 0 if unknown */
};

/* Each unit's table is read on first use. DWARF must outlast them. */
struct lines *lines_create(Dwarf *dwarf);
void lines_destroy(struct lines *lines);

struct source_line lines_at(struct lines *lines, Dwarf_Die *unit, uint64_t address);
/* Where an inlined instance was called. */
struct source_line lines_call_site(struct lines *lines, Dwarf_Die *unit, Dwarf_Die instance);
/* Whether the function that starts at ENTRY may not yet have stored its parameters. */
bool lines_in_prologue(struct lines *lines, Dwarf_Die *unit, uint64_t entry, uint64_t address);
