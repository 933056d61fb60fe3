#include "schema/dump/facts.h"

static void put_bytes(struct facts *facts, const void *data, size_t size)
{
	if (size)
		memcpy(vec_extend(&facts->bytes, size), data, size);
}

static void put_string(struct facts *facts, const char *text)
{
	put_bytes(facts, text, strlen(text) + 1);
}

static void put_u32(struct facts *facts, size_t value)
{
	put_bytes(facts, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
}

static void put_field(struct facts *facts, const struct fact_field *field)
{
	const void *data = field->type == FACT_TYPE_INTEGER ? &field->integer : field->data;

	if (field->type == FACT_TYPE_NULL || !data)
		return;

	size_t size = field->type == FACT_TYPE_INTEGER ? sizeof(field->integer) :
		      field->type == FACT_TYPE_TEXT    ? strlen(data) + 1 :
							 field->size;

	put_string(facts, field->column);
	vec_push(&facts->bytes, (uint8_t)field->type);
	put_u32(facts, size);
	put_bytes(facts, data, size);
}

void facts_add(struct facts *facts, const char *table, const struct fact_field *fields,
	       size_t count)
{
	size_t start = facts->bytes.count;

	put_u32(facts, 0);
	put_string(facts, table);
	for (size_t i = 0; i < count; i++)
		put_field(facts, &fields[i]);

	uint32_t length = (uint32_t)(facts->bytes.count - start - sizeof(length));

	memcpy(facts->bytes.items + start, &length, sizeof(length));
}

void facts_append(struct facts *facts, const struct facts *more)
{
	put_bytes(facts, more->bytes.items, more->bytes.count);
}

void facts_deinit(struct facts *facts)
{
	free(facts->bytes.items);
	*facts = (struct facts){ 0 };
}

static struct fact_field read_field(struct cursor *record)
{
	struct fact_field field = { .column = cursor_string(record) };
	uint8_t type = cursor_u8(record);
	struct cursor value = cursor_slice(record, cursor_u32(record));

	field.type = type <= FACT_TYPE_BLOB ? (enum fact_type)type : FACT_TYPE_NULL;
	if (type == FACT_TYPE_INTEGER) {
		field.integer = (int64_t)cursor_u64(&value);
	} else if (type == FACT_TYPE_TEXT) {
		field.data = cursor_string(&value);
	} else if (type == FACT_TYPE_BLOB) {
		field.data = value.data;
		field.size = value.size;
	}
	record->failed |= value.failed;
	return field;
}

bool facts_next(struct cursor *cursor, struct fact *fact)
{
	if (!cursor_left(cursor))
		return false;

	struct cursor record = cursor_slice(cursor, cursor_u32(cursor));

	fact->table = cursor_string(&record);
	for (fact->count = 0; cursor_left(&record) && fact->count < FACT_FIELD_LIMIT;)
		fact->fields[fact->count++] = read_field(&record);
	cursor->failed |= record.failed || cursor_left(&record);
	return !cursor->failed;
}

bool facts_next_in(struct cursor *cursor, const char *table, struct fact *fact)
{
	while (cursor_left(cursor)) {
		struct cursor rest = *cursor, record = cursor_slice(&rest, cursor_u32(&rest));

		if (strcmp(cursor_string(&record), table) == 0 || rest.failed || record.failed)
			return facts_next(cursor, fact);
		*cursor = rest;
	}
	return false;
}

static const struct fact_field *find_field(const struct fact *fact, const char *column,
					   enum fact_type type)
{
	for (size_t i = 0; i < fact->count; i++)
		if (fact->fields[i].type == type && strcmp(fact->fields[i].column, column) == 0)
			return &fact->fields[i];
	return NULL;
}

bool fact_integer(const struct fact *fact, const char *column, int64_t *value)
{
	const struct fact_field *field = find_field(fact, column, FACT_TYPE_INTEGER);

	if (field)
		*value = field->integer;
	return field;
}

const char *fact_text(const struct fact *fact, const char *column)
{
	const struct fact_field *field = find_field(fact, column, FACT_TYPE_TEXT);

	return field ? field->data : NULL;
}

uint64_t fact_number(const struct fact *fact, const char *column)
{
	const struct fact_field *field = find_field(fact, column, FACT_TYPE_INTEGER);

	return field ? (uint64_t)field->integer : 0;
}
