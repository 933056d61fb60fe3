/* Takes an incident's dumps, says what happened, and carries out --then. */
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

struct subject {
	pid_t pid;
	struct traced_thread signalled; /* the thread that waits in the catcher; tid is 0 if none */
	bool has_dump;
	int trial_dump; /* a descriptor, or -1 */
};

/* The dumps of one moment. */
struct incident {
	enum trigger trigger;
	int signal; /* or 0 */
	VEC(struct subject) subjects;
	uint64_t interval_ns; /* between the two looks; 0 for one look */
	bool is_trial; /* only the watchdog reads its dumps, which are kept in memory, in silence */
	atomic_bool is_cut_short; /* set this to do without the second look */
	/* How many subjects have had their first look, and their last. */
	atomic_size_t first_looks, last_looks;
	VEC(char *) paths; /* of the dumps, in the end */
};

void incident_add_subjects(struct incident *incident, const struct pids *pids);
void incident_deinit(struct incident *incident);

/* Any thread may call these. */
struct dumper {
	const struct run_settings *settings;
	pid_t root;
	struct tasks *tasks;
	struct reporter *reporter;
	atomic_bool is_doomed; /* to be killed, so that its dying deserves no more dumps */
	atomic_bool has_paused;
	atomic_uint fired[TRIGGER_COUNT];
	atomic_uint_fast64_t last_advice; /* a hash, so that it is given once */
};

/* Counts the trigger. False, with a message the first time, once it is used up. */
bool dumper_may_fire(struct dumper *dumper, enum trigger trigger);
/* Captures all subjects at once, and returns when their dumps are written. */
void dumper_dump(struct dumper *dumper, struct incident *incident);
void dumper_kill_job(struct dumper *dumper, const char *reason);
