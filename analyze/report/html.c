/* One page that holds its style, its script and the document. The script lays the document out. */
#include "analyze/db/embedded.h"
#include "analyze/report/format.h"
#include "schema/base/text.h"

#define PAGE "analyze/report/assets/page/"

/* The policy lets the page fetch nothing, and lets its script make no markup from text. */
static const char head[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\">\n"
	"<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
	"form-action 'none'; require-trusted-types-for 'script'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<link rel=\"icon\" href=\"data:,\">\n"
	"<title>shmemanalyze report</title>\n";

static void put_files(FILE *out, const char *extension)
{
	each_file(file, PAGE)
		if (text_ends_with(file->path, extension))
			fputs(file->text, out);
}

/* Embeds another format, with LESS and AMPERSAND in place of `<` and `&`. */
static void put_escaped(const struct page *page, const struct node *document, page_writer *write,
			const char *less, const char *ampersand)
{
	AUTO_FREE char *text = page_text((struct page){ .all = page->all }, write, document);

	for (const char *c = text; *c; c++) {
		if (*c == '<' || *c == '&')
			fputs(*c == '<' ? less : ampersand, page->out);
		else
			putc_unlocked(*c, page->out);
	}
}

void write_html(const struct page *page, const struct node *document)
{
	fprintf(page->out, "%s<style>\n", head);
	put_files(page->out, ".css");
	fputs("</style>\n<body>\n<noscript><pre>", page->out);
	put_escaped(page, document, write_text, "&lt;", "&amp;");
	fputs("</pre></noscript>\n<script type=\"application/json\" id=\"document\">", page->out);
	put_escaped(page, document, write_json, "\\u003c", "\\u0026");
	fputs("</script>\n<script>\n\"use strict\";\n", page->out);
	put_files(page->out, ".js");
	fputs("showPage();\n</script>\n</body>\n</html>\n", page->out);
}
