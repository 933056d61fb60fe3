#include "capture/run/triggers.h"

#include <string.h>
#include <unistd.h>

#include "capture/run/members.h"
#include "capture/run/relay.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

#define MS UINT64_C(1000000)
#define TERMINATION_QUIET_NS (10000 * MS)
#define REQUEST_QUIET_NS (2000 * MS)
#define OTHER_RANKS_NS (5000 * MS) /* for them to dump, once they have heard */
#define SHORTEST_STALL_CHECK_NS (20 * MS)
#define LONGEST_STALL_CHECK_NS (10000 * MS)

enum { CHECKS_PER_STALL = 4 };

enum disposition { BY_DEFAULT, IGNORED, CAUGHT };

static bool mask_holds(const char *status, const char *label, int signal)
{
	const char *line = status ? strstr(status, label) : NULL;

	return line && strtoull(line + strlen(label), NULL, 16) >> (signal - 1) & 1;
}

static enum disposition disposition_of(pid_t tid, int signal)
{
	AUTO_FREE char *status = proc_read(tid, "status", NULL);

	if (mask_holds(status, "\nSigCgt:", signal))
		return CAUGHT;
	return mask_holds(status, "\nSigIgn:", signal) ? IGNORED : BY_DEFAULT;
}

enum severity { HARMLESS, ENDS_PROCESS, IS_CRASH };

/* Of a signal's default action. A closed pipe is an everyday way to end. */
static enum severity severity_of(int signal)
{
	switch (signal) {
	case SIGABRT:
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
	case SIGQUIT:
	case SIGSEGV:
	case SIGSYS:
	case SIGTRAP:
	case SIGXCPU:
	case SIGXFSZ:
		return IS_CRASH;
	case SIGCHLD:
	case SIGCONT:
	case SIGPIPE:
	case SIGSTOP:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGURG:
	case SIGWINCH:
		return HARMLESS;
	default:
		return ENDS_PROCESS;
	}
}

/* A job that is adopted has been running for a while, perhaps for longer than this. */
static uint64_t time_of_after(const struct run_settings *settings)
{
	uint64_t age_ns = settings->adopted ? proc_age_ns(settings->adopted) : 0;

	return settings->after_ns > age_ns ? monotonic_ns() + settings->after_ns - age_ns :
					     UINT64_MAX;
}

struct triggers triggers_create(const struct run_settings *settings, struct tracees *tracees)
{
	return (struct triggers){
		.settings = settings,
		.tracees = tracees,
		.due_ns = UINT64_MAX,
		.after_ns = time_of_after(settings),
		.next_stall_check_ns = settings->stall_ns ? 0 : UINT64_MAX,
		.alarm = settings->stall_ns ? job_alarm_open(settings->output) :
					      (struct job_alarm){ 0 },
	};
}

void triggers_deinit(struct triggers *triggers)
{
	if (monotonic_ns() >= triggers->heard_by_all_ns)
		job_alarm_clear(&triggers->alarm);
	job_alarm_close(&triggers->alarm);
}

/* False if the trigger is used up. */
static bool fire(struct triggers *triggers, struct cause *slot, struct cause cause)
{
	unsigned *fired = &triggers->fired[cause.trigger], limit = triggers->settings->max_dumps;
	bool may_spread = cause.trigger == TRIGGER_TERMINATION || cause.trigger == TRIGGER_REQUEST;

	if (*fired == limit) {
		error_print(error_new("no more dumps of this kind: --max-dumps is %u", limit));
		++*fired;
	}
	if (*fired > limit)
		return false;
	if (cause.trigger > slot->trigger)
		*slot = cause;
	triggers->due_ns = MIN(triggers->due_ns, monotonic_ns() + (may_spread ? GATHER_NS : 0));
	return true;
}

static bool is_quiet(const struct triggers *triggers, enum trigger trigger)
{
	return monotonic_ns() < triggers->quiet_until_ns[trigger];
}

/* The process that sent a signal, if we watch it. */
static const struct watched_process *sender_of(const struct triggers *triggers,
					       const siginfo_t *info)
{
	return info->si_code <= 0 ? tracees_find(triggers->tracees, info->si_pid) : NULL;
}

/* What is sent to the command is meant for the whole job. */
static struct cause *slot_for(struct triggers *triggers, struct watched_process *process)
{
	return process->pid == triggers->tracees->root ? &triggers->job_cause : &process->cause;
}

static enum signal_fate on_termination(struct triggers *triggers, struct watched_thread *thread,
				       const siginfo_t *info)
{
	struct watched_process *process = thread->process;
	struct cause cause = { TRIGGER_TERMINATION, info->si_signo, 0 };

	if (is_quiet(triggers, TRIGGER_TERMINATION) || monotonic_ns() < process->quiet_until_ns ||
	    disposition_of(thread->tid, info->si_signo) == IGNORED)
		return triggers->is_dumping ? SIGNAL_KEEP : SIGNAL_DELIVER;
	if (sender_of(triggers, info) && !is_principal(triggers->tracees, process->pid))
		return SIGNAL_DELIVER;
	return fire(triggers, slot_for(triggers, process), cause) ? SIGNAL_KEEP : SIGNAL_DELIVER;
}

/* A launcher passes on a request that we have served, and its ranks must not die of that. */
static enum signal_fate on_unhandled_request(struct triggers *triggers,
					     struct watched_thread *thread, const siginfo_t *info)
{
	bool is_echo = info->si_pid == getpid() ||
		       (sender_of(triggers, info) && is_quiet(triggers, TRIGGER_REQUEST));

	if (!is_echo)
		fire(triggers, slot_for(triggers, thread->process),
		     (struct cause){ .trigger = TRIGGER_REQUEST });
	return SIGNAL_DISCARD;
}

enum signal_fate triggers_on_signal(struct triggers *triggers, struct watched_thread *thread,
				    const siginfo_t *info)
{
	struct watched_process *process = thread->process;
	unsigned groups = triggers->settings->signals;
	int signal = info->si_signo;
	enum severity severity = severity_of(signal);

	if (process->is_leaving || severity == HARMLESS)
		return SIGNAL_DELIVER;
	if (signal == SIGINT || signal == SIGTERM)
		return groups & ON_TERMINATION ? on_termination(triggers, thread, info) :
						 SIGNAL_DELIVER;
	if (disposition_of(thread->tid, signal) != BY_DEFAULT)
		return SIGNAL_DELIVER;
	if (signal == SIGUSR1 && groups & ON_USR1 && sender_of(triggers, info) != process)
		return on_unhandled_request(triggers, thread, info);
	if (process->has_crashed)
		return triggers->is_dumping ? SIGNAL_KEEP : SIGNAL_DELIVER;
	if (!(groups & ON_CRASH) ||
	    (severity != IS_CRASH && !is_principal(triggers->tracees, process->pid)))
		return SIGNAL_DELIVER;
	return fire(triggers, &process->cause,
		    (struct cause){ TRIGGER_CRASH, signal, thread->tid }) ?
		       SIGNAL_KEEP :
		       SIGNAL_DELIVER;
}

/* A command that takes its signals by sigwait or signalfd shows us none of them. */
void triggers_on_own_signals(struct triggers *triggers, const sigset_t *received)
{
	int signal = sigismember(received, SIGTERM) ? SIGTERM : SIGINT;

	if (sigismember(received, signal) && triggers->settings->signals & ON_TERMINATION &&
	    !is_quiet(triggers, TRIGGER_TERMINATION) &&
	    disposition_of(triggers->tracees->root, signal) != IGNORED)
		fire(triggers, &triggers->job_cause,
		     (struct cause){ TRIGGER_TERMINATION, signal, 0 });
}

bool triggers_on_request(struct triggers *triggers)
{
	pid_t root = triggers->tracees->root;

	if (!(triggers->settings->signals & ON_USR1))
		return true;
	fire(triggers, &triggers->job_cause, (struct cause){ .trigger = TRIGGER_REQUEST });
	return tracees_find(triggers->tracees, root) || disposition_of(root, SIGUSR1) == CAUGHT;
}

static bool any_process_stalled(struct triggers *triggers)
{
	uint64_t limit_ns = triggers->settings->stall_ns;
	bool any_stalled = false;

	vec_each(each, &triggers->tracees->processes) {
		struct watched_process *process = *each;
		bool has_stalled = false;
		struct error *error = process->threads.count ?
					      stall_watch_check(&process->stall, process->pid,
								limit_ns, &has_stalled) :
					      NULL;

		if (error && !triggers->has_warned_of_stall_check) {
			error_print(error_wrap(TAKE(error), "--stall cannot watch pid %d",
					       process->pid));
			triggers->has_warned_of_stall_check = true;
		}
		error_destroy(error);
		any_stalled |= has_stalled;
	}
	return any_stalled;
}

static uint64_t stall_check_gap(const struct triggers *triggers)
{
	return MIN(MAX(triggers->settings->stall_ns / CHECKS_PER_STALL, SHORTEST_STALL_CHECK_NS),
		   LONGEST_STALL_CHECK_NS);
}

static void check_stalls(struct triggers *triggers)
{
	bool is_here = any_process_stalled(triggers);
	bool is_elsewhere =
		job_alarm_has_rung(&triggers->alarm) && monotonic_ns() >= triggers->deaf_until_ns;

	triggers->next_stall_check_ns = monotonic_ns() + stall_check_gap(triggers);
	if (!is_here && !is_elsewhere)
		return;
	/* Those that stopped a little later belong to the same stall. */
	vec_each(process, &triggers->tracees->processes)
		(*process)->stall.is_reported = (*process)->stall.stuck_since_ns != 0;
	if (fire(triggers, &triggers->job_cause, (struct cause){ .trigger = TRIGGER_STALL }) &&
	    !is_elsewhere)
		job_alarm_raise(&triggers->alarm);
	job_alarm_has_rung(&triggers->alarm);
	triggers->heard_by_all_ns = triggers->next_stall_check_ns;
	triggers->deaf_until_ns =
		triggers->next_stall_check_ns + triggers->settings->stall_ns + OTHER_RANKS_NS;
}

uint64_t triggers_poll(struct triggers *triggers)
{
	if (monotonic_ns() >= triggers->after_ns) {
		triggers->after_ns = UINT64_MAX;
		fire(triggers, &triggers->job_cause, (struct cause){ .trigger = TRIGGER_AFTER });
	}
	if (monotonic_ns() >= triggers->next_stall_check_ns)
		check_stalls(triggers);
	return MIN(triggers->due_ns, MIN(triggers->after_ns, triggers->next_stall_check_ns));
}

static void spread_job_cause(struct triggers *triggers)
{
	struct process_list members = job_members(triggers->tracees);

	vec_each(process, &triggers->tracees->processes)
		if ((*process)->cause.trigger == triggers->job_cause.trigger)
			(*process)->cause = (struct cause){ 0 };
	vec_each(process, &members.list)
		if ((*process)->cause.trigger < triggers->job_cause.trigger)
			(*process)->cause = triggers->job_cause;
	free(members.list.items);
}

static void begin_quiet(struct triggers *triggers, const struct incident *incident)
{
	uint64_t now = monotonic_ns();

	triggers->quiet_until_ns[incident->job_trigger] =
		now + (incident->job_trigger == TRIGGER_REQUEST ? REQUEST_QUIET_NS :
								  TERMINATION_QUIET_NS);
	vec_each(subject, &incident->subjects)
		if (subject->cause.trigger == TRIGGER_TERMINATION)
			subject->process->quiet_until_ns = now + TERMINATION_QUIET_NS;
}

struct incident triggers_take(struct triggers *triggers)
{
	struct incident incident = { .job_trigger = triggers->job_cause.trigger };
	bool has_fired[TRIGGER_COUNT] = { 0 };

	if (incident.job_trigger == TRIGGER_STALL && triggers->alarm.folder)
		incident.others_done_ns = triggers->next_stall_check_ns + OTHER_RANKS_NS;
	if (incident.job_trigger)
		spread_job_cause(triggers);
	vec_each(each, &triggers->tracees->processes) {
		struct watched_process *process = *each;
		enum trigger trigger = process->cause.trigger;

		if (trigger && process->threads.count &&
		    incident.subjects.count < PROCESSES_PER_TRIGGER_LIMIT) {
			vec_push(&incident.subjects, { process, process->cause });
			incident.gravest = MAX(incident.gravest, trigger);
			has_fired[trigger] = true;
			process->has_crashed |= trigger == TRIGGER_CRASH;
		}
		process->cause = (struct cause){ 0 };
	}
	for (size_t trigger = 0; trigger < TRIGGER_COUNT; trigger++)
		triggers->fired[trigger] += has_fired[trigger];
	triggers->job_cause = (struct cause){ 0 };
	triggers->due_ns = UINT64_MAX;
	begin_quiet(triggers, &incident);
	triggers->is_dumping = true;
	return incident;
}

void triggers_end(struct triggers *triggers, struct incident *incident)
{
	begin_quiet(triggers, incident);
	free(incident->subjects.items);
	triggers->is_dumping = false;
	if (triggers->due_ns == UINT64_MAX)
		tracees_deliver_kept(triggers->tracees);
}
