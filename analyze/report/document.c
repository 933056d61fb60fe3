#include "analyze/report/document.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/text.h"

/* The name and the text follow the node, in its allocation. */
static struct node *add_node(struct node *parent, const char *name, enum node_kind kind,
			     const char *text)
{
	size_t name_size = name ? strlen(name) + 1 : 0, text_size = text ? strlen(text) + 1 : 0;
	struct node *node = xmalloc(sizeof(*node) + name_size + text_size);
	char *strings = (char *)(node + 1);

	*node = (struct node){ .kind = kind,
			       .name = name ? memcpy(strings, name, name_size) : NULL,
			       .text = text ? memcpy(strings + name_size, text, text_size) : NULL,
			       .parent = parent };
	if (parent) {
		*(parent->last ? &parent->last->next : &parent->first) = node;
		parent->last = node;
		parent->count++;
	}
	return node;
}

struct node *node_add(struct node *parent, const char *name, enum node_kind kind)
{
	return add_node(parent, name, kind, NULL);
}

void node_add_number(struct node *parent, const char *name, enum node_kind kind, int64_t number)
{
	char digits[24];

	if (kind != NODE_FLAG)
		sprintf(digits, "%" PRId64, number);
	add_node(parent, name, kind,
		 kind != NODE_FLAG ? digits :
		 number		   ? "true" :
				     "false")
		->number = number;
}

void node_add_text(struct node *parent, const char *name, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);

	add_node(parent, name, NODE_TEXT, printable);
}

void node_destroy(struct node *root)
{
	while (root) {
		struct node *next = root->next;

		node_destroy(root->first);
		free(root);
		root = next;
	}
}

const struct node *field(const struct node *record, const char *name)
{
	static const struct node absent;

	for (const struct node *child = record->first; child; child = child->next)
		if (child->name && *child->name == *name && strcmp(child->name, name) == 0)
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
