/* Decides which events deserve a dump, and of which processes. */
#pragma once

#include "capture/run/alarm.h"
#include "capture/run/settings.h"
#include "capture/run/tracees.h"

/* One trigger dumps at most this many processes. */
enum { PROCESSES_PER_TRIGGER_LIMIT = 256 };

struct triggers {
	const struct run_settings *settings;
	struct tracees *tracees;
	struct cause job_cause; /* beside the causes of single processes */
	uint64_t due_ns;	/* of the dumps; UINT64_MAX if none are wanted */
	uint64_t after_ns, next_stall_check_ns;
	struct job_alarm alarm;
	uint64_t heard_by_all_ns;
	uint64_t deaf_until_ns; /* to the alarm, which every stalled rank raises */
	/* A signal spreads through a job, and only its first arrival counts. */
	uint64_t quiet_until_ns[TRIGGER_COUNT];
	unsigned fired[TRIGGER_COUNT];
	bool is_dumping, has_warned_of_stall_check;
};

struct triggers triggers_create(const struct run_settings *settings, struct tracees *tracees);
void triggers_deinit(struct triggers *triggers);

/* A watched thread is about to take a signal. */
enum signal_fate triggers_on_signal(struct triggers *triggers, struct watched_thread *thread,
				    const siginfo_t *info);
/* The watcher itself has received these. */
void triggers_on_own_signals(struct triggers *triggers, const sigset_t *received);
/* SIGUSR1 has come to the watcher alone. True if the command is to get it as well. */
bool triggers_on_request(struct triggers *triggers);
/* Checks --after and --stall. Returns when there will next be something to do, or UINT64_MAX. */
uint64_t triggers_poll(struct triggers *triggers);

struct subject {
	struct watched_process *process;
	struct cause cause;
};

/* The dumps that are due. */
struct incident {
	VEC(struct subject) subjects;
	enum trigger job_trigger, gravest;
	uint64_t others_done_ns; /* by when the other ranks will have their dumps; or 0 */
};

struct incident triggers_take(struct triggers *triggers);
/* Frees the incident, and delivers the signals that were kept for it. */
void triggers_end(struct triggers *triggers, struct incident *incident);
