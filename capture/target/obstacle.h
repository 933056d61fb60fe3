/* Why a process cannot be traced or read, and what to do about it. */
#pragma once

#include "schema/host/proc.h"

/* An exec kills the main thread and gives its id to a live one. Until then ptrace and /proc refuse
 * that id. A tracer may also have just left. So a refusal is believed only if it lasts for this
 * many tries. */
enum { REFUSAL_LIMIT = 20, RETRY_NAP_US = 1000 };

/* What decides whether one process may trace another. */
struct trace_conditions {
	struct proc_status target, self;
	const char *tracer_program; /* if the target has a tracer */
	int yama_scope;		    /* 0 without Yama */
	bool in_container, is_dumpable;
};

struct error *obstacle_explain(const struct trace_conditions *conditions);
/* For a thread that ptrace or /proc has just refused. The code is EPERM if we lack the right. */
struct error *obstacle_find(pid_t tid);
