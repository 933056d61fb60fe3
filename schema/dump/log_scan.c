#include "schema/dump/log_scan.h"

#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

enum {
	HEAD_LIMIT = 1024,
	/* Lines start alike, so a join that used less of a head may have used another line's. */
	DISTINCT_HEAD_SIZE = 24,
	/* Likewise, lines end alike. */
	DISTINCT_TAIL_SIZE = 8,
	/* Trying a join costs a checksum. This many are free, and one more for each byte of log. */
	FREE_TRIES = 1 << 22,
};

/* The first part of a line. The characters at its end may belong to something else. */
struct head {
	const char *text;
	size_t size;
};

struct scanner {
	const char *text;
	size_t size, tries_left;
	void (*found)(void *context, const struct log_record *record);
	void *context;
	VEC(struct head) heads; /* the oldest first */
};

static void remove_head(struct scanner *scanner, size_t index)
{
	struct head *heads = scanner->heads.items;

	memmove(&heads[index], &heads[index + 1],
		(--scanner->heads.count - index) * sizeof(*heads));
}

static void add_head(struct scanner *scanner, size_t at)
{
	struct head head = { scanner->text + at, LOG_MARKER_SIZE };

	if (scanner->size - at < LOG_MARKER_SIZE ||
	    memcmp(head.text, LOG_MARKER, LOG_MARKER_SIZE) != 0)
		return;

	while (head.size < MIN(LOG_LINE_SIZE - 1, scanner->size - at) &&
	       log_is_inner_character(head.text[head.size]))
		head.size++;
	if (scanner->heads.count == HEAD_LIMIT)
		remove_head(scanner, 0);
	vec_push(&scanner->heads, head);
}

/* END is just past the tail, whose first characters may belong to something else. Returns how
 * much of the head made a whole line, or 0. */
static size_t try_joins(struct scanner *scanner, struct head head, const char *end,
			size_t tail_size, struct log_record *record)
{
	char line[LOG_LINE_SIZE];
	size_t shortest = LOG_LINE_SIZE - tail_size;

	if (head.size < shortest)
		return 0;
	memcpy(line + shortest, end - tail_size, tail_size);
	memcpy(line, head.text, shortest);
	for (size_t size = shortest; size <= head.size && scanner->tries_left; size++) {
		scanner->tries_left--;
		line[size - 1] = head.text[size - 1];
		if (log_line_decode(line, record))
			return size;
	}
	return 0;
}

static void join_tail(struct scanner *scanner, size_t at)
{
	struct log_record record;
	size_t size = 1;

	while (size < MIN(LOG_LINE_SIZE - 1, at + 1) &&
	       log_is_inner_character(scanner->text[at - size]))
		size++;
	/* A line that was split inside its marker needs no head. */
	if (try_joins(scanner, (struct head){ LOG_MARKER, LOG_MARKER_SIZE }, scanner->text + at + 1,
		      size, &record)) {
		scanner->found(scanner->context, &record);
		return;
	}
	for (size_t i = scanner->heads.count; i-- && scanner->tries_left;) {
		/* Passing over a head is much cheaper than a checksum, but not free. */
		scanner->tries_left -= i % 64 == 63;

		size_t used = try_joins(scanner, scanner->heads.items[i], scanner->text + at + 1,
					size, &record);

		if (!used)
			continue;
		scanner->found(scanner->context, &record);
		if (used >= DISTINCT_HEAD_SIZE)
			remove_head(scanner, i);
		if (LOG_LINE_SIZE - used >= DISTINCT_TAIL_SIZE)
			return;
	}
}

void log_scan(const char *text, size_t size,
	      void (*found)(void *context, const struct log_record *record), void *context)
{
	struct scanner scanner = { .text = text,
				   .size = size,
				   .tries_left = FREE_TRIES + size,
				   .found = found,
				   .context = context };
	struct log_record record;

	for (size_t at = 0; at < size; at++) {
		if (text[at] == LOG_LINE_END)
			join_tail(&scanner, at);
		if (text[at] != LOG_LINE_START)
			continue;
		if (size - at >= LOG_LINE_SIZE && log_line_decode(text + at, &record)) {
			found(context, &record);
			at += LOG_LINE_SIZE - 1;
		} else {
			add_head(&scanner, at);
		}
	}
	free(scanner.heads.items);
}
