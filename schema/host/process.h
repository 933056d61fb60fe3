/* The host side of a live process's snapshot. Call these in the order in which they are declared.
 */
#pragma once

#include <signal.h>

#include "schema/dump/writer.h"
#include "schema/host/backtraces.h"

struct host_process;

/* Before the pause. Opens the modules' files. It brings MODULES up to date, and borrows them, so
 * that two looks load symbols once. */
MUST_CHECK struct error *host_process_open(pid_t pid, const struct host_maps *maps,
					   struct memory *memory, struct host_modules *modules,
					   struct host_process **process);
/* Before the pause, unless there is no time. Has py-spy read a Python program's stacks. */
void host_process_read_python(struct host_process *process);

/* In the pause, on the tracing thread. SIGNAL is the one that the thread is about to take, or 0.
 * A thread that is not STOPPED is still unwound if it is blocked in the kernel. */
void host_process_add_thread(struct host_process *process, pid_t tid, bool stopped, int signal);
/* Replaces what was read of the thread that was just added, where the tracer knows better. KNOWN is
 * a mask of SLOTS. The thread then counts as stopped, even if the tracer left it in its call. */
void host_process_set_registers(struct host_process *process, const void *slots, uint64_t known,
				const siginfo_t *signal_info);
/* In the pause, with MAPS read in it. Copies the stacks, and what a debugger needs if
 * KEEP_STACKS. Pointers to modules do not survive it. MEMORY must outlive PROCESS. */
void host_process_copy(struct host_process *process, const struct host_maps *maps,
		       struct memory *memory, bool keep_stacks);

/* Between two looks, on the first: see watch.h. The second blocks until the monotonic deadline. */
void host_process_start_watch(struct host_process *process);
void host_process_watch_until(struct host_process *process, uint64_t deadline_ns);
void host_process_end_watch(struct host_process *process);
/* On the second look. EARLIER must have been watched, and must last until PROCESS is finished. */
void host_process_follow(struct host_process *process, const struct host_process *earlier);

/* After the pause, on any thread; the process may have gone. Unwinds, and adds the rows of
 * tables/host.sql to FACTS. Sets the machine of CONTENTS and adds the core's notes, with INNER_PID
 * for the main thread. With KEEP_STACKS it adds ranges too: the stacks, less the arguments and the
 * environment, and the loader's list of libraries. CONTENTS borrows from PROCESS. */
void host_process_finish(struct host_process *process, pid_t inner_pid, struct facts *facts,
			 struct dump_contents *contents);
/* Their frames have names once the process is finished. */
const struct host_backtraces *host_process_backtraces(struct host_process *process);
/* Something to say once, such as that py-spy would help; or NULL. */
const char *host_process_advice(const struct host_process *process);

void host_process_destroy(struct host_process *process);
DEFINE_CLEANUP(struct host_process, host_process_destroy)
