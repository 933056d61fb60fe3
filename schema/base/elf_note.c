#include "schema/base/elf_note.h"

#include "schema/base/bits.h"

bool elf_note_next(struct cursor *notes, uint64_t alignment, struct elf_note *note)
{
	if (!cursor_left(notes))
		return false;

	uint32_t owner_size = cursor_u32(notes), size = cursor_u32(notes);

	note->type = cursor_u32(notes);
	note->owner = cursor_slice(notes, owner_size);
	cursor_seek(notes, align_up(notes->offset, alignment));
	note->data = cursor_slice(notes, size);
	cursor_seek(notes, MIN(align_up(notes->offset, alignment), notes->size));
	return !notes->failed;
}

bool elf_note_is(const struct elf_note *note, const char *owner, uint32_t type)
{
	return note->type == type && note->owner.size == strlen(owner) + 1 &&
	       memcmp(note->owner.data, owner, note->owner.size) == 0;
}
