#include "capture/run/watchdog.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/gpu/stall.h"
#include "capture/run/alarm.h"
#include "capture/run/members.h"
#include "capture/snapshot/analyzer.h"
#include "capture/snapshot/snapshot.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"

#define MS UINT64_C(1000000)
#define SHORTEST_GAP_NS (20 * MS)
#define LONGEST_GAP_NS (10000 * MS)
#define ALARM_GAP_NS (200 * MS)	    /* between reads of the alarm while it rings */
#define ANSWER_WAIT_NS (15000 * MS) /* for the next rank's dumps, once it has had time to hear */
#define JUDGE_WAIT_NS (600000 * MS) /* for the judge's order */

/* Gives the name of an `enum judgement`. */
static const char judgement_query[] =
	"SELECT CASE WHEN outcome = 'none' THEN 'moving' "
	/* Trials do not attach to NVIDIA's GPUs, so a thread that waits for one is the only sign.
	 */
	"WHEN EXISTS (SELECT 1 FROM activities JOIN snapshots USING (snapshot_id) "
	"WHERE gpu_status = 'unread' AND awaits_gpu) THEN 'still' "
	"WHEN still_ms IS NULL THEN 'unknown' WHEN outcome = 'shown' THEN 'hung' "
	/* A GPU that could not be read may be at work. */
	"WHEN outcome = 'suspected' AND NOT EXISTS (SELECT 1 FROM gpu_gaps) THEN 'hung' "
	/* A program that waits for its standard input has not stalled. */
	"WHEN NOT EXISTS (SELECT 1 FROM waves) AND EXISTS (SELECT 1 FROM thread_waits "
	"WHERE descriptor = 0 AND kind IN ('pipe', 'terminal', 'socket')) THEN 'unknown' "
	"ELSE 'still' END FROM verdicts JOIN rounds USING (round_id) WHERE is_latest";

enum { CHECKS_PER_STALL = 4, FIRST_REST_IN_STALLS = 4 };

enum judgement { JUDGED_MOVING, JUDGED_UNKNOWN, JUDGED_STILL, JUDGED_HUNG };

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

struct vigil {
	const struct watchdog *watchdog;
	const struct run_settings *settings;
	uint64_t gap_ns;
	struct job_alarm alarm;
	VEC(struct member) members;
	uint64_t principals; /* a hash, which changes as ranks come and go */
	uint64_t moved_ns;   /* when that last changed, or a queue last advanced */
	/* After a dump, so that one stall gives few. */
	uint64_t rest_ns, resting_until_ns;
	struct trial *trial; /* or NULL */
	bool has_warned_of_queues, has_warned_of_analyzer;
};

/* False once the job has ended. */
static bool nap(const struct vigil *vigil, uint64_t length_ns)
{
	struct pollfd end = { .fd = vigil->watchdog->end_fd, .events = POLLIN };
	struct timespec length = timespec_of_ns(length_ns);

	return ppoll(&end, 1, &length, NULL) <= 0;
}

/* Takes ERROR. */
static void warn_once(bool *has_warned, struct error *error)
{
	if (error && !*has_warned) {
		*has_warned = true;
		error_print(TAKE(error));
	}
	error_destroy(error);
}

/* Of several jobs, the one that is least sure to be hung counts. */
static enum judgement judge(struct vigil *vigil, char *const *dumps, size_t count)
{
	static const char *const names[] = { "moving", "unknown", "still", "hung" };
	AUTO_FREE char *rows = NULL;

	if (count)
		warn_once(&vigil->has_warned_of_analyzer,
			  error_wrap(analyzer_query(dumps, count, judgement_query, &rows),
				     "--stall cannot tell stuck from slow, and kills nothing"));

	const char *values = rows ? strchrnul(rows, '\n') : "";

	for (enum judgement judgement = 0; judgement < COUNT_OF(names); judgement++)
		if (strstr(values, names[judgement]))
			return judgement;
	return JUDGED_UNKNOWN;
}

static struct stall_watch take_queues(struct vigil *vigil, pid_t pid)
{
	struct stall_watch queues = { 0 };

	vec_each(member, &vigil->members) {
		if (member->pid == pid) {
			queues = member->queues;
			member->queues = (struct stall_watch){ 0 };
		}
	}
	return queues;
}

static void forget_members(struct vigil *vigil)
{
	vec_each(member, &vigil->members)
		stall_watch_reset(&member->queues);
	free(vigil->members.items);
}

static void check_members(struct vigil *vigil)
{
	pid_t root = vigil->watchdog->dumper->root;
	CLEANUP(pids_deinit) struct pids pids = job_members(root);
	__typeof__(vigil->members) members = { 0 };
	uint64_t principals = 0;

	vec_each(pid, &pids.list) {
		struct member *member = vec_push(&members, { *pid, take_queues(vigil, *pid) });

		warn_once(&vigil->has_warned_of_queues,
			  error_wrap(stall_watch_check(&member->queues, *pid,
						       vigil->settings->stall_ns),
				     "--stall cannot watch the GPU queues of pid %d", *pid));
		vigil->moved_ns = MAX(vigil->moved_ns, member->queues.advanced_ns);
		if (is_principal(root, *pid))
			principals = hash_mix(principals, (uint64_t)*pid);
	}
	if (principals != vigil->principals)
		vigil->moved_ns = monotonic_ns();
	vigil->principals = principals;
	forget_members(vigil);
	vigil->members = members;
}

/* Since when some process's queues have held work without advancing, or UINT64_MAX. */
static uint64_t queues_stuck_since(const struct vigil *vigil)
{
	uint64_t since_ns = UINT64_MAX;

	vec_each(member, &vigil->members)
		since_ns = MIN(since_ns, member->queues.stuck_since_ns ?: UINT64_MAX);
	return since_ns;
}

static void add_members(const struct vigil *vigil, struct incident *incident)
{
	CLEANUP(pids_deinit) struct pids pids = job_members(vigil->watchdog->dumper->root);

	incident_add_subjects(incident, &pids);
}

static void *run_trial(void *context)
{
	struct trial *trial = context;

	dumper_dump(trial->dumper, &trial->incident);
	trial->is_done = true;
	return NULL;
}

static void end_trial(struct vigil *vigil)
{
	AUTO_FREE struct trial *trial = TAKE(vigil->trial);

	if (!trial)
		return;
	trial->incident.is_cut_short = true;
	if (trial->thread)
		pthread_join(trial->thread, NULL);
	incident_deinit(&trial->incident);
}

static void start_trial(struct vigil *vigil)
{
	struct trial *trial = vigil->trial = xcalloc(1, sizeof(*trial));

	trial->dumper = vigil->watchdog->dumper;
	trial->start_ns = monotonic_ns();
	trial->incident.trigger = TRIGGER_STALL;
	trial->incident.is_trial = true;
	trial->incident.interval_ns = vigil->settings->stall_ns;
	add_members(vigil, &trial->incident);
	if (pthread_create(&trial->thread, NULL, run_trial, trial)) {
		trial->thread = 0;
		trial->is_done = true;
	}
}

/* What could not be looked at may have been moving. */
static enum judgement judge_incident(struct vigil *vigil, const struct incident *incident,
				     char *const *dumps, size_t count)
{
	enum judgement judgement = judge(vigil, dumps, count);

	vec_each(subject, &incident->subjects)
		if (judgement > JUDGED_UNKNOWN && !subject->has_dump &&
		    proc_live_thread(subject->pid))
			return JUDGED_UNKNOWN;
	return judgement;
}

/* Where nothing can be told, queues that have stood still are worth a dump all the same. */
static bool trial_shows_stall(struct vigil *vigil)
{
	const struct incident *incident = &vigil->trial->incident;
	enum judgement judgement =
		judge_incident(vigil, incident, incident->paths.items, incident->paths.count);
	uint64_t since_ns = queues_stuck_since(vigil);

	return judgement > JUDGED_UNKNOWN ||
	       (judgement == JUDGED_UNKNOWN && since_ns != UINT64_MAX &&
		monotonic_ns() - since_ns >= vigil->settings->stall_ns);
}

/* A rank that has ended never answers. */
static struct alarm_contents await_answers(const struct vigil *vigil)
{
	struct alarm_contents contents = job_alarm_read(&vigil->alarm);
	uint64_t news_ns = monotonic_ns();

	while (contents.id && contents.answer_count != vigil->alarm.watcher_count &&
	       monotonic_ns() - news_ns < vigil->gap_ns + ANSWER_WAIT_NS &&
	       nap(vigil, ALARM_GAP_NS)) {
		int64_t before = contents.answer_count;

		alarm_contents_deinit(&contents);
		contents = job_alarm_read(&vigil->alarm);
		if (contents.answer_count != before)
			news_ns = monotonic_ns();
	}
	return contents;
}

static bool may_kill(const struct vigil *vigil)
{
	return vigil->settings->then == THEN_KILL || vigil->settings->then == THEN_KILL_HUNG;
}

/* Once one rank has died, the launcher signals the others. By then all must know why. */
static void let_order_spread(const struct vigil *vigil)
{
	vigil->watchdog->dumper->is_doomed = true;
	nap(vigil, 3 * ALARM_GAP_NS);
}

static bool decide_to_kill(struct vigil *vigil, const struct incident *incident)
{
	CLEANUP(alarm_contents_deinit) struct alarm_contents all = await_answers(vigil);
	bool is_hung =
		may_kill(vigil) &&
		judge_incident(vigil, incident, all.id ? all.dumps.items : incident->paths.items,
			       all.id ? all.dumps.count : incident->paths.count) == JUDGED_HUNG;

	if (is_hung && all.id) {
		job_alarm_order_kill(&vigil->alarm);
		let_order_spread(vigil);
	}
	job_alarm_clear(&vigil->alarm);
	if (may_kill(vigil) && !is_hung)
		error_print(error_new("the dumps do not show the job to be hung, so it runs on"));
	return is_hung;
}

static bool await_order_to_kill(struct vigil *vigil)
{
	for (uint64_t end_ns = monotonic_ns() + JUDGE_WAIT_NS;
	     may_kill(vigil) && monotonic_ns() < end_ns && nap(vigil, ALARM_GAP_NS);) {
		CLEANUP(alarm_contents_deinit)
		struct alarm_contents all = job_alarm_read(&vigil->alarm);

		if (all.id != vigil->alarm.heard)
			break;
		if (all.orders_kill) {
			let_order_spread(vigil);
			return true;
		}
	}
	return false;
}

static void act_on_stall(struct vigil *vigil, bool is_judge)
{
	struct dumper *dumper = vigil->watchdog->dumper;
	CLEANUP(incident_deinit)
	struct incident incident = { .trigger = TRIGGER_STALL, .interval_ns = LOOK_INTERVAL_NS };

	end_trial(vigil);
	add_members(vigil, &incident);
	if (dumper_may_fire(dumper, TRIGGER_STALL))
		dumper_dump(dumper, &incident);
	job_alarm_has_rung(&vigil->alarm);
	job_alarm_answer(&vigil->alarm, incident.paths.items, incident.paths.count);
	if (is_judge ? decide_to_kill(vigil, &incident) : await_order_to_kill(vigil))
		dumper_kill_job(dumper, "since it is hung");
	vigil->rest_ns = MAX(2 * vigil->rest_ns, FIRST_REST_IN_STALLS * vigil->settings->stall_ns);
	vigil->resting_until_ns = monotonic_ns() + vigil->rest_ns;
	vec_each(member, &vigil->members)
		member->queues.is_reported = member->queues.stuck_since_ns;
}

static void take_turn(struct vigil *vigil)
{
	uint64_t moved_before_ns = vigil->moved_ns;

	check_members(vigil);

	uint64_t quiet_since_ns = MIN(vigil->moved_ns, queues_stuck_since(vigil));

	if (quiet_since_ns > moved_before_ns)
		vigil->rest_ns = vigil->resting_until_ns = 0;
	if (vigil->trial && quiet_since_ns > vigil->trial->start_ns)
		end_trial(vigil);
	if (job_alarm_has_rung(&vigil->alarm)) {
		act_on_stall(vigil, false);
	} else if (vigil->trial && vigil->trial->is_done &&
		   monotonic_ns() - vigil->trial->start_ns >= vigil->settings->stall_ns) {
		if (trial_shows_stall(vigil))
			act_on_stall(vigil, job_alarm_raise(&vigil->alarm));
		else
			vigil->rest_ns = 0;
		end_trial(vigil);
	}
	if (!vigil->trial && monotonic_ns() >= vigil->resting_until_ns &&
	    monotonic_ns() - quiet_since_ns >= vigil->settings->stall_ns / CHECKS_PER_STALL)
		start_trial(vigil);
}

static void keep_vigil(void *context)
{
	const struct watchdog *watchdog = context;
	const struct run_settings *settings = watchdog->dumper->settings;
	struct vigil vigil = {
		.watchdog = watchdog,
		.settings = settings,
		.gap_ns = MIN(MAX(settings->stall_ns / CHECKS_PER_STALL, SHORTEST_GAP_NS),
			      LONGEST_GAP_NS),
		.alarm = job_alarm_open(settings->output),
		.moved_ns = monotonic_ns(),
	};

	/* A job that we have paused is the user's from then on. */
	while (nap(&vigil, vigil.gap_ns) && !watchdog->dumper->has_paused)
		take_turn(&vigil);
	end_trial(&vigil);
	forget_members(&vigil);
	job_alarm_close(&vigil.alarm);
}

void watchdog_start(struct watchdog *watchdog, struct dumper *dumper)
{
	*watchdog = (struct watchdog){ dumper, -1 };
	if (!dumper->settings->stall_ns)
		return;
	watchdog->end_fd = eventfd(0, EFD_CLOEXEC);
	if (watchdog->end_fd < 0 || !tasks_start_thread(dumper->tasks, keep_vigil, watchdog))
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
