/* All that a report shows, as a tree like JSON's. gather.c builds it, and each format lays it out.
 * Its text is printable: one line of UTF-8 that cannot steer a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/base/alloc.h"

enum node_kind { NODE_NULL, NODE_FLAG, NODE_NUMBER, NODE_TEXT, NODE_LIST, NODE_RECORD };

struct node {
	enum node_kind kind;
	/* NULL in a list. One that starts with `_` is for queries, and is never shown. */
	const char *name;
	const char *text; /* of a flag, number or text; otherwise NULL */
	int64_t number;
	struct document *document;
	struct node *parent, *first, *last, *next;
	size_t count; /* of children */
	size_t index; /* among its parent's, from 0 */
};

/* Gives the root, an empty record. */
struct node *document_create(void);
void document_destroy(struct node *root);
DEFINE_CLEANUP(struct node, document_destroy)
/* A printable copy of TEXT, which lasts as long as NODE's document. */
const char *document_keep(struct node *node, const char *text);

/* NAME must last as long as the document. */
struct node *node_add(struct node *parent, const char *name, enum node_kind kind);
void node_add_flag(struct node *parent, const char *name, bool is_set);
void node_add_number(struct node *parent, const char *name, int64_t number);
void node_add_text(struct node *parent, const char *name, const char *text);

/* A field that is absent reads as a null one, which has no children. */
const struct node *field(const struct node *record, const char *name);

static inline bool field_is_set(const struct node *record, const char *name)
{
	return field(record, name)->kind != NODE_NULL;
}

/* 0 unless it is a number or a flag. */
static inline int64_t field_number(const struct node *record, const char *name)
{
	return field(record, name)->number;
}

/* Numbers are in decimal. A null field is "?". */
const char *field_text(const struct node *record, const char *name)
	__attribute__((returns_nonnull));
bool field_is(const struct node *record, const char *name, const char *text);

#define each_item(item, record, list) \
	for (const struct node *item = field(record, list)->first; item; item = item->next)
