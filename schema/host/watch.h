/* Watches a running process between two looks, to learn which of its calls return. A rank that
 * finishes three reductions a second has the same stack at both looks, so stacks cannot tell.
 *
 * Nothing here stops the process, writes to it, or can send it a signal. The evidence is:
 *  - A hardware watchpoint on the stack slot that holds a call's return address, which only `ret`
 *    reads. It is a perf event that counts once and disables itself. It proves a return or the lack
 *    of one, but kernel.perf_event_paranoid or a container's seccomp filter may forbid it.
 *  - The thread never woke, by the kernel's count of context switches: none of its calls returned.
 *  - Such a slot held something else, when sampled every few milliseconds.
 *  - A caller's callee-saved registers, such as its loop counter, differ between the looks.
 * The last two can only prove a return. Where nothing proves either, the answer is unknown. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/backtraces.h"

struct host_watch;

/* Just after the first look. EARLIER must outlive the watch. */
struct host_watch *host_watch_start(const struct host_backtraces *earlier);
/* Returns at DEADLINE_NS on the monotonic clock. */
void host_watch_until(struct host_watch *watch, struct memory *memory, uint64_t deadline_ns);
/* Just before the second look. Watchpoints stay set until the watch is destroyed. */
void host_watch_end(struct host_watch *watch);
/* Adds `thread_progress` rows for the second look, whose frames must have their depths. */
void host_watch_add_facts(const struct host_watch *watch, const struct host_backtraces *later,
			  struct facts *facts);
void host_watch_destroy(struct host_watch *watch);
