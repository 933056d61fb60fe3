#include "capture/run/watchdog.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/gpu/stall.h"
#include "capture/run/alarm.h"
#include "capture/run/helpers.h"
#include "capture/run/members.h"
#include "capture/snapshot/analyzer.h"
#include "capture/snapshot/snapshot.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"

#define SHORTEST_GAP_NS (20 * NS_PER_MS)
#define LONGEST_GAP_NS (10000 * NS_PER_MS)
#define ALARM_GAP_NS (200 * NS_PER_MS)	   /* between reads of a raised alarm */
#define ANSWER_WAIT_NS (15000 * NS_PER_MS) /* for each further rank's dumps */
#define ORDER_WAIT_NS (600000 * NS_PER_MS) /* for the leader's decision */

/* Gives the name of an `enum judgement`. */
static const char judgement_query[] =
	"SELECT CASE WHEN outcome = 'none' OR outcome = 'cannot tell' "
	"AND round_id IN (SELECT round_id FROM round_states WHERE is_moving) THEN 'moving' "
	/* Trials do not read NVIDIA's GPUs, so a thread that waits for one is the only sign. */
	"WHEN EXISTS (SELECT 1 FROM activities JOIN snapshots USING (snapshot_id) "
	"WHERE gpu_status = 'unread' AND awaits_gpu) THEN 'still' "
	"WHEN still_ms IS NULL THEN 'unknown' "
	/* A rank that has no dump, or a GPU that could not be read, may be at work. */
	"WHEN missing_pes IS NULL AND (outcome = 'shown' OR outcome = 'suspected' "
	"AND NOT EXISTS (SELECT 1 FROM gpu_gaps)) THEN 'hung' "
	/* A program that waits for its standard input has not stalled. */
	"WHEN NOT EXISTS (SELECT 1 FROM waves) AND EXISTS (SELECT 1 FROM thread_waits "
	"WHERE descriptor = 0 AND kind IN ('pipe', 'terminal', 'socket')) THEN 'unknown' "
	"ELSE 'still' END FROM verdicts JOIN rounds USING (round_id) WHERE is_latest";

/* A wrapper script and a helper inherit a rank's variables, so it takes the dumps to tell. */
static const char rank_query[] =
	"SELECT pid FROM activities a JOIN snapshots USING (snapshot_id) WHERE a.pe IS NOT NULL";

enum { CHECKS_PER_STALL = 4, FIRST_BACKOFF_IN_STALLS = 4 };

enum judgement {
	JUDGED_MOVING, /* it makes progress, or nothing waits */
	JUDGED_UNKNOWN,
	JUDGED_STILL, /* it waits without progress, for no known reason: dump it */
	JUDGED_HUNG,  /* a finding explains that: it may be killed */
};

struct trial {
	struct dumper *dumper;
	struct incident incident;
	pthread_t thread;
	uint64_t start_ns;
	atomic_bool is_done;
};

struct member {
	pid_t pid;
	struct stall_watch queues;
};

struct monitor {
	const struct watchdog *watchdog;
	const struct run_settings *settings;
	uint64_t gap_ns;
	struct job_alarm alarm;
	VEC(struct member) members;
	uint64_t main_processes; /* a hash of their pids */
	uint64_t moved_ns;	 /* when that last changed, or a queue last advanced */
	/* The delay after a dump, which doubles, so that one long stall gives few dumps. */
	uint64_t backoff_ns, next_trial_ns;
	struct trial *trial; /* or NULL */
	bool has_warned_of_queues, has_warned_of_analyzer;
};

/* False once the job has ended. */
static bool sleep_unless_ended(const struct monitor *monitor, uint64_t length_ns)
{
	struct pollfd end = { .fd = monitor->watchdog->end_fd, .events = POLLIN };
	struct timespec length = timespec_of_ns(length_ns);

	return ppoll(&end, 1, &length, NULL) <= 0;
}

/* Frees ERROR. */
static void warn_once(bool *has_warned, struct error *error)
{
	if (error && !*has_warned) {
		*has_warned = true;
		error_print(TAKE(error));
	}
	error_destroy(error);
}

/* Asks shmemanalyze. If the dumps are of several jobs, the mildest judgement counts. */
static enum judgement judge(struct monitor *monitor, char *const *dumps, size_t count)
{
	static const char *const names[] = { "moving", "unknown", "still", "hung" };
	AUTO_FREE char *rows = NULL;

	if (count)
		warn_once(&monitor->has_warned_of_analyzer,
			  error_wrap(analyzer_query(dumps, count, judgement_query, &rows),
				     "--stall cannot tell stuck from slow, and kills nothing"));

	const char *values = rows ? strchrnul(rows, '\n') : "";

	for (enum judgement judgement = 0; judgement < COUNT_OF(names); judgement++)
		if (strstr(values, names[judgement]))
			return judgement;
	return JUDGED_UNKNOWN;
}

static struct stall_watch take_queues(struct monitor *monitor, pid_t pid)
{
	struct stall_watch queues = { 0 };

	vec_each(member, &monitor->members) {
		if (member->pid == pid) {
			queues = member->queues;
			member->queues = (struct stall_watch){ 0 };
		}
	}
	return queues;
}

static void forget_members(struct monitor *monitor)
{
	vec_each(member, &monitor->members)
		stall_watch_reset(&member->queues);
	free(monitor->members.items);
}

static void check_members(struct monitor *monitor)
{
	pid_t root = monitor->watchdog->dumper->root;
	CLEANUP(pids_deinit) struct pids pids = job_members(root);
	__typeof__(monitor->members) members = { 0 };
	uint64_t main_processes = 0;

	vec_each(pid, &pids.list) {
		struct member *member = vec_push(&members, { *pid, take_queues(monitor, *pid) });

		warn_once(&monitor->has_warned_of_queues,
			  error_wrap(stall_watch_check(&member->queues, *pid,
						       monitor->settings->stall_ns),
				     "--stall cannot watch the GPU queues of pid %d", *pid));
		monitor->moved_ns = MAX(monitor->moved_ns, member->queues.advanced_ns);
		if (is_main_process(root, *pid))
			main_processes = hash_mix(main_processes, (uint64_t)*pid);
	}
	if (main_processes != monitor->main_processes)
		monitor->moved_ns = monotonic_ns();
	monitor->main_processes = main_processes;
	forget_members(monitor);
	monitor->members = members;
}

/* Since when some process's queues have held work without advancing, or UINT64_MAX. */
static uint64_t queues_stuck_since(const struct monitor *monitor)
{
	uint64_t since_ns = UINT64_MAX;

	vec_each(member, &monitor->members)
		since_ns = MIN(since_ns, member->queues.stuck_since_ns ?: UINT64_MAX);
	return since_ns;
}

static void add_members(const struct monitor *monitor, struct incident *incident)
{
	CLEANUP(pids_deinit) struct pids pids = job_members(monitor->watchdog->dumper->root);

	incident_add_subjects(incident, &pids);
}

static void *run_trial(void *context)
{
	struct trial *trial = context;

	dumper_dump(trial->dumper, &trial->incident);
	trial->is_done = true;
	return NULL;
}

static void end_trial(struct monitor *monitor)
{
	AUTO_FREE struct trial *trial = TAKE(monitor->trial);

	if (!trial)
		return;
	trial->incident.is_cut_short = true;
	if (trial->thread)
		pthread_join(trial->thread, NULL);
	incident_deinit(&trial->incident);
}

static void start_trial(struct monitor *monitor)
{
	struct trial *trial = monitor->trial = xcalloc(1, sizeof(*trial));

	trial->dumper = monitor->watchdog->dumper;
	trial->start_ns = monotonic_ns();
	trial->incident.trigger = TRIGGER_STALL;
	trial->incident.is_trial = true;
	trial->incident.interval_ns = monitor->settings->stall_ns;
	add_members(monitor, &trial->incident);
	if (pthread_create(&trial->thread, NULL, run_trial, trial)) {
		trial->thread = 0;
		trial->is_done = true;
	}
}

/* A live process that has no dump may have been making progress. */
static enum judgement judge_incident(struct monitor *monitor, const struct incident *incident,
				     char *const *dumps, size_t count)
{
	enum judgement judgement = judge(monitor, dumps, count);

	vec_each(subject, &incident->subjects)
		if (judgement > JUDGED_UNKNOWN && !subject->has_dump &&
		    proc_live_thread(subject->pid))
			return JUDGED_UNKNOWN;
	return judgement;
}

/* Without a judgement, queues that have held work for the whole DURATION still count as a stall. */
static bool trial_shows_stall(struct monitor *monitor)
{
	const struct incident *incident = &monitor->trial->incident;
	enum judgement judgement =
		judge_incident(monitor, incident, incident->paths.items, incident->paths.count);
	uint64_t since_ns = queues_stuck_since(monitor);

	return judgement > JUDGED_UNKNOWN ||
	       (judgement == JUDGED_UNKNOWN && since_ns != UINT64_MAX &&
		monotonic_ns() - since_ns >= monitor->settings->stall_ns);
}

/* Waits for the other ranks' dumps, but not for ever: a rank that has ended never answers. */
static struct alarm_contents await_answers(const struct monitor *monitor)
{
	struct alarm_contents contents = job_alarm_read(&monitor->alarm);
	uint64_t news_ns = monotonic_ns();

	while (contents.id && contents.answer_count != monitor->alarm.watcher_count &&
	       monotonic_ns() - news_ns < monitor->gap_ns + ANSWER_WAIT_NS &&
	       sleep_unless_ended(monitor, ALARM_GAP_NS)) {
		int64_t before = contents.answer_count;

		alarm_contents_deinit(&contents);
		contents = job_alarm_read(&monitor->alarm);
		if (contents.answer_count != before)
			news_ns = monotonic_ns();
	}
	return contents;
}

static bool may_kill(const struct monitor *monitor)
{
	return monitor->settings->then == THEN_KILL || monitor->settings->then == THEN_KILL_HUNG;
}

/* When one rank dies, the launcher signals the others. Their watchers must have read the order by
 * then, or they would dump again. */
static void wait_for_order_to_spread(const struct monitor *monitor)
{
	monitor->watchdog->dumper->is_killing = true;
	sleep_unless_ended(monitor, 3 * ALARM_GAP_NS);
}

static bool ranks_have_helpers_at_work(const struct monitor *monitor,
				       const struct incident *incident)
{
	CLEANUP(pids_deinit) struct pids ranks = { 0 };
	AUTO_FREE char *rows = NULL;

	if (incident->paths.count)
		error_destroy(analyzer_query(incident->paths.items, incident->paths.count,
					     rank_query, &rows));
	for (const char *row = rows; row && (row = strchr(row, '\n')) && *++row;)
		vec_push(&ranks.list, (pid_t)strtol(row, NULL, 10));
	vec_each(subject, &incident->subjects)
		if (runs_gpu_work(subject->pid))
			vec_push(&ranks.list, subject->pid);
	return helpers_are_at_work(monitor->watchdog->dumper->root, &ranks);
}

static bool decide_to_kill(struct monitor *monitor, const struct incident *incident,
			   bool is_at_work)
{
	CLEANUP(alarm_contents_deinit) struct alarm_contents all = await_answers(monitor);

	is_at_work |= all.forbids_kill;

	bool is_hung =
		may_kill(monitor) && !is_at_work &&
		judge_incident(monitor, incident, all.id ? all.dumps.items : incident->paths.items,
			       all.id ? all.dumps.count : incident->paths.count) == JUDGED_HUNG;

	if (is_hung && all.id) {
		job_alarm_order_kill(&monitor->alarm);
		wait_for_order_to_spread(monitor);
	}
	job_alarm_clear(&monitor->alarm);
	if (may_kill(monitor) && !is_hung)
		error_print(error_new(
			"%s, so it runs on",
			is_at_work ? "a process that one of the job's ranks started is at work" :
				     "the dumps do not show the job to be hung"));
	return is_hung;
}

static bool await_order_to_kill(struct monitor *monitor)
{
	for (uint64_t end_ns = monotonic_ns() + ORDER_WAIT_NS;
	     may_kill(monitor) && monotonic_ns() < end_ns &&
	     sleep_unless_ended(monitor, ALARM_GAP_NS);) {
		CLEANUP(alarm_contents_deinit)
		struct alarm_contents all = job_alarm_read(&monitor->alarm);

		if (all.id != monitor->alarm.heard)
			break;
		if (all.orders_kill) {
			wait_for_order_to_spread(monitor);
			return true;
		}
	}
	return false;
}

static void act_on_stall(struct monitor *monitor, bool is_leader)
{
	struct dumper *dumper = monitor->watchdog->dumper;
	CLEANUP(incident_deinit)
	struct incident incident = { .trigger = TRIGGER_STALL, .interval_ns = LOOK_INTERVAL_NS };

	end_trial(monitor);
	add_members(monitor, &incident);
	if (dumper_may_fire(dumper, TRIGGER_STALL))
		dumper_dump(dumper, &incident);

	bool is_at_work = may_kill(monitor) && ranks_have_helpers_at_work(monitor, &incident);

	job_alarm_is_new(&monitor->alarm);
	if (is_at_work)
		job_alarm_forbid_kill(&monitor->alarm);
	job_alarm_answer(&monitor->alarm, incident.paths.items, incident.paths.count);
	if (is_leader ? decide_to_kill(monitor, &incident, is_at_work) :
			await_order_to_kill(monitor))
		dumper_kill_job(dumper, "since it is hung");
	monitor->backoff_ns =
		MAX(2 * monitor->backoff_ns, FIRST_BACKOFF_IN_STALLS * monitor->settings->stall_ns);
	monitor->next_trial_ns = monotonic_ns() + monitor->backoff_ns;
	vec_each(member, &monitor->members)
		member->queues.is_reported = member->queues.stuck_since_ns;
}

static void check_job(struct monitor *monitor)
{
	uint64_t moved_before_ns = monitor->moved_ns;

	check_members(monitor);

	uint64_t quiet_since_ns = MIN(monitor->moved_ns, queues_stuck_since(monitor));

	if (quiet_since_ns > moved_before_ns)
		monitor->backoff_ns = monitor->next_trial_ns = 0;
	if (monitor->trial && quiet_since_ns > monitor->trial->start_ns)
		end_trial(monitor);
	if (job_alarm_is_new(&monitor->alarm)) {
		act_on_stall(monitor, false);
	} else if (monitor->trial && monitor->trial->is_done &&
		   monotonic_ns() - monitor->trial->start_ns >= monitor->settings->stall_ns) {
		if (trial_shows_stall(monitor))
			act_on_stall(monitor, job_alarm_raise(&monitor->alarm));
		else
			monitor->backoff_ns = 0;
		end_trial(monitor);
	}
	if (!monitor->trial && monotonic_ns() >= monitor->next_trial_ns &&
	    monotonic_ns() - quiet_since_ns >= monitor->settings->stall_ns / CHECKS_PER_STALL)
		start_trial(monitor);
}

static void run_monitor(void *context)
{
	const struct watchdog *watchdog = context;
	const struct run_settings *settings = watchdog->dumper->settings;
	struct monitor monitor = {
		.watchdog = watchdog,
		.settings = settings,
		.gap_ns = MIN(MAX(settings->stall_ns / CHECKS_PER_STALL, SHORTEST_GAP_NS),
			      LONGEST_GAP_NS),
		.alarm = job_alarm_open(settings->output),
		.moved_ns = monotonic_ns(),
	};

	/* After --then=pause the job stands still on purpose. */
	while (sleep_unless_ended(&monitor, monitor.gap_ns) && !watchdog->dumper->has_paused)
		check_job(&monitor);
	end_trial(&monitor);
	forget_members(&monitor);
	job_alarm_close(&monitor.alarm);
}

void watchdog_start(struct watchdog *watchdog, struct dumper *dumper)
{
	*watchdog = (struct watchdog){ dumper, -1 };
	if (!dumper->settings->stall_ns)
		return;
	watchdog->end_fd = eventfd(0, EFD_CLOEXEC);
	if (watchdog->end_fd < 0 || !tasks_start_thread(dumper->tasks, run_monitor, watchdog))
		error_print(error_errno("--stall will not work"));
}

void watchdog_end(const struct watchdog *watchdog)
{
	eventfd_write(watchdog->end_fd, 1);
}

void watchdog_deinit(struct watchdog *watchdog)
{
	close_at(&watchdog->end_fd);
}
