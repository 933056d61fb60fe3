/* Work whose result shows whether a tracer lost a signal or disturbed a system call. */
#pragma once

/* Threads that block in the calls that a ptrace stop fails with EINTR. */
void start_blocked_calls(void);
/* Threads that start other threads, and that send themselves queued signals. */
void start_busy_threads(void);
/* Ends the busy threads, and prints how many signals and threads went missing and how many calls
 * were interrupted. */
void print_disturbances(void);
