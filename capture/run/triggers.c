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

/* A signal that comes again within this time is the same event, as when a launcher passes it on. */
#define TERMINATION_REPEAT_NS (10000 * NS_PER_MS)
#define REQUEST_REPEAT_NS (2000 * NS_PER_MS)
/* Short, since Open MPI sends SIGKILL a second after SIGTERM. */
#define TERMINATION_INTERVAL_NS (250 * NS_PER_MS)
/* How long a termination signal waits for the looks. */
#define TERMINATION_WAIT_NS (900 * NS_PER_MS)

/* A signal that a catcher is holding back until we have looked. */
struct held_signal {
	pid_t pid;
	int connection; /* on which its thread waits; -1 once it runs on */
	struct notice notice;
};

/* An incident, from its first signal until its dumps are written. */
struct open_incident {
	struct incident incident;
	struct dumper *dumper;
	bool is_of_job; /* and not only of the processes that hold signals */
	bool has_started, has_passed_signals;
	uint64_t begin_ns;
	VEC(struct held_signal) held;
	atomic_bool is_over;
};

/* When --after is due. The time counts from the command's start, even if we have adopted it. */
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
	free(triggers->incidents.items);
	map_deinit(&triggers->process_repeats_until_ns);
}

static bool is_about(const struct open_incident *current, pid_t pid)
{
	return vec_find(held, &current->held, held->pid == pid) || current->is_of_job;
}

/* Whether its signal is often sent to many processes at once. */
static bool may_spread(enum trigger trigger)
{
	return trigger == TRIGGER_TERMINATION || trigger == TRIGGER_REQUEST;
}

/* The open incident that an event in PID belongs to, or NULL. */
static struct open_incident *find_incident(const struct triggers *triggers, enum trigger trigger,
					   pid_t pid)
{
	vec_each(each, &triggers->incidents) {
		struct open_incident *current = *each;

		if (current->incident.trigger == trigger && !current->has_passed_signals &&
		    (current->has_started ? trigger != TRIGGER_REQUEST && is_about(current, pid) :
					    may_spread(trigger)))
			return current;
	}
	return NULL;
}

/* A trigger in the command itself concerns the whole job, unless it is a crash. */
static struct open_incident *fire(struct triggers *triggers, enum trigger trigger, int signal,
				  pid_t pid)
{
	struct open_incident *current = find_incident(triggers, trigger, pid);

	if (!current) {
		current = *vec_push(&triggers->incidents, xcalloc(1, sizeof(*current)));
		current->incident.trigger = trigger;
		current->incident.signal = signal;
		current->dumper = triggers->dumper;
		current->begin_ns = monotonic_ns();
	}
	current->is_of_job |=
		!current->has_started && pid == triggers->dumper->root && trigger < TRIGGER_CRASH;
	return current;
}

/* The catcher gives the thread's id in its own pid namespace. This finds it in ours. */
static pid_t outer_tid(const struct held_signal *held)
{
	CLEANUP(pids_deinit) struct pids tids = proc_threads(held->pid);
	struct proc_status status;

	vec_each(tid, &tids.list)
		if (held->notice.pid != held->pid && proc_read_status(*tid, &status) &&
		    status.inner_tid == held->notice.tid)
			return *tid;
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

static struct subject *subject_for(const struct open_incident *current, pid_t pid)
{
	return vec_find(subject, &current->incident.subjects, subject->pid == pid);
}

static bool is_shell_or_launcher(pid_t pid)
{
	AUTO_FREE char *program = proc_program(pid);

	return program_is_shell_or_launcher(program);
}

/* Releases the signalled thread with its signal still put off, since two looks at a held thread
 * would show a false hang. A shell stays held, or it could start a command that the signal never
 * reaches. False if a thread that is to be dumped cannot be released. */
static bool let_run_on(const struct open_incident *current, struct held_signal *held)
{
	if (!subject_for(current, held->pid) || is_shell_or_launcher(held->pid))
		return true;
	if (!held->notice.can_run_on || send(held->connection, "", 1, MSG_NOSIGNAL) != 1)
		return false;
	close(held->connection);
	held->connection = -1;
	return true;
}

static void dump_incident(void *context)
{
	struct open_incident *current = context;
	struct incident *incident = &current->incident;
	bool is_due = incident->trigger != TRIGGER_EXIT ||
		      gpu_queues_hold_work(incident->subjects.items[0].pid);

	if (is_due && dumper_may_fire(current->dumper, incident->trigger)) {
		dumper_dump(current->dumper, incident);
		if (current->dumper->settings->then == THEN_KILL &&
		    incident->trigger != TRIGGER_REQUEST)
			dumper_kill_job(current->dumper, "as --then=kill asks");
	}
	current->is_over = true;
}

static void ignore_repeats(struct triggers *triggers, const struct open_incident *current)
{
	uint64_t now = monotonic_ns();

	if (current->incident.trigger == TRIGGER_REQUEST && current->is_of_job)
		triggers->request_repeats_until_ns = now + REQUEST_REPEAT_NS;
	if (current->incident.trigger != TRIGGER_TERMINATION)
		return;
	if (current->is_of_job)
		triggers->termination_repeats_until_ns = now + TERMINATION_REPEAT_NS;
	vec_each(held, &current->held)
		map_put(&triggers->process_repeats_until_ns, (uint64_t)held->pid,
			now + TERMINATION_REPEAT_NS);
}

static void start(struct triggers *triggers, struct open_incident *current)
{
	struct incident *incident = &current->incident;
	CLEANUP(pids_deinit) struct pids pids = { 0 };

	if (current->is_of_job)
		pids = job_members(triggers->dumper->root);
	vec_each(held, &current->held)
		if (!current->is_of_job && !pids_hold(&pids, held->pid))
			vec_push(&pids.list, held->pid);
	incident_add_subjects(incident, &pids);
	incident->interval_ns = incident->trigger >= TRIGGER_CRASH ? 0 : LOOK_INTERVAL_NS;
	if (incident->trigger == TRIGGER_TERMINATION) {
		incident->interval_ns = TERMINATION_INTERVAL_NS;
		vec_each(held, &current->held)
			if (!let_run_on(current, held))
				incident->interval_ns = 0;
	}
	vec_each(held, &current->held) {
		struct subject *subject = subject_for(current, held->pid);

		if (subject && held->connection >= 0 && incident->signal)
			subject->signalled = signalled_thread(held);
	}
	current->has_started = true;
	ignore_repeats(triggers, current);
	tasks_start(triggers->dumper->tasks, dump_incident, current);
}

/* Released processes get their signals first, so that a parent has its own before a child dies. */
static void pass_signals(struct triggers *triggers, struct open_incident *current)
{
	current->incident.is_cut_short = true;
	current->has_passed_signals = true;
	ignore_repeats(triggers, current);
	vec_each(held, &current->held)
		if (held->connection < 0 && current->incident.trigger == TRIGGER_TERMINATION)
			send_to_main_thread(held->pid, held->notice.info.si_signo,
					    held->notice.tid == held->notice.pid);
	vec_each(held, &current->held)
		close_at(&held->connection);
}

/* A job that is to be killed or paused does not get the signal before that. */
static uint64_t time_to_pass_signals(const struct open_incident *current)
{
	const struct incident *incident = &current->incident;
	enum afterwards then = current->dumper->settings->then;

	if (current->is_over)
		return 0;
	if (incident->trigger != TRIGGER_TERMINATION || then == THEN_KILL)
		return UINT64_MAX;
	if (incident->last_looks >= incident->subjects.count)
		return 0;
	return then == THEN_PAUSE ? UINT64_MAX : current->begin_ns + TERMINATION_WAIT_NS;
}

/* Starts the dumps, or passes the signals on, if that is due. Returns when to call again. */
static uint64_t advance(struct triggers *triggers, struct open_incident *current)
{
	uint64_t start_ns =
		current->begin_ns + (may_spread(current->incident.trigger) ? GATHER_NS : 0);

	if (monotonic_ns() < start_ns)
		return start_ns;
	if (!current->has_started)
		start(triggers, current);
	if (current->has_passed_signals)
		return UINT64_MAX;

	uint64_t pass_ns = time_to_pass_signals(current);

	if (monotonic_ns() < pass_ns)
		return pass_ns;
	pass_signals(triggers, current);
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
	vec_each(each, &triggers->incidents) {
		struct open_incident *current = *each;
		uint64_t due_ns = advance(triggers, current);

		next_ns = MIN(next_ns, due_ns);
		if (current->is_over && current->has_passed_signals) {
			incident_deinit(&current->incident);
			free(current->held.items);
			free(current);
		} else {
			triggers->incidents.items[kept++] = current;
		}
	}
	triggers->incidents.count = kept;
	return next_ns;
}

uint64_t triggers_hold_signals_until(const struct triggers *triggers)
{
	const struct open_incident *current =
		find_incident(triggers, TRIGGER_TERMINATION, triggers->dumper->root);
	enum afterwards then = triggers->dumper->settings->then;

	if (!current)
		return 0;
	return then == THEN_KILL || then == THEN_PAUSE ? UINT64_MAX :
							 current->begin_ns + TERMINATION_WAIT_NS;
}

/* A sender that has exited was most likely a `kill` command that the job ran. */
static bool comes_from_job(const siginfo_t *info)
{
	return info->si_code <= 0 && info->si_pid &&
	       (proc_descends_from(info->si_pid, getpid()) || proc_has_exited(info->si_pid));
}

static bool is_repeated_termination(const struct triggers *triggers, pid_t pid)
{
	return !find_incident(triggers, TRIGGER_TERMINATION, pid) &&
	       monotonic_ns() < MAX(triggers->termination_repeats_until_ns,
				    map_get(&triggers->process_repeats_until_ns, (uint64_t)pid));
}

static bool dumps_core(int signal)
{
	return signal == SIGABRT || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
	       signal == SIGQUIT || signal == SIGSEGV || signal == SIGSYS || signal == SIGTRAP ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

/* NULL if it is routine, such as the job's ending one of its helpers. */
static struct open_incident *incident_for(struct triggers *triggers, const struct held_signal *held)
{
	const siginfo_t *info = &held->notice.info;
	pid_t pid = held->pid, root = triggers->dumper->root;

	switch (held->notice.kind) {
	case NOTICE_CRASH:
		if (!dumps_core(info->si_signo) && !is_main_process(root, pid))
			return NULL;
		return fire(triggers, TRIGGER_CRASH, info->si_signo, pid);
	case NOTICE_TERMINATION:
		if (is_repeated_termination(triggers, pid) ||
		    (comes_from_job(info) && !is_main_process(root, pid) &&
		     !find_incident(triggers, TRIGGER_TERMINATION, root)))
			return NULL;
		return fire(triggers, TRIGGER_TERMINATION, info->si_signo, pid);
	case NOTICE_REQUEST:
		/* Ignore a launcher's forwarding of a request that we are serving. */
		if (info->si_pid == getpid() ||
		    (proc_descends_from(info->si_pid, getpid()) &&
		     monotonic_ns() < triggers->request_repeats_until_ns))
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

	struct open_incident *current = is_sound ? incident_for(triggers, &held) : NULL;

	if (!current) {
		close_at(&held.connection);
		return;
	}

	struct held_signal *kept = vec_push(&current->held, held);

	if (current->has_started && held.notice.kind == NOTICE_TERMINATION &&
	    !let_run_on(current, kept))
		current->incident.is_cut_short = true;
}

/* Our own signals count too: the catcher misses those that are taken by sigwait or signalfd. */
void triggers_on_own_signals(struct triggers *triggers, const sigset_t *received)
{
	int signal = sigismember(received, SIGTERM) ? SIGTERM : SIGINT;
	pid_t root = triggers->dumper->root;

	if (sigismember(received, signal) && triggers->dumper->settings->signals & ON_TERMINATION &&
	    !is_repeated_termination(triggers, root) &&
	    disposition_of(root, signal) != SIGNAL_IGNORED)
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
	ignore_repeats(triggers, fire(triggers, TRIGGER_REQUEST, 0, root));
	return signal_is_blocked(root, SIGUSR1) ||
	       (!catcher_has_usr1(root) && disposition_of(root, SIGUSR1) == SIGNAL_CAUGHT);
}
