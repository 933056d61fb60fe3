/* The input is a function's machine code. The flow of values is followed to its last instruction.
 */
#include <stdlib.h>

#include "schema/host/value_flow.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t start = 0x401000;
	struct value_flow flow;

	if (!value_flow_find(cursor_over(data, size), start, start + size, &flow))
		return 0;
	for (size_t i = 0; i < X86_REGISTER_COUNT; i++) {
		struct flow_value value = flow.places.registers[i];

		if (value.kind == FLOW_ARGUMENT &&
		    (uint64_t)value.number >= sizeof(flow_argument_registers))
			abort();
	}
	return 0;
}
