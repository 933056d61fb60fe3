/* Facts are rows for the SQL tables, made where there is no SQLite. A dump's own note is a list
 * of them. Each names its table and its columns, so a reader skips those it does not know. */
#pragma once

#include "schema/base/alloc.h"
#include "schema/base/cursor.h"

enum { FACT_FIELD_LIMIT = 64 };

/* The numbers are part of the dump format. */
enum fact_type { FACT_TYPE_NULL, FACT_TYPE_INTEGER, FACT_TYPE_TEXT, FACT_TYPE_BLOB };

struct fact_field {
	const char *column;
	enum fact_type type;
	int64_t integer;
	const void *data; /* text, with its terminator, or a blob */
	size_t size;	  /* of a blob */
};

struct fact {
	const char *table;
	size_t count;
	struct fact_field fields[FACT_FIELD_LIMIT];
};

/* Encoded facts. All zeros is an empty list; two lists join by appending their bytes. */
struct facts {
	VEC(uint8_t) bytes;
};

/* clang-format off */
#define FACT_INT_IF(known, name, value) \
	{ .column = (name), .type = (known) ? FACT_TYPE_INTEGER : FACT_TYPE_NULL, \
	  .integer = (int64_t)(value) }
#define FACT_INT(name, value) FACT_INT_IF(1, name, value)
/* NULL text is an unknown value. */
#define FACT_TEXT(name, text) { .column = (name), .type = FACT_TYPE_TEXT, .data = (text) }
/* clang-format on */

/* FACT(facts, "threads", FACT_INT("tid", tid), FACT_TEXT("name", name)) */
#define FACT(facts, table, ...)                                      \
	do {                                                         \
		const struct fact_field fields_[] = { __VA_ARGS__ }; \
		facts_add(facts, table, fields_, COUNT_OF(fields_)); \
	} while (0)

void facts_add(struct facts *facts, const char *table, const struct fact_field *fields,
	       size_t count);
void facts_append(struct facts *facts, const struct facts *more);
void facts_deinit(struct facts *facts);

static inline struct cursor facts_cursor(const struct facts *facts)
{
	return cursor_over(facts->bytes.items, facts->bytes.count);
}

/* False at the end, or at damage, which fails the cursor. FACT points into the cursor's data. */
bool facts_next(struct cursor *cursor, struct fact *fact);
/* The next fact of one table. */
bool facts_next_in(struct cursor *cursor, const char *table, struct fact *fact);

/* False or NULL when the column is unknown or has another type. */
bool fact_integer(const struct fact *fact, const char *column, int64_t *value);
const char *fact_text(const struct fact *fact, const char *column);
/* 0 in those cases. */
uint64_t fact_number(const struct fact *fact, const char *column);
