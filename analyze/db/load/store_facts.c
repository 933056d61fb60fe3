#include "analyze/db/load/store.h"

static void bind_field(sqlite3_stmt *statement, int column, const struct fact_field *field)
{
	if (field->type == FACT_TYPE_INTEGER)
		sqlite3_bind_int64(statement, column + 1, field->integer);
	else if (field->type == FACT_TYPE_TEXT)
		sqlite3_bind_text(statement, column + 1, field->data, -1, SQLITE_STATIC);
	else
		sqlite3_bind_null(statement, column + 1);
}

static bool is_in_range(const struct column_range *range, const struct fact_field *field)
{
	if (field->type == FACT_TYPE_INTEGER)
		return column_takes_integer(range, field->integer);
	return field->type == FACT_TYPE_NULL || (field->type == FACT_TYPE_TEXT && range->is_text);
}

/* False if a field is not what its column may hold. It then stays unknown. */
static bool bind_fields(const struct row *insert, const struct table *table,
			const struct fact_field *fields, size_t count)
{
	size_t next = 0; /* fields mostly come in the order of the columns */
	bool all_fit = true;

	for (size_t i = 0; i < count; i++) {
		int column = table_column_from(table, fields[i].column, next);

		if (column < 0)
			continue;
		if (is_in_range(&table->ranges.items[column], &fields[i]))
			bind_field(insert->statement, column, &fields[i]);
		else
			all_fit = false;
		next = (size_t)column + 1;
	}
	return all_fit;
}

/* False if the row breaks a constraint. */
static bool run_insert(const struct row *insert, const struct table *table, int64_t snapshot_id)
{
	if (!insert->statement)
		return true;
	sqlite3_bind_int64(insert->statement, table_column(table, "snapshot_id") + 1, snapshot_id);

	int status = sqlite3_step(insert->statement);
	bool refused = status == SQLITE_CONSTRAINT || status == SQLITE_MISMATCH;

	if (status != SQLITE_DONE && !refused)
		db_fail(insert->db);
	sqlite3_reset(insert->statement);
	sqlite3_clear_bindings(insert->statement);
	return !refused;
}

size_t store_facts(struct db *db, const struct schema *schema, int64_t snapshot_id,
		   struct cursor facts, const struct fact_field *own, size_t own_count)
{
	const struct table *snapshots = schema_find(schema, "snapshots"), *table = NULL;
	CLEANUP(row_end) struct row snapshot = row_begin(db, snapshots->insert, NULL, 0);
	CLEANUP(row_end) struct row insert = { 0 };
	size_t refused = 0;

	for (struct fact fact; !db->failure && facts_next(&facts, &fact);) {
		if (!table || strcmp(table->name, fact.table) != 0) {
			row_end(&insert);
			table = schema_find(schema, fact.table);
			insert = table && table != snapshots && table->takes_facts ?
					 row_begin(db, table->insert, NULL, 0) :
					 (struct row){ 0 };
		}
		if (table == snapshots) {
			refused += !bind_fields(&snapshot, snapshots, fact.fields, fact.count);
		} else if (insert.statement) {
			bool all_fit = bind_fields(&insert, table, fact.fields, fact.count);

			refused += !run_insert(&insert, table, snapshot_id) || !all_fit;
		}
	}
	refused += !bind_fields(&snapshot, snapshots, own, own_count);
	return refused + !run_insert(&snapshot, snapshots, snapshot_id);
}
