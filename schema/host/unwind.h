/* Walks a host thread's stack by the call frame rules that libdw finds. */
#pragma once

#include "schema/base/map.h"
#include "schema/host/modules.h"
#include "schema/host/thread.h"

enum { HOST_FRAME_LIMIT = 1024, HOST_TOTAL_FRAME_LIMIT = 1 << 20 };

/* x86-64's rsp, rbx, rbp and r12 to r15, which a call preserves for its caller. */
enum { KEPT_STACK_POINTER, KEPT_REGISTER_COUNT = 7 };

struct host_frame {
	uint64_t pc;
	bool is_return_address; /* so the call that it belongs to lies just before it */
	const char *found_by;
	uint64_t kept_registers[KEPT_REGISTER_COUNT];
	uint8_t known_registers; /* a mask; 0 on other processors */
	/* Set by host_describe. Inlined calls make a frame several rows, and these are the last's.
	 */
	unsigned depth;
	char *function; /* its base name, or NULL */
};

struct host_stack {
	VEC(struct host_frame) frames;
	char *end_reason; /* NULL if it reached the outermost frame */
};

struct host_unwinder {
	const struct host_arch *arch;
	const struct host_modules *modules;
	struct memory *memory;
	struct map rules; /* by address, since threads share most of them */
	size_t total_frames;
};

struct host_stack host_unwind(struct host_unwinder *unwinder, const struct host_thread *thread);
void host_unwinder_deinit(struct host_unwinder *unwinder);
void host_stack_deinit(struct host_stack *stack);

/* The address whose function, line and rules are the frame's. */
static inline uint64_t host_frame_address(const struct host_frame *frame)
{
	return frame->pc - frame->is_return_address;
}
