#include "capture/run/backtrace.h"

#include <inttypes.h>

#include "schema/base/text.h"

enum { BACKTRACE_LINE_LIMIT = 64 };

static void print_frame(FILE *out, const struct fact *frame, int64_t depth)
{
	const char *function = fact_text(frame, "function"), *file = fact_text(frame, "file");
	const char *module = fact_text(frame, "module");
	int64_t pc = 0, offset = 0, line = 0;

	fact_integer(frame, "pc", &pc);
	fact_integer(frame, "offset", &offset);
	fact_integer(frame, "line", &line);

	AUTO_FREE char *place = file && function ? xasprintf("at %s:%" PRId64, file, line) :
				module		 ? xasprintf("in %s+0x%" PRIx64, module, offset) :
						   xasprintf("at 0x%" PRIx64, pc);
	AUTO_FREE char *text = xasprintf("%s %s", function ? function : "??", place);
	AUTO_FREE char *printable = text_printable(text);

	fprintf(out, "  #%-2" PRId64 " %s\n", depth, printable);
}

static bool next_of_thread(struct cursor *facts, const char *table, pid_t tid, struct fact *fact)
{
	int64_t owner;

	while (facts_next_in(facts, table, fact))
		if (fact_integer(fact, "tid", &owner) && owner == tid)
			return true;
	return false;
}

static void print_python_frames(FILE *out, struct cursor facts, pid_t tid)
{
	struct fact frame;
	int64_t line = 0;

	for (int depth = 0;
	     depth < BACKTRACE_LINE_LIMIT && next_of_thread(&facts, "python_frames", tid, &frame);
	     depth++) {
		fact_integer(&frame, "line", &line);

		AUTO_FREE char *text = xasprintf("%s at %s:%" PRId64, fact_text(&frame, "function"),
						 fact_text(&frame, "file"), line);
		AUTO_FREE char *printable = text_printable(text);

		fprintf(out, "  Python: %s\n", printable);
	}
}

/* In one write, so that other ranks' output does not cut into it. */
void backtrace_print(const struct facts *facts, pid_t tid)
{
	struct cursor frames = facts_cursor(facts), threads = frames;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = must_exist(open_memstream(&text, &size));
	struct fact fact;
	int64_t depth = 0, address;

	fprintf(out, "Backtrace of thread %d", tid);
	if (next_of_thread(&threads, "threads", tid, &fact) &&
	    fact_integer(&fact, "fault_address", &address))
		fprintf(out, ", which faulted at address 0x%" PRIx64, address);
	fputs(":\n", out);
	for (; next_of_thread(&frames, "thread_frames", tid, &fact); depth++)
		if (depth < BACKTRACE_LINE_LIMIT)
			print_frame(out, &fact, depth);
	if (depth > BACKTRACE_LINE_LIMIT)
		fprintf(out, "  and %" PRId64 " more in the dump\n", depth - BACKTRACE_LINE_LIMIT);
	print_python_frames(out, facts_cursor(facts), tid);
	fclose(out);
	fputs(text, stderr);
}
