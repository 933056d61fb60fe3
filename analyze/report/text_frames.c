/* Backtraces, and the source lines that they lead to. */
#include "analyze/report/text.h"

#include <string.h>

/* Without --all. */
enum { FRAME_LIMIT = 16, NAME_WIDTH = 120, PATH_WIDTH = 56 };

static bool is_at(const struct node *frame, const struct node *group, const char *depth)
{
	return field_is_set(group, depth) &&
	       field_number(group, depth) == field_number(frame, "depth");
}

/* A long name is shortened to the form a::b<...>::f(...). */
static void put_function(const struct page *page, const char *name)
{
	bool is_whole = page->all || strlen(name) <= NAME_WIDTH || strstr(name, "operator<") ||
			strstr(name, "operator>") || strstr(name, "->");
	int depth = 0;

	for (const char *c = name; *c; c++) {
		depth -= depth && strchr(">)", *c);
		if (is_whole || !depth)
			putc(*c, page->out);
		if (strchr("<(", *c) && !depth++ && !is_whole && c[1] != ')')
			fputs("...", page->out);
	}
}

/* A long path is shortened to its last few folders. */
static void put_path(const struct page *page, const char *path)
{
	size_t length = strlen(path);
	const char *tail =
		length > PATH_WIDTH && !page->all ? strchr(path + length - PATH_WIDTH, '/') : NULL;

	fprintf(page->out, "%s%s", tail ? "..." : "", tail ?: path);
}

void put_frame(const struct page *page, const struct node *frame)
{
	if (field_is_set(frame, "function"))
		put_function(page, field_text(frame, "function"));
	else
		put(page, frame, "??« at {offset}»");
	put(page, frame, "« ({arguments})»");
	if (!field_is_set(frame, "file")) {
		put(page, frame, "« <dim>from {module}</>»");
		return;
	}
	put(page, frame, " <dim>at ");
	put_path(page, field_text(frame, "file"));
	put(page, frame, "«:{line}»</>");
}

static bool repeats(const struct node *frame, const struct node *next)
{
	return field_is_set(frame, "function") && field_is_set(frame, "line") &&
	       field_is(next, "function", field_text(frame, "function")) &&
	       field_is(next, "line", field_text(frame, "line")) &&
	       !field_is_set(next, "arguments");
}

/* The last of the frames from FIRST on that share its line of the report: a run of a library's
 * frames, or a recursion. */
static const struct node *end_of_run(const struct node *first)
{
	const struct node *last = first;

	while (last->next &&
	       (field_is_set(first, "folded_into") ? field_is_set(last->next, "folded_into") :
						     repeats(first, last->next)))
		last = last->next;
	return last;
}

static void put_owners(const struct page *page, const struct node *first, const struct node *last)
{
	for (const struct node *frame = first; frame != last->next; frame = frame->next) {
		const struct node *earlier = first;

		while (!field_is(earlier, "folded_into", field_text(frame, "folded_into")))
			earlier = earlier->next;
		if (earlier == frame)
			put(page, frame, frame == first ? "{folded_into}" : ", {folded_into}");
	}
}

static void put_marked_frame(const struct page *page, const struct node *group,
			     const struct node *frame)
{
	bool has_hint = is_at(frame, group, "hint_depth") && field_is_set(frame, "found_by");

	if (has_hint)
		put(page, frame, "<yellow>");
	put_frame(page, frame);
	if (has_hint)
		put(page, frame, "</>");
	put(page, frame, "«{?is_inlined} <dim>[inlined]</>»");
	if (field_is(frame, "found_by", "frame pointer") || field_is(frame, "found_by", "call"))
		put(page, frame, " <dim>[guessed]</>");
	if (is_at(frame, group, "entry_depth"))
		put(page, group, "  <green><<< {library} API entry</>");
}

void put_backtrace(const struct page *page, const struct node *group, const char *list)
{
	const struct node *frames = field(group, list);
	size_t lines = 0;

	for (const struct node *frame = frames->first, *last; frame; frame = last->next) {
		last = page->all ? frame : end_of_run(frame);

		long long count = field_number(last, "depth") - field_number(frame, "depth") + 1;

		/* The outermost frame names the kernel or the thread. */
		if (!within_limit(page, &lines, FRAME_LIMIT) && last->next)
			continue;
		if (lines > FRAME_LIMIT + 1 && !page->all)
			fputs("    ... --all lists the frames between\n", page->out);
		fprintf(page->out, "    #%-2s ", field_text(frame, "depth"));
		if (last != frame && field_is_set(frame, "folded_into")) {
			put(page, frame, "<dim>");
			fprintf(page->out, "(%lld frames in ", count);
			put_owners(page, frame, last);
			put(page, frame, ")</>");
		} else {
			put_marked_frame(page, group, frame);
			if (last != frame)
				fprintf(page->out, " (%lld times)", count);
		}
		putc('\n', page->out);
	}
}

void put_source(const struct page *page, const struct node *group)
{
	const struct node *source = field(group, "source");

	put(page, source, "«  Source: {file}»«{?is_newer} <yellow>(newer than the job)</>»");
	put(page, source, "«{?line}\n»");
	each_item(line, source, "lines") {
		bool is_current = field_number(line, "line") == field_number(source, "line");

		fprintf(page->out, "  %s %5s  ", is_current ? "->" : "  ",
			field_text(line, "line"));
		put(page, line, is_current ? "<bold>{text}</>\n" : "{text}\n");
	}
	put(page, group,
	    "«  ({_unmatched} does not match the code that ran.)\n»"
	    "«  ({_doubted} may have changed or be another file; --source-dir shows it.)\n»");
}
