/* Finds x86-64's frame pointer where nothing has recorded it, as for a thread that was left blocked
 * in the kernel: /proc shows only its stack pointer and PC.
 *
 * The frame pointer points at a record of the caller's frame pointer and the return address. The
 * function's locals may hold stale records from earlier calls, so the search starts above them, by
 * the size that its prologue reserves. A record counts only if a call instruction lies before its
 * return address. Stale ones can still lie in what `alloca` reserved, so the unwinder prefers one
 * whose call names this very function, and otherwise checks that it leads to the outermost frame.
 */
#pragma once

#include "schema/host/unwind.h"

struct frame_records {
	uint64_t named;	      /* the first record whose call targets the function, or 0 */
	VEC(uint64_t) others; /* the nearest first */
};

/* Empty unless the frame's call frame rules need the frame pointer. */
struct frame_records frame_records_find(const struct host_unwinder *unwinder,
					const struct host_frame *frame, uint64_t stack_pointer);
