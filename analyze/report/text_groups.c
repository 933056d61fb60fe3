/* Groups of waves and of host threads, with their backtraces. */
#include "analyze/report/text.h"

#include <string.h>

/* Without --all. The groups past their limit get a line each, up to BRIEF_LIMIT. */
enum { THREAD_GROUP_LIMIT = 3, BOX_LIMIT = 4, WORD_LIMIT = 4, BRIEF_LIMIT = 6 };

static void put_spread(const struct page *page, const struct node *group)
{
	if (!field_is_set(group, "spread"))
		return;
	put(page, group,
	    field_is(group, "spread", "common") ? "  <green>COMMON</>" :
	    field_is(group, "spread", "unique") ? "  <red>UNIQUE</>" :
	    field_number(group, "is_in_most")	? "  <green>MAJORITY</>" :
						  "  <yellow>UNCOMMON</>");
	put(page, group,
	    !field_is_set(group, "pes") ? ": {who}" :
	    page->all			? ": PEs [{pes}]" :
					  ": PEs [{_first_pes}]");
	put(page, group,
	    field_number(group, "process_count") > 1 && field_is_set(group, "pes") ?
		    ", {process_count} processes\n" :
		    "\n");
}

/* Brackets keep the commas of a list apart from those between coordinates. */
static void put_ranges(const struct page *page, const struct node *box, const char *name,
		       const char *after)
{
	const char *ranges = field_text(box, name);

	fprintf(page->out, strchr(ranges, ',') ? "[%s]%s" : "%s%s", ranges, after);
}

static void put_boxes(const struct page *page, const struct node *group)
{
	const struct node *boxes = field(group, "boxes");
	int64_t left_out = field_number(group, "box_count");
	bool spans_queues = false;
	size_t count = 0;

	each_item(box, group, "boxes")
		spans_queues |= !field_is(box, "queue_id", field_text(boxes->first, "queue_id"));
	fputs(field_is(group->parent->parent, "wave_name", "warp") ? "  Warps:" : "  WFs:",
	      page->out);
	each_item(box, group, "boxes") {
		if (!within_limit(page, &count, BOX_LIMIT))
			break;
		left_out--;
		if (field_is_set(box, "x")) {
			fputs(" (", page->out);
			put_ranges(page, box, "x", ",");
			put_ranges(page, box, "y", ",");
			put_ranges(page, box, "z", ")/");
			put_ranges(page, box, "waves", "");
		} else {
			put(page, box, " {wave_count} with no recorded coordinates");
		}
		if (spans_queues)
			put(page, box, " on queue {queue_id}");
		if (box->next)
			putc(',', page->out);
	}
	if (left_out > 0)
		fprintf(page->out, " ... (+%lld more)", (long long)left_out);
	put(page, group, field_number(group, "process_count") > 1 ? " in {first_process}\n" : "\n");
}

static void put_states(const struct page *page, const struct node *group)
{
	put(page, group,
	    "  State: «<red>{?stopped}{stopped} stopped</>, »«{?waiting}{waiting} waiting, »"
	    "«{?barrier}{barrier} at a barrier, »«{?running}{running} running, »"
	    "«{?unknown}{unknown} unknown, »in {workgroup_count} workgroup(s)«: {reason}»\n");
}

static void put_neighbours(const struct page *page, const struct node *wait)
{
	enum { REACH = 4 };
	const struct node *neighbour = field(wait, "neighbours")->first;

	if (!neighbour)
		return;
	put(page, wait, "      <dim>around it in {first_process}:");
	for (int distance = -REACH; distance <= REACH; distance++) {
		if (!distance) {
			put(page, wait,
			    field_number(wait, "word_count") > 1 ? " [{value} ...]" : " [{value}]");
		} else if (neighbour && field_number(neighbour, "distance") == distance) {
			put(page, neighbour, " {value}");
			neighbour = neighbour->next;
		} else {
			fputs(" ?", page->out);
		}
	}
	put(page, wait, "</>\n");
}

static void put_waits(const struct page *page, const struct node *group)
{
	const struct node *first = field(group, "waits")->first;
	const char *last_process = "";
	size_t count = 0;

	if (!first)
		return;
	fputs("  Awaited words:\n", page->out);
	each_item(wait, group, "waits") {
		if (!within_limit(page, &count, WORD_LIMIT))
			break;
		put(page, wait, "    «{?is_lock}lock »");
		put(page, wait, field_is_set(wait, "name") ? "<bold>{name}" : "<bold>{address}");
		put(page, wait, "« {condition}»</>, holds <bold>{value}</> ({size} bytes");
		if (field_number(wait, "word_count") > 1)
			put(page, wait, "; {word_count} such words, {stride} bytes apart");
		if (!field_is_set(wait, "condition"))
			fputs("; not a plain comparison", page->out);
		put(page, wait, "«{?has_deadline}; has a deadline»)");
		if (field_number(group, "process_count") > 1)
			put(page, wait, " in {who}");
		put(page, wait,
		    "«{?is_satisfied}; <yellow>that already ends the wait</>»"
		    "«{?is_impossible}; <red>no value can end the wait</>»\n");
		if (page->all || !field_is(wait, "first_process", last_process))
			put_neighbours(page, wait);
		last_process = field_text(wait, "first_process");
	}
	if (field_number(first, "is_sample") || (count > WORD_LIMIT && !page->all))
		fputs("    ... and more words; the `waits` table has them all\n", page->out);
}

/* PREVIOUS is the group that was printed just above, or NULL. */
static void put_hint(const struct page *page, const struct node *group, const struct node *previous)
{
	if (!field_is_set(group, "hint"))
		return;
	put(page, group,
	    previous && !page->all && field_is(previous, "hint", field_text(group, "hint")) ?
		    "  <yellow>[HINT] As for the group above.</>\n" :
		    "  <yellow>[HINT] {hint}</>\n");
}

static void put_conclusion(const struct page *page, const struct node *group)
{
	const struct node *innermost = field(group, "frames")->first;
	bool is_suspected = field_is(group, "status", "suspected");
	bool is_held = is_suspected || field_is(group, "status", "stuck");

	if (is_suspected)
		put(page, group, "«  <red>[{library}] Stuck in: {call}</> (suspected)\n»");
	else if (is_held)
		put(page, group, "«  <red>[{library}] Stuck in: {call}</>\n»");
	else if (field_is(group, "status", "stopped"))
		put(page, group, "«  <red>[{library}] Stopped in: {call}</>\n»");
	else
		put(page, group, "«  [{library}] Now in: {call}\n»");
	if (is_held && innermost && !field_is_set(group, "hint")) {
		put(page, group, "  <yellow>[STUCK] Innermost frame:</> ");
		put_frame(page, innermost);
		fputs(is_suspected ? " (suspected)\n" : "\n", page->out);
	}
}

static void put_wave_group(const struct page *page, const struct node *group,
			   const struct node *previous)
{
	const struct node *innermost = field(group, "frames")->first;

	put(page, group, "<bold>--- Group {id} ({wave_count} {^wave_name}(s)) ---</>\n");
	put_spread(page, group);
	put_boxes(page, group);
	put_states(page, group);
	fputs("  Backtrace:\n", page->out);
	put_backtrace(page, group, "frames");
	put(page, group, "«    (the stack ends early: {end_reason})\n»");
	if (innermost && !field_is_set(innermost, "offset"))
		put(page, group, "«    (the pc is {pc} in {first_process})\n»");
	put_source(page, group);
	put_waits(page, group);
	put_conclusion(page, group);
	put_hint(page, group, previous);
	put(page, group,
	    "«{?is_culprit}  <dim>`shmemanalyze wave --wave {first_wave_id} INPUT` shows its registers and code.</>\n»");
	putc('\n', page->out);
}

static void put_counts(const struct page *page, const struct node *report)
{
	const struct node *totals = field(report, "totals");

	put(page, report,
	    field_number(report, "has_rocshmem") ? "<cyan>=== rocSHMEM Deadlock Analysis ===</>\n" :
						   "<cyan>=== GPU Waves ===</>\n");
	put(page, report, "Process(es): {pids}\nTotal GPU {wave_name}s analyzed: {wave_count}\n");
	put(page, totals, "Unique backtrace groups: {groups}\n");
	if (field_number(totals, "culled_groups")) {
		put(page, totals,
		    "  (+ {culled_groups} group(s) / {culled_waves} {^wave_name}(s) culled");
		fputs(field_number(totals, "has_custom_cull") ? " — by pattern)\n" :
								" — GPU barrier / gridsync)\n",
		      page->out);
	}
	if (!field_number(report, "wave_count"))
		put(page, report, "<yellow>No GPU {wave_name} threads found.</>\n");
	put(page, report,
	    "«{?unseen_count}(The dumps lack the GPU state of {unseen_count} process(es).)\n»\n");
}

void put_wave_groups(const struct page *page, const struct node *report)
{
	const struct node *previous = NULL;
	size_t brief = 0;

	if (!field_number(report, "has_gpu") && !field_number(report, "has_rocshmem"))
		return;
	put_counts(page, report);
	each_item(group, report, "groups") {
		if (field_number(group, "is_culprit"))
			continue;
		if (page->all || !field_number(group, "_is_brief")) {
			if (brief && !previous)
				putc('\n', page->out);
			put_wave_group(page, group, previous);
			previous = group;
		} else if (within_limit(page, &brief, BRIEF_LIMIT)) {
			previous = NULL;
			put(page, group,
			    "  Group {id}: {wave_count} {^wave_name}(s) of {who}« in {place}», ");
			put(page, group,
			    field_is(group, "status", "suspected") ? "perhaps stuck" :
			    field_is(group, "status", "transient") ? "for now" :
								     "{status}");
			put(page, group, "«{?_only_follows} at a barrier»\n");
		}
	}
	put_rest(page, brief, BRIEF_LIMIT);
	if (brief)
		putc('\n', page->out);
}

static void put_thread_group(const struct page *page, const struct node *group,
			     const struct node *previous)
{
	const struct node *python = field(group, "python_frames")->first;
	size_t count = 0;

	put(page, group, "<bold>--- Host group {id} ({thread_count} thread(s)) ---</>\n");
	put_spread(page, group);
	if (!field_is(group, "names", field_text(group, "_name")))
		put(page, group, "«  Named: {names}\n»");
	put(page, group,
	    "«  <red>Signal: {signal}</>»«, for the address {fault_address}»"
	    "«{?signal}\n»«{?is_unstoppable}  It would not stop»«, asleep in {kernel_wait}»"
	    "«{?is_unstoppable}\n»");
	if (python)
		put(page, python, "  Python«{?has_gil}, holding the GIL»:\n");
	put_backtrace(page, group, "python_frames");
	put(page, group, "  Backtrace of thread {first_tid}« ({_name})» in {first_process}:\n");
	put_backtrace(page, group, "frames");
	put(page, group, "«    (the stack ends early: {end_reason})\n»");
	put_source(page, group);
	each_item(wait, group, "waits")
		if (within_limit(page, &count, WORD_LIMIT))
			put(page, wait, "  <bold>{who}:</> {description}\n");
	if (count > WORD_LIMIT && !page->all)
		put(page, field(group, "waits")->first, "  ... {total} different waits in all\n");
	put_hint(page, group, previous);
	putc('\n', page->out);
}

static void put_thread_places(const struct page *page, const struct node *report, long long left)
{
	const struct node *first = field(report, "thread_places")->first;
	size_t count = 0;

	fprintf(page->out, "  ... and %lld more group(s); --all lists them. All threads are in:\n",
		left);
	each_item(place, report, "thread_places")
		if (within_limit(page, &count, BRIEF_LIMIT))
			put(page, place, "    {place}: {thread_count} thread(s) of {who}\n");
	if (count > BRIEF_LIMIT)
		fprintf(page->out, "    %lld other place(s)\n",
			(long long)field_number(first, "total") - BRIEF_LIMIT);
}

/* A library's thread that is at the same place in every process says nothing about a hang. */
static bool is_routine(const struct node *group)
{
	return field_number(group, "is_background") &&
	       (!field_is_set(group, "spread") || field_is(group, "spread", "common"));
}

/* LEFT groups remain, from FIRST on. Each gets a line; if they are too many, each place does. */
static void put_brief_threads(const struct page *page, const struct node *report,
			      const struct node *first, long long left)
{
	long long lines = left, routine_threads = 0;

	for (const struct node *group = first; group; group = group->next)
		lines -= is_routine(group);
	if (lines > 2LL * BRIEF_LIMIT) {
		put_thread_places(page, report, left);
		return;
	}
	for (const struct node *group = first; group; group = group->next) {
		if (is_routine(group))
			routine_threads += field_number(group, "thread_count");
		else
			put(page, group,
			    "  Host group {id}: {thread_count} thread(s)« ({names})» of {who} in {place}\n");
	}
	if (routine_threads)
		fprintf(page->out, "  %lld background thread(s) of libraries; --all lists them\n",
			routine_threads);
}

void put_thread_groups(const struct page *page, const struct node *report)
{
	const struct node *group = field(report, "thread_groups")->first, *previous = NULL;
	long long left = field_number(field(report, "totals"), "thread_groups");
	size_t count = 0;

	for (; group && field_number(group, "is_culprit"); group = group->next)
		left--;
	if (!group)
		return;
	put(page, report, "<cyan>=== Host Threads ===</>\n");
	for (; group && within_limit(page, &count, THREAD_GROUP_LIMIT);
	     previous = group, group = group->next, left--) {
		if (field_number(group, "_is_brief") && !page->all)
			break;
		put_thread_group(page, group, previous);
	}
	if (!left)
		return;
	put_brief_threads(page, report, group, left);
	putc('\n', page->out);
}

void put_culprit(const struct page *page, const struct node *report)
{
	const struct node *waves = field(report, "groups")->first;
	const struct node *threads = field(report, "thread_groups")->first;
	const struct node *previous = NULL;

	/* Each list starts with its culprits, by rank. */
	for (const char *title = "<cyan>=== Start Here ===</>\n";; title = "") {
		waves = waves && field_number(waves, "is_culprit") ? waves : NULL;
		threads = threads && field_number(threads, "is_culprit") ? threads : NULL;
		if (!waves && !threads)
			return;
		put(page, report, title);
		if (waves &&
		    (!threads || field_number(waves, "_rank") < field_number(threads, "_rank"))) {
			put_wave_group(page, waves, previous);
			previous = waves;
			waves = waves->next;
		} else {
			put_thread_group(page, threads, previous);
			previous = threads;
			threads = threads->next;
		}
	}
}
