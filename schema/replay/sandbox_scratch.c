/* The wave's own memory, which keeps taints as registers do. */
#include "schema/replay/sandbox_parts.h"

/* The row that holds ADDRESS. It moves when another row is first touched. */
static struct vector *scratch_row(struct sandbox *sandbox, uint64_t address)
{
	unsigned row_size = private_row_size(sandbox->machine);
	uint64_t start = align_down(address, row_size);
	uint64_t number = map_get(&sandbox->row_numbers, start);

	if (number)
		return &sandbox->rows.items[number - 1];

	struct vector *row = vec_extend(&sandbox->rows, 1);
	bool known = sandbox_read_saved(sandbox, SPACE_PRIVATE, start, row->values, row_size);

	if (!known)
		note_missing(sandbox, start);
	finish_vector(sandbox, row, known);
	map_put(&sandbox->row_numbers, start, sandbox->rows.count);
	return row;
}

/* The usual spill: each lane touches its own column of one row. */
static bool touches_whole_columns(const struct access *access, uint64_t row_size)
{
	uint64_t row = align_down(access->addresses[__builtin_ctzll(access->lanes)], row_size);

	each_lane(lane, access->lanes)
		if (access->addresses[lane] != row + lane * 4)
			return false;
	return access->size % 4 == 0;
}

static void access_private_bytes(struct sandbox *sandbox, struct access *access, uint64_t lane)
{
	uint64_t start = access->addresses[lane];
	uint64_t row_size = private_row_size(sandbox->machine);

	for (unsigned i = 0; i < access->size; i++) {
		uint64_t byte = start % 4 + i;
		struct vector *row = scratch_row(sandbox, start + byte / 4 * row_size);
		struct vector *data = &access->data[i / 4];
		uint64_t column = (start & (row_size - 1)) / 4;
		uint8_t *in_row = (uint8_t *)&row->values[column] + byte % 4;
		uint8_t *in_data = (uint8_t *)&data->values[lane] + i % 4;

		if (access->kind == ACCESS_LOAD) {
			if (i % 4 == 0)
				data->values[lane] = data->taints[lane] = 0;
			*in_data = *in_row;
			data->taints[lane] |= row->taints[column];
		} else {
			if (byte % 4 == 0 && access->size - i >= 4)
				row->taints[column] = 0;
			*in_row = *in_data;
			row->taints[column] |= data->taints[lane];
		}
	}
}

void sandbox_access_private(struct sandbox *sandbox, struct access *access)
{
	uint64_t first = access->addresses[__builtin_ctzll(access->lanes)];
	uint64_t row_size = private_row_size(sandbox->machine);

	if (access->kind == ACCESS_ATOMIC) {
		/* The hardware has no atomics on scratch. */
		each_lane(lane, access->lanes)
			for (unsigned word = 0; word < access_words(access); word++)
				access->data[word].taints[lane] = TAINT_UNKNOWN;
	} else if (!touches_whole_columns(access, row_size)) {
		each_lane(lane, access->lanes)
			access_private_bytes(sandbox, access, lane);
	} else {
		for (unsigned word = 0; word < access_words(access); word++) {
			struct vector *row = scratch_row(sandbox, first + word * row_size);

			if (access->kind == ACCESS_LOAD)
				copy_lanes(&access->data[word], row, access->lanes);
			else
				copy_lanes(row, &access->data[word], access->lanes);
		}
	}
}
