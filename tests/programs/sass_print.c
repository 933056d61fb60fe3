/* sass_print SM FILE: prints each 16 bytes of FILE as the SASS decoder sees them, or "?". */
#include <stdio.h>
#include <stdlib.h>

#include "schema/base/alloc.h"
#include "schema/nvidia/sass/instruction.h"

int main(int argc, char **argv)
{
	AUTO_FCLOSE FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
	uint8_t bytes[SASS_SIZE];

	if (!file)
		return 2;
	for (uint64_t at = 0; fread(bytes, sizeof(bytes), 1, file) == 1; at += sizeof(bytes)) {
		struct sass_instruction instruction;
		char text[SASS_TEXT_SIZE] = "?";

		if (sass_decode((unsigned)strtoul(argv[1], NULL, 10), bytes, at, &instruction))
			sass_format(&instruction, text);
		puts(text);
	}
	return 0;
}
