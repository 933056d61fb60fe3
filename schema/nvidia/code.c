#include "schema/nvidia/code.h"

#include "schema/base/alloc.h"
#include "schema/nvidia/cubin.h"

enum cuda_fetch cuda_fetch(const struct cuda_core *core, struct memory *memory, unsigned sm,
			   uint64_t address, struct sass_instruction *instruction)
{
	uint64_t relocated = map_get(&core->relocations, address);
	uint8_t bytes[SASS_SIZE];

	if (address % SASS_SIZE || !memory_read(memory, address, bytes, sizeof(bytes)))
		return FETCH_MISSING;
	if (!sass_covers(sm) || !sass_decode(sm, bytes, address, instruction) ||
	    relocated == CUDA_UNKNOWN_RELOCATION)
		return FETCH_UNSUPPORTED;
	if (relocated && instruction->operation == SASS_CALL)
		instruction->target = relocated - 1;
	for (size_t i = 0; relocated && i < COUNT_OF(instruction->sources); i++)
		if (instruction->sources[i].kind == SASS_IMMEDIATE)
			instruction->sources[i].value = relocated - 1;
	return FETCH_DECODED;
}
