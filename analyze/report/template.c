#include "analyze/report/template.h"

#include <string.h>
#include <unistd.h>

#include "schema/base/text.h"

#define OPEN "«"
#define CLOSE "»"

bool wants_color(int fd)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

char *page_text(struct page page, page_writer *write, const struct node *node)
{
	char *text = NULL;
	size_t size;

	page.out = must_exist(open_memstream(&text, &size));
	write(&page, node);
	return must_exist(fclose(page.out) ? NULL : text);
}

/* The field that is named after the brace at START. */
static const struct node *named_field(const struct node *record, const char *start)
{
	char name[32] = "";
	bool is_outer = start[1] == '^';

	start += start[1] == '?' || is_outer ? 2 : 1;
	for (size_t i = 0; start[i] != '}' && i + 1 < sizeof(name); i++)
		name[i] = start[i];
	while (is_outer && record->parent && !field_is_set(record, name))
		record = record->parent;
	return field(record, name);
}

static bool all_are_set(const struct node *record, const char *start, const char *end)
{
	for (const char *c = start; c < end; c++)
		if (*c == '{' &&
		    (c[1] == '?' ? !named_field(record, c)->number : !named_field(record, c)->text))
			return false;
	return true;
}

/* Returns the length of the tag at START; 0 if there is none. */
static size_t put_tag(const struct page *page, const char *start)
{
	static const struct {
		const char *tag, *code;
	} styles[] = {
		{ "</>", "0" },	      { "<bold>", "1" },   { "<dim>", "2" },
		{ "<red>", "1;31" },  { "<green>", "32" }, { "<yellow>", "33" },
		{ "<cyan>", "1;36" },
	};

	for (size_t i = 0; i < COUNT_OF(styles); i++) {
		if (!text_starts_with(start, styles[i].tag))
			continue;
		if (page->color)
			fprintf(page->out, "\033[%sm", styles[i].code);
		return strlen(styles[i].tag);
	}
	return 0;
}

void put(const struct page *page, const struct node *record, const char *template)
{
	for (const char *c = template; *c;) {
		size_t tag = *c == '<' ? put_tag(page, c) : 0;

		if (tag) {
			c += tag;
		} else if (*c == '{') {
			if (c[1] != '?')
				fputs(named_field(record, c)->text ?: "?", page->out);
			c = strchr(c, '}') + 1;
		} else if (*c == *OPEN && text_starts_with(c, OPEN)) {
			const char *end = strstr(c, CLOSE);

			c = all_are_set(record, c, end) ? c + strlen(OPEN) : end;
		} else if (*c == *CLOSE && text_starts_with(c, CLOSE)) {
			c += strlen(CLOSE);
		} else {
			putc_unlocked(*c++, page->out);
		}
	}
}

bool within_limit(const struct page *page, size_t *count, size_t limit)
{
	return ++*count <= limit || page->all;
}

void put_rest(const struct page *page, size_t count, size_t limit)
{
	if (count > limit && !page->all)
		fprintf(page->out, "  ... and %zu more; --all lists them\n", count - limit);
}

void put_list(const struct page *page, const struct node *list, size_t limit, const char *template)
{
	size_t count = 0;

	for (const struct node *item = list->first; item; item = item->next)
		if (within_limit(page, &count, limit))
			put(page, item, template);
	put_rest(page, count, limit);
}
