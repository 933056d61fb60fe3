/* A fault ends a CUDA context before anyone could attach. So `shmemcap run` has the driver write
 * its smallest core into a private folder and then abort, and the crash's dump takes that core in.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Sets our environment, which the job inherits, unless the user has asked for cores already. */
void fault_core_expect(void);
/* Removes the folder. */
void fault_core_forget(void);

/* NULL if PID has left none. The caller frees it. */
void *fault_core_read(pid_t pid, size_t *size);
