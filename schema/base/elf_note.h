/* ELF notes, in bytes that libelf does not have: a cut file, or a process's memory. */
#pragma once

#include "schema/base/cursor.h"

struct elf_note {
	uint32_t type;
	struct cursor owner; /* with its terminator */
	struct cursor data;
};

/* False at the end, or at damage, which fails the cursor. The last note may lack its padding. */
bool elf_note_next(struct cursor *notes, uint64_t alignment, struct elf_note *note);
bool elf_note_is(const struct elf_note *note, const char *owner, uint32_t type);
