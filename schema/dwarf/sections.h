/* An ELF file's sections, by name. */
#pragma once

#include <elfutils/libdw.h>

#include "schema/base/cursor.h"

struct section {
	struct cursor bytes; /* empty if there is no such section */
	uint64_t address;
};

/* NULL if there is none, or the file lacks its contents. ELF may be NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
/* Decompresses it if need be, which changes ELF. */
struct section elf_section(Elf *elf, const char *name);
/* The bytes that libdw reads as .debug_NAME. */
struct cursor dwarf_section(Dwarf *dwarf, const char *name);
