#include "analyze/report/document.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { CHUNK_SIZE = 64 << 10 };

/* A large report has 100,000 nodes, which are made and freed together. */
struct document {
	struct node root;
	VEC(char *) chunks;
	size_t bytes_left; /* at the start of the last chunk */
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
	vec_free_all(&root->document->chunks);
	free(root->document);
}

static void *allocate(struct document *document, size_t size)
{
	size = align_up(size, _Alignof(struct node));
	if (size > document->bytes_left) {
		document->bytes_left = MAX(size, CHUNK_SIZE);
		vec_push(&document->chunks, xmalloc(document->bytes_left));
	}
	document->bytes_left -= size;
	return document->chunks.items[document->chunks.count - 1] + document->bytes_left;
}

const char *document_keep(struct node *node, const char *text)
{
	AUTO_FREE char *escaped = text_is_plain(text) ? NULL : text_printable(text);
	const char *printable = escaped ?: text;
	size_t size = strlen(printable) + 1;

	return memcpy(allocate(node->document, size), printable, size);
}

struct node *node_add(struct node *parent, const char *name, enum node_kind kind)
{
	struct node *node = allocate(parent->document, sizeof(*node));

	*node = (struct node){
		.kind = kind, .name = name, .document = parent->document, .parent = parent
	};
	*(parent->last ? &parent->last->next : &parent->first) = node;
	parent->last = node;
	parent->count++;
	return node;
}

void node_add_flag(struct node *parent, const char *name, bool is_set)
{
	struct node *node = node_add(parent, name, NODE_FLAG);

	node->number = is_set;
	node->text = is_set ? "true" : "false";
}

void node_add_number(struct node *parent, const char *name, const char *digits)
{
	struct node *node = node_add(parent, name, NODE_NUMBER);

	node->number = strtoll(digits, NULL, 10);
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
