#include "capture/snapshot/repeats.h"

#include <string.h>

#include "schema/base/map.h"

/* The thread whose frame FACT is; 0 if it is no frame. */
static uint64_t thread_of_frame(const struct fact *fact)
{
	return strcmp(fact->table, "thread_frames") == 0 ? fact_number(fact, "tid") : 0;
}

static void hash_frames_by_thread(const struct facts *facts, struct map *hashes)
{
	struct cursor cursor = facts_cursor(facts);
	struct fact fact;

	for (size_t start = 0; facts_next(&cursor, &fact); start = cursor.offset) {
		uint64_t tid = thread_of_frame(&fact);

		if (tid)
			map_put(hashes, tid,
				hash_bytes(map_get(hashes, tid), cursor.data + start,
					   cursor.offset - start));
	}
}

void drop_repeated_frames(struct facts *earlier, const struct facts *later)
{
	CLEANUP(map_deinit) struct map before = { 0 };
	CLEANUP(map_deinit) struct map after = { 0 };
	struct cursor cursor = facts_cursor(earlier);
	struct fact fact;
	size_t kept = 0;

	hash_frames_by_thread(earlier, &before);
	hash_frames_by_thread(later, &after);
	for (size_t start = 0; facts_next(&cursor, &fact); start = cursor.offset) {
		uint64_t tid = thread_of_frame(&fact);

		if (tid && map_get(&before, tid) == map_get(&after, tid))
			continue;
		memmove(earlier->bytes.items + kept, cursor.data + start, cursor.offset - start);
		kept += cursor.offset - start;
	}
	earlier->bytes.count = kept;
}
