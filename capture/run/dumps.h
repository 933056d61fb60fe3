/* Takes the dumps when a trigger fires, prints what happened, and carries out --then. */
#pragma once

#include "capture/run/report.h"
#include "capture/run/tasks.h"
#include "capture/target/tracer.h"
#include "schema/host/proc.h"

/* One trigger dumps at most this many processes. */
enum { PROCESSES_PER_TRIGGER_LIMIT = 256 };

enum trigger {
	TRIGGER_REQUEST,
	TRIGGER_AFTER,
	TRIGGER_STALL,
	TRIGGER_TERMINATION,
	TRIGGER_CRASH,
	TRIGGER_EXIT,
	TRIGGER_COUNT,
};

/* A process to dump. */
struct subject {
	pid_t pid;
	struct traced_thread signalled; /* the thread that waits in the catcher; tid is 0 if none */
	bool has_dump;
	int trial_dump; /* a descriptor, or -1 */
};

/* One firing of a trigger, and its dumps. */
struct incident {
	enum trigger trigger;
	int signal; /* or 0 */
	VEC(struct subject) subjects;
	uint64_t interval_ns; /* between the two looks; 0 for one look */
	bool is_trial; /* for the watchdog: its dumps stay in memory, and nothing is printed */
	atomic_bool is_cut_short; /* set this to do without the second look */
	/* How many subjects have had their last look. */
	atomic_size_t last_looks;
	VEC(char *) paths; /* of the dumps, once they are written */
};

void incident_add_subjects(struct incident *incident, const struct pids *pids);
void incident_deinit(struct incident *incident);

/* Any thread may call these. */
struct dumper {
	const struct run_settings *settings;
	pid_t root;
	struct tasks *tasks;
	struct reporter *reporter;
	atomic_bool is_killing; /* we are killing the job, so its signals give no more dumps */
	atomic_bool has_paused;
	atomic_uint fired[TRIGGER_COUNT];
	atomic_uint_fast64_t last_advice; /* its hash, so that it is printed once */
};

/* Counts the trigger. False, with a message the first time, once it is used up. */
bool dumper_may_fire(struct dumper *dumper, enum trigger trigger);
/* Captures all subjects at once, and returns when their dumps are written. */
void dumper_dump(struct dumper *dumper, struct incident *incident);
void dumper_kill_job(struct dumper *dumper, const char *reason);
