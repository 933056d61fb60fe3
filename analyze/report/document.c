#include "analyze/report/document.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/text.h"

struct node *node_add(struct node *parent, const char *name, enum node_kind kind)
{
	struct node *node = xmalloc(sizeof(*node));

	*node = (struct node){ .kind = kind,
			       .name = name ? xstrdup(name) : NULL,
			       .parent = parent };
	if (parent) {
		*(parent->last ? &parent->last->next : &parent->first) = node;
		parent->last = node;
		parent->count++;
	}
	return node;
}

void node_add_number(struct node *parent, const char *name, enum node_kind kind, int64_t number)
{
	struct node *node = node_add(parent, name, kind);
	char digits[24];

	sprintf(digits, "%" PRId64, number);
	node->number = number;
	node->text = xstrdup(kind != NODE_FLAG ? digits : number ? "true" : "false");
}

void node_add_text(struct node *parent, const char *name, const char *text)
{
	node_add(parent, name, NODE_TEXT)->text = text_printable(text);
}

void node_destroy(struct node *root)
{
	while (root) {
		struct node *next = root->next;

		node_destroy(root->first);
		free(root->name);
		free(root->text);
		free(root);
		root = next;
	}
}

const struct node *field(const struct node *record, const char *name)
{
	static const struct node absent;

	for (const struct node *child = record->first; child; child = child->next)
		if (child->name && strcmp(child->name, name) == 0)
			return child;
	return &absent;
}

const char *field_text(const struct node *record, const char *name)
{
	const char *text = field(record, name)->text;

	return text ? text : "?";
}

bool field_is(const struct node *record, const char *name, const char *text)
{
	return strcmp(field_text(record, name), text) == 0;
}
