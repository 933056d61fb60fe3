#include "analyze/report/document.h"

#include <string.h>

#include "schema/base/text.h"

struct document {
	struct node root;
	VEC(void *) allocations; /* its other nodes, and their text */
};

struct node *document_create(void)
{
	struct document *document = xcalloc(1, sizeof(*document));

	document->root = (struct node){ .kind = NODE_RECORD, .document = document };
	return &document->root;
}

void document_destroy(struct node *root)
{
	if (!root)
		return;
	vec_free_all(&root->document->allocations);
	free(root->document);
}

const char *document_keep(struct node *node, const char *text)
{
	return *vec_push(&node->document->allocations, text_printable(text));
}

struct node *node_add(struct node *parent, const char *name, enum node_kind kind)
{
	struct node *node = *vec_push(&parent->document->allocations, xmalloc(sizeof(*node)));

	*node = (struct node){
		.kind = kind, .name = name, .document = parent->document, .parent = parent
	};
	*(parent->last ? &parent->last->next : &parent->first) = node;
	parent->last = node;
	node->index = parent->count++;
	return node;
}

void node_add_flag(struct node *parent, const char *name, bool is_set)
{
	struct node *node = node_add(parent, name, NODE_FLAG);

	node->number = is_set;
	node->text = is_set ? "true" : "false";
}

void node_add_number(struct node *parent, const char *name, int64_t number)
{
	struct node *node = node_add(parent, name, NODE_NUMBER);
	AUTO_FREE char *digits = xasprintf("%jd", (intmax_t)number);

	node->number = number;
	node->text = document_keep(parent, digits);
}

void node_add_text(struct node *parent, const char *name, const char *text)
{
	node_add(parent, name, NODE_TEXT)->text = document_keep(parent, text);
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
