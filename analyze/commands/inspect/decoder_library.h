/* comgr or LLVM, loaded at run time. Either may end the process, on a GPU that it does not know or
 * on bad bytes, so only the disassembler's helper process calls these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { INSTRUCTION_TEXT_SIZE = 192 };

/* Embedded in its implementation, and never freed. */
struct decoder_library {
	/* Returns the instruction's size, or 0 if there is none at BYTES. */
	size_t (*decode)(struct decoder_library *library, const uint8_t *bytes, size_t size,
			 char text[INSTRUCTION_TEXT_SIZE]);
};

/* HANDLE came from dlopen(). NULL if it is neither library, or does not know TARGET. */
struct decoder_library *decoder_library_start(void *handle, const char *target, bool wave64);
