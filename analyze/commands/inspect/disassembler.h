/* Instructions as text. A helper process does the work, so a library's crash costs only the text.
 */
#pragma once

#include "analyze/commands/inspect/decoder_library.h"
#include "schema/base/alloc.h"

enum { CONTEXT_LIMIT = 4096, INSTRUCTION_SIZE_LIMIT = 20 };

struct listed_instruction {
	uint32_t offset, size;
	char text[INSTRUCTION_TEXT_SIZE]; /* empty for a word that was not decoded */
};

struct instruction_list {
	VEC(struct listed_instruction) lines;
	const char *library; /* NULL if they are raw words. It lasts as long as the disassembler */
};

/* Code that starts with an instruction, and has another at MARK. */
struct code_window {
	const uint8_t *bytes;
	uint32_t size, mark;
	uint32_t context; /* how many instructions to list on each side of that one */
};

/* LIBRARY is a file to load; or "none"; or NULL to try the usual ones. */
struct disassembler *disassembler_create(const char *library);
void disassembler_destroy(struct disassembler *disassembler);

/* WAVE64 is for GPUs whose waves have 32 lanes unless told otherwise. The caller frees the lines.
 */
struct instruction_list disassemble(struct disassembler *disassembler, const char *target,
				    bool wave64, const struct code_window *window);
