/* The wait-for graph for Graphviz, with a cluster for each report. */
#include <inttypes.h>
#include <string.h>

#include "analyze/report/format.h"

/* Graphviz refuses a string of more than 16 kB. */
enum { LINE_WIDTH = 48, TEXT_LIMIT = 600 };

/* Part of a quoted label, in which Graphviz would read both backslash escapes and entities. */
static void put_wrapped(FILE *out, const char *text)
{
	size_t column = 0;

	for (const char *c = text; *c; c++, column++) {
		if (c - text >= TEXT_LIMIT && (*c & 0xc0) != 0x80) {
			fputs("...", out);
			return;
		}
		if (*c == ' ' && column + strcspn(c + 1, " ") >= LINE_WIDTH) {
			fputs("\\n", out);
			column = 0;
		} else if (*c == '&') {
			fputs("&amp;", out);
		} else {
			fprintf(out, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
		}
	}
}

static const char *node_style(const struct node *node)
{
	if (field_is(node, "kind", "no dump"))
		return "style=\"rounded,dashed\"";
	if (field_is(node, "kind", "collective"))
		return "shape=ellipse, fillcolor=\"#e7eefc\"";
	return field_number(node, "is_root") ?
		       "color=\"#c0362c\", fillcolor=\"#fdeae7\", penwidth=2" :
		       "fillcolor=\"#f4f4f2\"";
}

static void put_node(FILE *out, const struct node *node)
{
	fprintf(out, "    %" PRId64 " [%s, label=\"", field_number(node, "id"), node_style(node));
	put_wrapped(out, field_text(node, "label"));
	if (field_is(node, "kind", "no dump"))
		fputs("\\nno dump", out);
	if (field_is_set(node, "place")) {
		bool is_on_host = !field_is_set(node, "group_id") &&
				  field_number(node->parent->parent, "has_gpu");

		fputs(is_on_host ? "\\non the host in " : "\\nin ", out);
		put_wrapped(out, field_text(node, "place"));
	}
	fputs("\"];\n", out);
}

static void put_edge(FILE *out, const struct node *edge)
{
	fprintf(out, "    %" PRId64 " -> %" PRId64 " [label=\" ", field_number(edge, "waiter"),
		field_number(edge, "awaited"));
	put_wrapped(out, field_text(edge, "reason"));
	fputs(field_is(edge, "certainty", "shown") ? "\"];\n" : " (suspected)\", style=dashed];\n",
	      out);
}

void write_dot(const struct page *page, const struct node *document)
{
	FILE *out = page->out;

	fputs("digraph waits {\n"
	      "  graph [rankdir=BT, labelloc=b, fontname=Helvetica, color=gray];\n"
	      "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica];\n"
	      "  edge [fontname=Helvetica, fontsize=11];\n",
	      out);
	each_item(report, document, "reports") {
		const struct node *verdict = field(report, "verdict");

		fprintf(out, "  subgraph \"cluster%" PRId64 "\" {\n    label=\"%s",
			field_number(report, "_round"),
			field_is(verdict, "outcome", "suspected") ? "Suspected: " : "");
		put_wrapped(out, field_text(verdict, "summary"));
		fputs("\";\n", out);
		each_item(node, report, "nodes")
			put_node(out, node);
		each_item(edge, report, "edges")
			put_edge(out, edge);
		fputs("  }\n", out);
	}
	fputs("}\n", out);
}
