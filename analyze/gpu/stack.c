#include "analyze/gpu/stack.h"

struct gpu_frame gpu_frame_at(const struct code_map *code, uint64_t pc, bool is_outer)
{
	const struct loaded_code *object = code_map_find(code, pc - is_outer);

	return (struct gpu_frame){ pc, object, object ? pc - is_outer - object->bias : 0,
				   FOUND_BY_PC };
}

const char *frame_method_name(enum frame_method method)
{
	static const char *const names[] = {
		[FOUND_BY_PC] = "pc",
		[FOUND_BY_CFI] = "cfi",
		[FOUND_BY_PROLOGUE] = "prologue",
		[FOUND_BY_DRIVER] = "driver",
	};

	return names[method];
}

const char *stack_end_reason(enum stack_end end)
{
	static const char *const reasons[] = {
		[STACK_NO_CODE] = "no code object at hand holds the address",
		[STACK_NO_RULE] = "neither CFI nor the code shows where the return address is",
		[STACK_NOT_SAVED] = "the register or stack slot with the return address is unknown",
		[STACK_BAD_RETURN] = "the return address does not follow a call",
		[STACK_TOO_DEEP] = "the stack is too deep",
	};

	return reasons[end];
}
