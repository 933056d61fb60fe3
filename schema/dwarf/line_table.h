/* Reads a line table of DWARF 2 to 5. libdw sorts all of a unit's rows together, so those of a
 * function that the linker dropped, and left at address 0, give wrong lines to the code that they
 * overlap. This keeps each sequence apart. */
#pragma once

#include "schema/base/alloc.h"
#include "schema/base/cursor.h"

struct line_row {
	uint64_t address;
	uint32_t line, file;
	/* nvcc's extension for inlined calls: 1 + the index of the caller's row, or 0 if this is
	 * not inlined; and the offset of the function's name in .debug_str. */
	uint32_t call_site, name;
};

struct prologue_end {
	uint64_t address;
};

/* Rows that follow each other in the code. */
struct line_sequence {
	uint64_t start, end;
	size_t first, count;
};

struct line_file {
	const char *name; /* NULL if it has none */
	uint64_t folder;
};

struct line_table {
	const char *unit_folder; /* may be NULL */
	VEC(struct line_file) folders, files;
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences;	/* by start */
	VEC(struct prologue_end) prologue_ends; /* by address */
};

struct line_sections {
	struct cursor lines, line_strings, strings;
};

/* Reads what is intact of the table at OFFSET. Names point into the sections. Returns the table's
 * size, or 0 if it runs past the section. */
size_t line_table_read(const struct line_sections *sections, uint64_t offset,
		       const char *unit_folder, struct line_table *table);
void line_table_deinit(struct line_table *table);
/* The row that covers ADDRESS, or NULL. */
const struct line_row *line_table_row(const struct line_table *table, uint64_t address);
/* The path of file NUMBER, or NULL. The caller frees it. */
char *line_table_path(const struct line_table *table, uint64_t number);
