/* Puts the lines of a log together into dumps. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyze/dump/core_file.h"
#include "analyze/dump/log_reader.h"
#include "analyze/dump/log_scan.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"

/* Lost lines are replaced by zeros, which fail their frames' checksums. To bound the memory, gaps
 * may total this many lines plus the number that arrived. */
enum { FREE_GAP_LINES = 16 };

struct partial_dump {
	uint64_t id;
	char *name;
	bool has_end;
	uint32_t line_count;
	VEC(struct log_record) lines;
};

struct collector {
	VEC(struct partial_dump) partial_dumps;
	struct map numbers; /* from an id, counting from 1 */
	bool is_past_limit;
};

static char *copy_name(const struct log_record *record)
{
	char *name = must_exist(strndup((const char *)record->payload, record->size));

	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '_';
	return name;
}

static void collect(void *context, const struct log_record *record)
{
	struct collector *collector = context;
	uint64_t number = map_get(&collector->numbers, record->dump_id);

	if (!number && collector->partial_dumps.count == DUMP_LOG_DUMP_LIMIT) {
		collector->is_past_limit = true;
		return;
	}
	if (!number) {
		vec_push(&collector->partial_dumps, { .id = record->dump_id });
		number = collector->partial_dumps.count;
		map_put(&collector->numbers, record->dump_id, number);
	}

	struct partial_dump *partial = &collector->partial_dumps.items[number - 1];

	if (record->kind == LOG_DATA) {
		vec_push(&partial->lines, *record);
	} else if (record->kind == LOG_END) {
		partial->has_end = true;
		partial->line_count = record->index;
	} else if (!partial->name && record->size && record->payload[0]) {
		partial->name = copy_name(record);
	}
}

static char *describe_losses(const struct partial_dump *partial, size_t lines)
{
	if (!partial->has_end)
		return xstrdup("the log lacks its last lines");
	if (lines != partial->line_count)
		return xasprintf("the log has only %zu of its %u lines", lines,
				 partial->line_count);
	return partial->name ? NULL : xstrdup("the log lacks its first line");
}

/* Lines may come twice or out of order. */
static struct logged_dump assemble(struct partial_dump *partial)
{
	size_t limit = 2 * partial->lines.count + FREE_GAP_LINES, lines = 0, size = 0;
	AUTO_FREE bool *is_present = xcalloc(limit, sizeof(bool));

	vec_each(line, &partial->lines)
		if (line->index < limit)
			size = MAX(size, (size_t)line->index * LOG_PAYLOAD_SIZE + line->size);

	struct logged_dump dump = { .data = xcalloc(size, 1), .size = size };

	vec_each(line, &partial->lines) {
		if (line->index >= limit || is_present[line->index])
			continue;
		is_present[line->index] = true;
		lines++;
		memcpy(dump.data + (size_t)line->index * LOG_PAYLOAD_SIZE, line->payload,
		       line->size);
	}
	dump.damage = describe_losses(partial, lines);
	dump.name = partial->name ?: xasprintf("dump_%016" PRIx64, partial->id);
	free(partial->lines.items);
	return dump;
}

static int compare_names(const void *left, const void *right)
{
	return strverscmp(((const struct logged_dump *)left)->name,
			  ((const struct logged_dump *)right)->name);
}

/* Uses up COLLECTOR. */
static struct error *assemble_all(struct collector *collector, struct dump_log *log)
{
	struct dump_log parsed = { 0 };

	vec_each(partial, &collector->partial_dumps)
		vec_push(&parsed.dumps, assemble(partial));
	vec_sort(&parsed.dumps, compare_names);
	free(collector->partial_dumps.items);
	map_deinit(&collector->numbers);
	if (collector->is_past_limit) {
		dump_log_deinit(&parsed);
		return error_new("it holds more than %d dumps", DUMP_LOG_DUMP_LIMIT);
	}
	*log = parsed;
	return NULL;
}

struct error *dump_log_parse(const void *text, size_t size, struct dump_log *log)
{
	struct collector collector = { 0 };

	log_scan(text, size, collect, &collector);
	return assemble_all(&collector, log);
}

/* A small archive can hold a file with terabytes of holes. */
static void scan_past_holes(int fd, const char *text, off_t size, struct collector *collector)
{
	for (off_t end = 0; end < size;) {
		off_t start = lseek(fd, end, SEEK_DATA);

		if (start >= size || (start < 0 && errno == ENXIO))
			return;
		start = MAX(start, end); /* a file system may not know its holes */
		end = lseek(fd, start, SEEK_HOLE);
		end = end > start ? MIN(end, size) : size;
		log_scan(text + start, (size_t)(end - start), collect, collector);
	}
}

static struct error *parse_file(const char *path, struct dump_log *log)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	TRY(open_regular_file(path, &fd, &status));

	size_t size = (size_t)status.st_size;

	if (!size)
		return dump_log_parse("", 0, log);

	void *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (text == MAP_FAILED)
		return error_errno("cannot read it");

	struct collector collector = { 0 };

	scan_past_holes(fd, text, status.st_size, &collector);
	munmap(text, size);
	return assemble_all(&collector, log);
}

struct error *dump_log_read(const char *path, struct dump_log *log)
{
	return error_wrap(parse_file(path, log), "%s", path);
}

struct error *logged_dump_open(const struct logged_dump *logged, struct dump **dump)
{
	struct error *error = dump_borrow_bytes(logged->name, logged->data, logged->size, dump);

	if (!logged->damage)
		return error;
	if (error) {
		error_destroy(error);
		return error_new("%s: %s, and the rest cannot be read", logged->name,
				 logged->damage);
	}
	free(TAKE((*dump)->files[0]->damage));
	core_file_add_damage((*dump)->files[0], "%s", logged->damage);
	return NULL;
}

void dump_log_deinit(struct dump_log *log)
{
	vec_each(dump, &log->dumps) {
		free(dump->name);
		free(dump->data);
		free(dump->damage);
	}
	free(log->dumps.items);
	*log = (struct dump_log){ 0 };
}
