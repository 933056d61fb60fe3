#include "capture/run/triggers.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/catcher/notice.h"
#include "capture/gpu/stall.h"
#include "capture/run/members.h"
#include "capture/run/preload.h"
#include "capture/snapshot/snapshot.h"
#include "capture/target/disposition.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"

#define MS UINT64_C(1000000)
#define TERMINATION_QUIET_NS (10000 * MS)
#define REQUEST_QUIET_NS (2000 * MS)
/* Short, since Open MPI sends SIGKILL a second after SIGTERM. */
#define TERMINATION_INTERVAL_NS (250 * MS)
/* A termination signal waits this long for the second look, and at worst this for the first. */
#define SECOND_LOOK_WAIT_NS (900 * MS)
#define FIRST_LOOK_WAIT_NS (2500 * MS)

/* A signal that a catcher keeps from the program. */
struct held_signal {
	pid_t pid;
	int connection; /* on which its thread waits; -1 once it runs on */
	struct notice notice;
};

/* An incident, from its first sign until its dumps are written. */
struct episode {
	struct incident incident;
	struct dumper *dumper;
	bool is_of_job; /* and not only of the processes that hold signals */
	bool has_started, has_passed_signals;
	uint64_t begin_ns;
	VEC(struct held_signal) held;
	atomic_bool is_over;
};

/* A job that is adopted has been running for a while, perhaps for longer than this. */
static uint64_t time_of_after(const struct run_settings *settings)
{
	uint64_t age_ns = settings->adopted ? proc_age_ns(settings->adopted) : 0;

	return settings->after_ns > age_ns ? monotonic_ns() + settings->after_ns - age_ns :
					     UINT64_MAX;
}

struct triggers triggers_create(struct dumper *dumper, struct relay *relay, int listener)
{
	return (struct triggers){ dumper, relay, listener,
				  .after_ns = time_of_after(dumper->settings) };
}

void triggers_deinit(struct triggers *triggers)
{
	free(triggers->episodes.items);
	map_deinit(&triggers->process_quiet_until_ns);
}

static bool is_about(const struct episode *episode, pid_t pid)
{
	vec_each(held, &episode->held)
		if (held->pid == pid)
			return true;
	return episode->is_of_job;
}

static bool may_spread(enum trigger trigger)
{
	return trigger == TRIGGER_TERMINATION || trigger == TRIGGER_REQUEST;
}

/* The episode that an event in PID is part of, or NULL. */
static struct episode *find_episode(const struct triggers *triggers, enum trigger trigger,
				    pid_t pid)
{
	vec_each(each, &triggers->episodes) {
		struct episode *episode = *each;

		if (episode->incident.trigger == trigger && !episode->has_passed_signals &&
		    (episode->has_started ? trigger != TRIGGER_REQUEST && is_about(episode, pid) :
					    may_spread(trigger)))
			return episode;
	}
	return NULL;
}

/* What is sent to the command, unless it is a crash, is meant for the whole job. */
static struct episode *fire(struct triggers *triggers, enum trigger trigger, int signal, pid_t pid)
{
	struct episode *episode = find_episode(triggers, trigger, pid);

	if (!episode) {
		episode = *vec_push(&triggers->episodes, xcalloc(1, sizeof(*episode)));
		episode->incident.trigger = trigger;
		episode->incident.signal = signal;
		episode->dumper = triggers->dumper;
		episode->begin_ns = monotonic_ns();
	}
	episode->is_of_job |=
		!episode->has_started && pid == triggers->dumper->root && trigger < TRIGGER_CRASH;
	return episode;
}

/* The catcher knows its thread by the id that it has in its container. */
static pid_t outer_tid(const struct held_signal *held)
{
	CLEANUP(pids_deinit) struct pids tids = proc_threads(held->pid);
	AUTO_FREE char *line_end = xasprintf("\t%d\nNSpgid:", held->notice.tid);

	vec_each(tid, &tids.list) {
		AUTO_FREE char *status =
			held->notice.pid == held->pid ? NULL : proc_read(*tid, "status", NULL);

		if (status && strstr(status, line_end))
			return *tid;
	}
	return held->notice.tid;
}

static struct traced_thread signalled_thread(const struct held_signal *held)
{
	const unsigned long long *from = (const unsigned long long *)held->notice.registers;

	return (struct traced_thread){
		.tid = outer_tid(held),
		.signal = held->notice.info.si_signo,
		.signal_info = held->notice.info,
		.registers = { .r15 = from[REG_R15],
			       .r14 = from[REG_R14],
			       .r13 = from[REG_R13],
			       .r12 = from[REG_R12],
			       .r11 = from[REG_R11],
			       .r10 = from[REG_R10],
			       .r9 = from[REG_R9],
			       .r8 = from[REG_R8],
			       .rbp = from[REG_RBP],
			       .rbx = from[REG_RBX],
			       .rax = from[REG_RAX],
			       .rcx = from[REG_RCX],
			       .rdx = from[REG_RDX],
			       .rsi = from[REG_RSI],
			       .rdi = from[REG_RDI],
			       .rip = from[REG_RIP],
			       .rsp = from[REG_RSP],
			       .eflags = from[REG_EFL],
			       .cs = (uint16_t)from[REG_CSGSFS],
			       .orig_rax = ULLONG_MAX },
	};
}

static struct subject *subject_for(const struct episode *episode, pid_t pid)
{
	vec_each(subject, &episode->incident.subjects)
		if (subject->pid == pid)
			return subject;
	return NULL;
}

static bool is_shell_or_launcher(pid_t pid)
{
	AUTO_FREE char *program = proc_program(pid);

	return program_is_shell_or_launcher(program);
}

/* Two looks at a thread that we hold would show a hang of our own making. But a shell must not run
 * on: it could start a command that the signal never reaches. False if a rank stays held. */
static bool let_run_on(const struct episode *episode, struct held_signal *held)
{
	if (!subject_for(episode, held->pid) || is_shell_or_launcher(held->pid))
		return true;
	if (!held->notice.can_run_on || send(held->connection, "", 1, MSG_NOSIGNAL) != 1)
		return false;
	close(held->connection);
	held->connection = -1;
	return true;
}

static void carry_out(void *context)
{
	struct episode *episode = context;
	struct incident *incident = &episode->incident;
	bool is_due = incident->trigger != TRIGGER_EXIT ||
		      gpu_queues_hold_work(incident->subjects.items[0].pid);

	if (is_due && dumper_may_fire(episode->dumper, incident->trigger)) {
		dumper_dump(episode->dumper, incident);
		if (episode->dumper->settings->then == THEN_KILL &&
		    incident->trigger != TRIGGER_REQUEST)
			dumper_kill_job(episode->dumper, "as --then=kill asks");
	}
	episode->is_over = true;
}

static void begin_quiet(struct triggers *triggers, const struct episode *episode)
{
	uint64_t now = monotonic_ns();

	if (episode->incident.trigger == TRIGGER_REQUEST && episode->is_of_job)
		triggers->request_quiet_until_ns = now + REQUEST_QUIET_NS;
	if (episode->incident.trigger != TRIGGER_TERMINATION)
		return;
	if (episode->is_of_job)
		triggers->termination_quiet_until_ns = now + TERMINATION_QUIET_NS;
	vec_each(held, &episode->held)
		map_put(&triggers->process_quiet_until_ns, (uint64_t)held->pid,
			now + TERMINATION_QUIET_NS);
}

static void start(struct triggers *triggers, struct episode *episode)
{
	struct incident *incident = &episode->incident;
	CLEANUP(pids_deinit) struct pids pids = { 0 };

	if (episode->is_of_job)
		pids = job_members(triggers->dumper->root);
	vec_each(held, &episode->held)
		if (!episode->is_of_job && !pids_hold(&pids, held->pid))
			vec_push(&pids.list, held->pid);
	incident_add_subjects(incident, &pids);
	incident->interval_ns = incident->trigger >= TRIGGER_CRASH ? 0 : LOOK_INTERVAL_NS;
	if (incident->trigger == TRIGGER_TERMINATION) {
		incident->interval_ns = TERMINATION_INTERVAL_NS;
		vec_each(held, &episode->held)
			if (!let_run_on(episode, held))
				incident->interval_ns = 0;
	}
	vec_each(held, &episode->held) {
		struct subject *subject = subject_for(episode, held->pid);

		if (subject && held->connection >= 0 && incident->signal)
			subject->signalled = signalled_thread(held);
	}
	episode->has_started = true;
	begin_quiet(triggers, episode);
	tasks_start(triggers->dumper->tasks, carry_out, episode);
}

/* Those that ran on go first, so that a parent has its signal before its child dies of one. */
static void pass_signals(struct triggers *triggers, struct episode *episode)
{
	episode->incident.is_cut_short = true;
	episode->has_passed_signals = true;
	begin_quiet(triggers, episode);
	vec_each(held, &episode->held)
		if (held->connection < 0 && episode->incident.trigger == TRIGGER_TERMINATION)
			kill(held->pid, held->notice.info.si_signo);
	vec_each(held, &episode->held)
		close_at(&held->connection);
}

/* A job that is to be killed or paused does not get the signal before that. */
static uint64_t time_to_pass_signals(const struct episode *episode)
{
	const struct incident *incident = &episode->incident;
	enum afterwards then = episode->dumper->settings->then;

	if (episode->is_over)
		return 0;
	if (incident->trigger != TRIGGER_TERMINATION || then == THEN_KILL)
		return UINT64_MAX;
	if (incident->last_looks >= incident->subjects.count)
		return 0;
	if (then == THEN_PAUSE)
		return UINT64_MAX;
	return episode->begin_ns + (incident->first_looks >= incident->subjects.count ?
					    SECOND_LOOK_WAIT_NS :
					    FIRST_LOOK_WAIT_NS);
}

/* Returns when it will next need a turn. */
static uint64_t advance(struct triggers *triggers, struct episode *episode)
{
	uint64_t start_ns =
		episode->begin_ns + (may_spread(episode->incident.trigger) ? GATHER_NS : 0);

	if (monotonic_ns() < start_ns)
		return start_ns;
	if (!episode->has_started)
		start(triggers, episode);
	if (episode->has_passed_signals)
		return UINT64_MAX;

	uint64_t pass_ns = time_to_pass_signals(episode);

	if (monotonic_ns() < pass_ns)
		return pass_ns;
	pass_signals(triggers, episode);
	return 0;
}

uint64_t triggers_poll(struct triggers *triggers)
{
	uint64_t next_ns = triggers->after_ns;
	size_t kept = 0;

	if (monotonic_ns() >= triggers->after_ns) {
		triggers->after_ns = UINT64_MAX;
		fire(triggers, TRIGGER_AFTER, 0, triggers->dumper->root);
	}
	vec_each(each, &triggers->episodes) {
		struct episode *episode = *each;
		uint64_t due_ns = advance(triggers, episode);

		next_ns = MIN(next_ns, due_ns);
		if (episode->is_over && episode->has_passed_signals) {
			incident_deinit(&episode->incident);
			free(episode->held.items);
			free(episode);
		} else {
			triggers->episodes.items[kept++] = episode;
		}
	}
	triggers->episodes.count = kept;
	return next_ns;
}

bool triggers_hold_signals(const struct triggers *triggers)
{
	return find_episode(triggers, TRIGGER_TERMINATION, triggers->dumper->root);
}

/* A sender that has gone already was most likely a `kill` that the job ran. */
static bool comes_from_job(const siginfo_t *info)
{
	return info->si_code <= 0 && info->si_pid &&
	       (proc_descends_from(info->si_pid, getpid()) || proc_has_exited(info->si_pid));
}

static bool is_termination_quiet(const struct triggers *triggers, pid_t pid)
{
	return !find_episode(triggers, TRIGGER_TERMINATION, pid) &&
	       monotonic_ns() < MAX(triggers->termination_quiet_until_ns,
				    map_get(&triggers->process_quiet_until_ns, (uint64_t)pid));
}

static bool dumps_core(int signal)
{
	return signal == SIGABRT || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
	       signal == SIGQUIT || signal == SIGSEGV || signal == SIGSYS || signal == SIGTRAP ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

/* NULL if it is routine, such as the job's ending one of its helpers. */
static struct episode *episode_for(struct triggers *triggers, const struct held_signal *held)
{
	const siginfo_t *info = &held->notice.info;
	pid_t pid = held->pid, root = triggers->dumper->root;

	switch (held->notice.kind) {
	case NOTICE_CRASH:
		if (!dumps_core(info->si_signo) && !is_principal(root, pid))
			return NULL;
		return fire(triggers, TRIGGER_CRASH, info->si_signo, pid);
	case NOTICE_TERMINATION:
		if (is_termination_quiet(triggers, pid) ||
		    (comes_from_job(info) && !is_principal(root, pid) &&
		     !triggers_hold_signals(triggers)))
			return NULL;
		return fire(triggers, TRIGGER_TERMINATION, info->si_signo, pid);
	case NOTICE_REQUEST:
		/* A launcher passes on a request that we are serving. */
		if (info->si_pid == getpid() || (proc_descends_from(info->si_pid, getpid()) &&
						 monotonic_ns() < triggers->request_quiet_until_ns))
			return NULL;
		return fire(triggers, TRIGGER_REQUEST, 0, pid);
	case NOTICE_FAILED_EXIT:
		return runs_gpu_work(pid) ? fire(triggers, TRIGGER_EXIT, 0, pid) : NULL;
	default:
		return NULL;
	}
}

static void inject(void *context)
{
	AUTO_FREE struct held_signal *held = context;

	preload_inject(held->pid, held->connection);
}

static bool receive(struct held_signal *held)
{
	const struct timeval patience = { .tv_usec = 500000 };
	struct ucred peer = { 0 };

	getsockopt(held->connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	setsockopt(held->connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	held->pid = peer.pid;
	return proc_descends_from(peer.pid, getpid()) &&
	       recv(held->connection, &held->notice, sizeof(held->notice), MSG_TRUNC) ==
		       sizeof(held->notice);
}

void triggers_hear_notice(struct triggers *triggers)
{
	struct held_signal held = { .connection =
					    accept4(triggers->listener, NULL, NULL, SOCK_CLOEXEC) };
	bool is_sound = receive(&held);

	if (is_sound && held.notice.kind == NOTICE_STATIC_EXEC) {
		tasks_start(triggers->dumper->tasks, inject, xmemdup(&held, sizeof(held)));
		return;
	}
	if (is_sound && held.pid == triggers->dumper->root && held.notice.info.si_signo)
		relay_note_at_root(triggers->relay, &held.notice.info);

	struct episode *episode = is_sound ? episode_for(triggers, &held) : NULL;

	if (!episode) {
		close_at(&held.connection);
		return;
	}

	struct held_signal *kept = vec_push(&episode->held, held);

	if (episode->has_started && held.notice.kind == NOTICE_TERMINATION &&
	    !let_run_on(episode, kept))
		episode->incident.is_cut_short = true;
}

/* A command that takes its signals by sigwait or signalfd tells us of none. */
void triggers_on_own_signals(struct triggers *triggers, const sigset_t *received)
{
	int signal = sigismember(received, SIGTERM) ? SIGTERM : SIGINT;
	pid_t root = triggers->dumper->root;

	if (sigismember(received, signal) && triggers->dumper->settings->signals & ON_TERMINATION &&
	    !is_termination_quiet(triggers, root) && disposition_of(root, signal) != SIGNAL_IGNORED)
		fire(triggers, TRIGGER_TERMINATION, signal, root);
}

static bool catcher_has_usr1(pid_t pid)
{
	return disposition_of(pid, USR1_MARKER) == SIGNAL_CAUGHT;
}

bool triggers_on_request(struct triggers *triggers)
{
	pid_t root = triggers->dumper->root;

	if (!(triggers->dumper->settings->signals & ON_USR1))
		return true;
	begin_quiet(triggers, fire(triggers, TRIGGER_REQUEST, 0, root));
	return signal_is_blocked(root, SIGUSR1) ||
	       (!catcher_has_usr1(root) && disposition_of(root, SIGUSR1) == SIGNAL_CAUGHT);
}
