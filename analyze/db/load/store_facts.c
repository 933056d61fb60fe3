#include "analyze/db/batch.h"
#include "analyze/db/load/store.h"

static bool is_in_range(const struct column_range *range, const struct fact_field *field)
{
	if (field->type == FACT_TYPE_INTEGER)
		return column_takes_integer(range, field->integer);
	return field->type == FACT_TYPE_NULL || (field->type == FACT_TYPE_TEXT && range->is_text);
}

/* False if a field is not what its column may hold. It then stays unknown. */
static bool set_fields(struct sql_value *row, const struct table *table,
		       const struct fact_field *fields, size_t count)
{
	size_t next = 0; /* fields mostly come in the order of the columns */
	bool all_fit = true;

	for (const struct fact_field *field = fields; field < fields + count; field++) {
		int column = table_column_from(table, field->column, next);

		if (column < 0)
			continue;
		if (!is_in_range(&table->ranges.items[column], field))
			all_fit = false;
		else if (field->type == FACT_TYPE_TEXT)
			row[column] = (struct sql_value)SQL_TEXT(field->data);
		else
			row[column] = (struct sql_value)SQL_INT_IF(field->type == FACT_TYPE_INTEGER,
								   field->integer);
		next = (size_t)column + 1;
	}
	return all_fit;
}

static void add_row(struct db *db, const struct table *table, int64_t snapshot_id,
		    struct sql_value *row)
{
	row[table_column(table, "snapshot_id")] = (struct sql_value)SQL_INT(snapshot_id);
	db_insert_values(db, table->name, true, row, table->columns.count);
}

size_t store_facts(struct db *db, const struct schema *schema, int64_t snapshot_id,
		   struct cursor facts, const struct fact_field *own, size_t own_count)
{
	const struct table *snapshots = schema_find(schema, "snapshots"), *table = NULL;
	AUTO_FREE struct sql_value *snapshot = xcalloc(snapshots->columns.count, sizeof(*snapshot));
	size_t misfits = 0;

	db->refused_rows = 0;
	for (struct fact fact; !db->failure && facts_next(&facts, &fact);) {
		if (!table || strcmp(table->name, fact.table) != 0)
			table = schema_find(schema, fact.table);
		if (table == snapshots) {
			misfits += !set_fields(snapshot, snapshots, fact.fields, fact.count);
		} else if (table && table->takes_facts) {
			AUTO_FREE struct sql_value *row =
				xcalloc(table->columns.count, sizeof(*row));

			misfits += !set_fields(row, table, fact.fields, fact.count);
			add_row(db, table, snapshot_id, row);
		}
	}
	misfits += !set_fields(snapshot, snapshots, own, own_count);
	add_row(db, snapshots, snapshot_id, snapshot);
	db_flush(db);
	return misfits + db->refused_rows;
}
