/* The document as it is, with each record of a list on a line of its own. */
#include "analyze/report/format.h"
#include "analyze/report/json_text.h"

static void print_value(FILE *out, const struct node *node, int depth);

static void print_children(FILE *out, const struct node *node, int depth)
{
	bool is_list = node->kind == NODE_LIST;
	const char *separator = "";

	putc(is_list ? '[' : '{', out);
	for (const struct node *child = node->first; child; child = child->next) {
		if (!is_list && *child->name == '_')
			continue;
		if (is_list && child->kind == NODE_RECORD)
			fprintf(out, "%s\n%*s", separator, depth + 1, "");
		else if (is_list)
			fputs(separator, out);
		else
			fprintf(out, "%s\"%s\":", separator, child->name);
		print_value(out, child, depth + is_list);
		separator = ",";
	}
	putc(is_list ? ']' : '}', out);
}

static void print_value(FILE *out, const struct node *node, int depth)
{
	if (node->kind == NODE_LIST || node->kind == NODE_RECORD)
		print_children(out, node, depth);
	else if (node->kind == NODE_TEXT)
		json_print_string(out, node->text);
	else
		fputs(node->text ?: "null", out);
}

void write_json(const struct page *page, const struct node *document)
{
	print_value(page->out, document, 0);
	putc('\n', page->out);
}
