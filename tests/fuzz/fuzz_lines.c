/* The input is a line table, and also the strings that it refers to. */
#include "schema/dwarf/line_table.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	CLEANUP(line_table_deinit) struct line_table table = { 0 };

	line_table_read(&(struct line_sections){ input, input, input }, 0, NULL, &table);
	vec_each(file, &table.files)
		if (file->name && strlen(file->name) >= size)
			abort();
	vec_each(sequence, &table.sequences)
		if (sequence->first + sequence->count > table.rows.count ||
		    table.rows.items[sequence->first].address != sequence->start)
			abort();
	return 0;
}
