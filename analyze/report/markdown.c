/* For an issue tracker: the verdict as prose, and the rest as folded blocks of the text report. */
#include <string.h>

#include "analyze/report/text.h"
#include "schema/base/bits.h"

/* A code span is the one place where a tracker makes no link, mention or markup, so each word that
 * could be one goes in a span. */
static bool needs_span(const char *word, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		bool is_inside = i + 1 < length && !strchr(",.;)", word[i + 1]);

		if (strchr("\\`*_[]<>&#@$~|!+=/", word[i]) || (strchr(".:", word[i]) && is_inside))
			return true;
	}
	return false;
}

static int longest_backtick_run(const char *text, size_t length)
{
	int longest = 0, run = 0;

	for (size_t i = 0; i < length; i++) {
		run = text[i] == '`' ? run + 1 : 0;
		longest = MAX(longest, run);
	}
	return longest;
}

static void put_backticks(FILE *out, int count)
{
	while (count--)
		putc('`', out);
}

static void put_word(FILE *out, const char *word, size_t length)
{
	int inner = longest_backtick_run(word, length);
	int fence = needs_span(word, length) ? inner + 1 : 0;
	const char *padding = inner ? " " : "";

	put_backticks(out, fence);
	fprintf(out, "%s%.*s%s", padding, (int)length, word, padding);
	put_backticks(out, fence);
}

static void put_prose(FILE *out, const char *before, const struct node *text)
{
	if (!text->text)
		return;
	fputs(before, out);
	for (const char *c = text->text; *c;) {
		size_t length = strcspn(c, " "), word = length;

		while (word && strchr(",.;:", c[word - 1]))
			word--;
		put_word(out, c, word);
		length += c[length] == ' ';
		fwrite(c + word, 1, length - word, out);
		c += length;
	}
	fputs("\n\n", out);
}

/* Quotes a part of the text report. With a SUMMARY, it goes in a closed <details> element. */
static void put_block(const struct page *page, const struct node *record, const char *summary,
		      page_writer *put_content)
{
	AUTO_FREE char *text = page_text((struct page){ .all = page->all }, put_content, record);
	size_t length = strlen(text);

	while (length && text[length - 1] == '\n')
		text[--length] = '\0';
	if (!length)
		return;

	int fence = MAX(longest_backtick_run(text, length) + 1, 3);

	if (summary)
		fprintf(page->out, "<details><summary>%s</summary>\n\n", summary);
	put_backticks(page->out, fence);
	fprintf(page->out, "text\n%s\n", text + strspn(text, "\n"));
	put_backticks(page->out, fence);
	fputs(summary ? "\n\n</details>\n\n" : "\n\n", page->out);
}

void write_markdown(const struct page *page, const struct node *document)
{
	each_item(report, document, "reports") {
		const struct node *verdict = field(report, "verdict");

		if (!is_listed_in_full(page, report))
			break;
		put_prose(page->out,
			  field_is(verdict, "outcome", "suspected") ? "### Suspected: " : "### ",
			  field(verdict, "summary"));
		put_prose(page->out, "**Evidence:** ", field(verdict, "detail"));
		put_prose(page->out, "**Next:** ", field(verdict, "advice"));
		put_prose(page->out, "**Signature:** ", field(verdict, "signature"));
		put_block(page, report, NULL, put_overview);
		put_block(page, report, "GPU waves", put_wave_groups);
		put_block(page, report, "Host threads", put_thread_groups);
		put_block(page, report, "Queues, checks and totals", put_details);
	}
	put_block(page, document, NULL, put_closing);
	put(page, document, "<sub>{generator}</sub>\n");
}
