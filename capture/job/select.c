#include "capture/job/select.h"

#include <regex.h>
#include <unistd.h>

#include "capture/gpu/backend.h"
#include "capture/target/environment.h"
#include "schema/base/text.h"

bool selection_is_set(const struct selection *selection)
{
	return selection->name || selection->pattern || selection->job || selection->ancestor;
}

static struct error *compile(const char *pattern, regex_t *compiled)
{
	int code = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB);
	char message[128];

	if (!code)
		return NULL;
	regerror(code, compiled, message, sizeof(message));
	return error_new("'%s': %s", pattern, message);
}

struct error *selection_check_pattern(const char *pattern)
{
	regex_t compiled;

	TRY(compile(pattern, &compiled));
	regfree(&compiled);
	return NULL;
}

/* The script that Python runs, which is its first argument that is not an option; or NULL. */
static const char *python_script(const char *arguments, size_t size)
{
	bool is_value = false;

	for (size_t at = strlen(arguments) + 1; at < size; at += strlen(arguments + at) + 1) {
		const char *word = arguments + at;

		if (*word != '-' && !is_value)
			return word;
		is_value = strcmp(word, "-W") == 0 || strcmp(word, "-X") == 0;
	}
	return NULL;
}

static bool has_name(const char *name, const char *program, const char *arguments, size_t size)
{
	const char *script =
		text_starts_with(program, "python") ? python_script(arguments, size) : NULL;

	name = basename(name);
	return strcmp(program, name) == 0 || strcmp(basename(arguments), name) == 0 ||
	       (script && strcmp(basename(script), name) == 0);
}

static bool has_pattern(const regex_t *pattern, char *arguments, size_t size)
{
	for (size_t i = 0; i + 1 < size; i++)
		if (!arguments[i])
			arguments[i] = ' ';
	return regexec(pattern, arguments, 0, NULL, 0) == 0;
}

static bool is_in_job(pid_t tid, const char *job)
{
	CLEANUP(environment_deinit) struct environment environment = environment_read(tid);

	return environment_is_in_job(&environment, job);
}

static bool matches(const struct selection *selection, const regex_t *pattern, pid_t pid)
{
	pid_t tid = proc_live_thread(pid);
	size_t size = 0;
	AUTO_FREE char *arguments = tid ? proc_read(tid, "cmdline", &size) : NULL;
	AUTO_FREE char *program = size ? proc_program(tid) : NULL;

	if (!program || pid == getpid())
		return false;
	if (selection->name ? !has_name(selection->name, program, arguments, size) :
			      program_is_shell_or_launcher(program))
		return false;
	if (selection->pattern && !has_pattern(pattern, arguments, size))
		return false;
	if (selection->ancestor && !proc_descends_from(pid, selection->ancestor))
		return false;
	/* What started us has our pattern on its command line. */
	if (selection->pattern && proc_descends_from(getpid(), pid))
		return false;
	return !selection->job || is_in_job(tid, selection->job);
}

/* Marks those of CHILD's ancestors that gave it a rank which is not their own, as torchrun does. */
static void mark_launchers(const struct identity *child, const struct map *by_pid,
			   struct map *launchers)
{
	enum { DEPTH_LIMIT = 256 };
	struct proc_status status = { .parent_pid = child->parent_pid };

	for (unsigned depth = 0; depth < DEPTH_LIMIT; depth++) {
		const struct identity *ancestor =
			map_get_pointer(by_pid, (uint64_t)status.parent_pid);

		if (ancestor && identity_has_own_rank(child, ancestor))
			map_put(launchers, (uint64_t)ancestor->pid, true);
		if (status.parent_pid <= 1 || !proc_read_status(status.parent_pid, &status))
			return;
	}
}

/* Leaves out launchers, unless they use a GPU themselves. */
static void add_ranks(const struct pids *matching, struct pids *found)
{
	CLEANUP(map_deinit) struct map by_pid = { 0 };
	CLEANUP(map_deinit) struct map launchers = { 0 };
	VEC(struct identity) all = { 0 };

	vec_each(pid, &matching->list) {
		struct identity identity;
		CLEANUP(error_destroy_at) struct error *gone = identity_read(*pid, &identity);

		if (!gone)
			vec_push(&all, identity);
	}
	vec_each(each, &all)
		map_put_pointer(&by_pid, (uint64_t)each->pid, each);
	vec_each(each, &all)
		mark_launchers(each, &by_pid, &launchers);
	vec_each(each, &all)
		if (!map_get(&launchers, (uint64_t)each->pid) || gpu_backend_opened_by(each->pid))
			vec_push(&found->list, each->pid);
	free(all.items);
}

/* Under sudo, which Yama often calls for, the job is still that of the user who typed it. */
static bool is_own_user(uid_t user)
{
	return user == getuid() || user == invoking_user();
}

struct error *selection_find(const struct selection *selection, struct pids *found)
{
	CLEANUP(pids_deinit) struct pids all = proc_numbers_in("/proc");
	CLEANUP(pids_deinit) struct pids matching = { 0 };
	regex_t pattern;
	char host[HOST_NAME_MAX + 1] = "";

	TRY(compile(selection->pattern ? selection->pattern : "", &pattern));
	vec_each(pid, &all.list) {
		struct proc_status status;

		if (proc_read_status(*pid, &status) && is_own_user(status.real_uid) &&
		    matches(selection, &pattern, *pid))
			vec_push(&matching.list, *pid);
	}
	regfree(&pattern);
	add_ranks(&matching, found);
	if (found->list.count)
		return NULL;
	gethostname(host, sizeof(host) - 1);
	return error_new("no process of this user on %s matches%s", host,
			 getuid() ? "" : "; give the pids of another user's processes");
}
