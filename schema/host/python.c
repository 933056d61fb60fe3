#include "schema/host/python.h"

#include "schema/base/child.h"
#include "schema/base/text.h"
#include "schema/host/json.h"

bool python_is_loaded(const struct host_modules *modules)
{
	return vec_find(module, &modules->list,
			text_starts_with(module->name, "python") ||
				text_starts_with(module->name, "libpython"));
}

struct error *python_read_stacks(pid_t pid, char **json)
{
	AUTO_FREE char *pid_text = xasprintf("%d", pid);
	const char *words[] = {
		"py-spy", "dump", "--json", "--nonblocking", "--pid", pid_text, NULL
	};
	AUTO_FREE char *text = NULL;
	int status = 0;

	TRY(child_read(words, PY_SPY_SECONDS, &text, &status));
	if (status)
		return error_new("py-spy failed; `py-spy dump --nonblocking --pid %d` says why",
				 pid);
	*json = TAKE(text);
	return NULL;
}

/* Matches by pthread_t first: py-spy's thread ids are those inside a container, and are missing
 * before Python 3.11. */
static pid_t host_tid(const struct host_threads *threads, uint64_t pthread, uint64_t claimed_tid)
{
	pid_t claimed = 0;

	vec_each(thread, &threads->list) {
		if (pthread && host_thread_pointer(threads->arch, thread) == pthread)
			return thread->tid;
		if ((uint64_t)thread->tid == claimed_tid)
			claimed = thread->tid;
	}
	return claimed;
}

static void add_thread(const char *thread, const struct host_threads *threads, struct facts *facts)
{
	uint64_t pthread = json_integer(json_member(thread, "thread_id"));
	pid_t tid = host_tid(threads, pthread, json_integer(json_member(thread, "os_thread_id")));
	AUTO_FREE char *name = json_text(json_member(thread, "thread_name"));
	bool holds_gil = json_is_true(json_member(thread, "owns_gil"));
	unsigned depth = 0;

	for (const char *frame = json_first(json_member(thread, "frames")); frame;
	     frame = json_next(frame)) {
		AUTO_FREE char *function = json_text(json_member(frame, "name"));
		AUTO_FREE char *file = json_text(json_member(frame, "filename"));
		uint64_t line = json_integer(json_member(frame, "line"));

		if (function && file)
			FACT(facts, "python_frames", FACT_INT("python_thread", pthread),
			     FACT_INT_IF(tid, "tid", tid), FACT_TEXT("thread_name", name),
			     FACT_INT("holds_gil", holds_gil), FACT_INT("depth", depth++),
			     FACT_TEXT("function", function), FACT_TEXT("file", file),
			     FACT_INT_IF(line, "line", line));
	}
}

struct error *python_add_facts(const char *json, const struct host_threads *threads,
			       struct facts *facts)
{
	if (!json_is_whole_array(json))
		return error_new("py-spy's output is not a list of threads");
	for (const char *thread = json_first(json); thread; thread = json_next(thread))
		add_thread(thread, threads, facts);
	return NULL;
}
