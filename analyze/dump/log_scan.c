/* A launcher may split a line into a head and a tail, with other output directly after the one and
 * before the other. The checksum is a sum of one weight for each character, and a whole line sums
 * to zero. So each prefix of a head is indexed by its sum, and each suffix of a tail looks up the
 * negative of its own. */
#include "analyze/dump/log_scan.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"

enum {
	GENERATION_HEADS = 2048,
	/* A head or tail that is shorter than these may belong to several lines. */
	DISTINCT_HEAD_SIZE = 128,
	DISTINCT_TAIL_SIZE = 8,
};

struct scanner {
	const char *text;
	size_t size;
	void (*found)(void *context, const struct log_record *record);
	void *context;
	/* From prefix_key() to the head's offset plus one: recent heads, and those before them. */
	struct map generations[2];
	size_t recent_heads;
	struct map joined; /* by the same offset */
};

static uint64_t prefix_key(uint64_t sum, size_t size)
{
	return (sum & low_bits(LOG_SUM_BITS)) << 8 | size;
}

static void add_head(struct scanner *scanner, size_t at)
{
	const char *head = scanner->text + at;
	size_t limit = MIN(LOG_NEEDED_SIZE - 1, scanner->size - at);
	uint64_t sum = log_weight(0, head[0]);

	if (limit < LOG_MARKER_SIZE || memcmp(head, LOG_MARKER, LOG_MARKER_SIZE) != 0)
		return;
	if (++scanner->recent_heads == GENERATION_HEADS) {
		map_deinit(&scanner->generations[1]);
		scanner->generations[1] = scanner->generations[0];
		scanner->generations[0] = (struct map){ 0 };
		scanner->recent_heads = 0;
	}
	for (size_t i = 1; i < limit && log_is_inner_character(head[i]); i++) {
		sum += log_weight(i, head[i]);
		map_put(&scanner->generations[0], prefix_key(sum, i + 1), at + 1);
	}
}

/* END is just past the tail. */
static void join(struct scanner *scanner, const char *head, size_t head_size, const char *end)
{
	size_t tail_size = LOG_LINE_SIZE - head_size;
	char line[LOG_LINE_SIZE];
	struct log_record record;

	memcpy(mempcpy(line, head, head_size), end - tail_size, tail_size);
	if (log_line_decode(line, &record))
		scanner->found(scanner->context, &record);
}

static void join_tail(struct scanner *scanner, size_t at)
{
	const char *end = scanner->text + at + 1;
	uint64_t sum = 0;

	for (size_t size = 1; size <= at + 1; size++) {
		size_t head_size = LOG_LINE_SIZE - size;
		char first = *(end - size);

		if (size > 1 && !log_is_inner_character(first))
			return;
		/* A line that was split inside its marker needs no head. */
		if (head_size == LOG_MARKER_SIZE) {
			join(scanner, LOG_MARKER, head_size, end);
			return;
		}
		sum += log_weight(head_size, first);

		uint64_t key = prefix_key(-sum, head_size);
		uint64_t head = map_get(&scanner->generations[0], key) ?:
					map_get(&scanner->generations[1], key);

		if (!head)
			continue;
		if (head_size < DISTINCT_HEAD_SIZE || !map_get(&scanner->joined, head))
			join(scanner, scanner->text + head - 1, head_size, end);
		if (head_size >= DISTINCT_HEAD_SIZE)
			map_put(&scanner->joined, head, 1);
		if (size >= DISTINCT_TAIL_SIZE)
			return;
	}
}

/* How much of TEXT ends a line whose needed part came just before it. */
static size_t rest_of_line(const char *text, size_t size)
{
	size_t rest = LOG_LINE_SIZE - LOG_NEEDED_SIZE;

	return size >= rest && text[rest - 1] == LOG_LINE_END ? rest : 0;
}

void log_scan(const char *text, size_t size,
	      void (*found)(void *context, const struct log_record *record), void *context)
{
	struct scanner scanner = { .text = text, .size = size, .found = found, .context = context };
	struct log_record record;

	for (size_t at = 0; at < size; at++) {
		if (text[at] == LOG_LINE_END)
			join_tail(&scanner, at);
		if (text[at] != LOG_LINE_START)
			continue;
		if (size - at >= LOG_NEEDED_SIZE && log_line_decode(text + at, &record)) {
			found(context, &record);
			at += LOG_NEEDED_SIZE - 1;
			at += rest_of_line(text + at + 1, size - at - 1);
		} else {
			add_head(&scanner, at);
		}
	}
	map_deinit(&scanner.generations[0]);
	map_deinit(&scanner.generations[1]);
	map_deinit(&scanner.joined);
}
