/* Who a process is, and its place in a job, from /proc. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "schema/base/error.h"

enum { UNKNOWN_RANK = -1 };

/* Plain data, so that it can cross a pipe. Unknown text is empty. */
struct identity {
	pid_t pid, inner_pid, parent_pid; /* inner_pid is the one that the process sees */
	int64_t start_time_ms;		  /* since 1970 */
	int64_t rank, rank_count;	  /* or UNKNOWN_RANK */
	char launcher[16], job[128], program[NAME_MAX + 1], host[HOST_NAME_MAX + 1];
};

/* The code is ESRCH if there is no such process. */
MUST_CHECK struct error *identity_read(pid_t pid, struct identity *identity);
/* Whether it has a rank that it did not just inherit from ANCESTOR. */
bool identity_has_own_rank(const struct identity *identity, const struct identity *ancestor);
/* Or a tool like them, which is no rank even if it has a rank's variables. */
bool program_is_shell_or_launcher(const char *program);

/* The user who started us: under sudo, the one who ran sudo. */
uid_t invoking_user(void);
