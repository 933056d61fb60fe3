#include "capture/snapshot/problems.h"

/* The dump has every message; the summary has the first, and the others that fit whole. */
static void append(char *text, size_t capacity, const char *message)
{
	size_t used = strlen(text);

	if (!used || used + strlen(". Also: ") + strlen(message) < capacity)
		snprintf(text + used, capacity - used, "%s%s", used ? ". Also: " : "", message);
}

static void record(const struct problems *problems, const char *part, const struct error *error)
{
	FACT(problems->facts, "problems", FACT_TEXT("part", part),
	     FACT_TEXT("message", error->message));
}

void summary_fail(struct snapshot_summary *summary, const char *failure)
{
	append(summary->failure, sizeof(summary->failure), failure);
}

void summary_advise(struct snapshot_summary *summary, const char *advice)
{
	append(summary->advice, sizeof(summary->advice), advice);
}

void problem_fail(const struct problems *problems, const char *part, struct error *error)
{
	if (!error)
		return;
	record(problems, part, error);
	summary_fail(problems->summary, error->message);
	error_destroy(error);
}

void problem_advise(const struct problems *problems, const char *part, struct error *error)
{
	if (!error)
		return;
	record(problems, part, error);
	summary_advise(problems->summary, error->message);
	error_destroy(error);
}
