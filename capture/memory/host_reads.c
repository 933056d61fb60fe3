#include "capture/memory/host_reads.h"

static size_t read_unless_hidden(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct host_reads *trials = CONTAINER_OF(memory, struct host_reads, memory);

	vec_each(hidden, &trials->hidden.list) {
		struct address_range part =
			range_overlap(*hidden, (struct address_range){ address, size });

		if (part.size)
			size = part.start - address;
	}
	return trials->view->memory.read(&trials->view->memory, address, out, size);
}

static uint64_t fingerprint(const struct replay_result *result)
{
	uint64_t hash = hash_mix(result->state, result->site.pc);

	for (const struct wait *wait = result->waits; wait < result->waits + result->wait_count;
	     wait++) {
		const uint64_t fields[] = { wait->address, wait->lanes, wait->value,
					    wait->awaited, wait->op,	wait->size };

		hash = hash_bytes(hash, fields, sizeof(fields));
	}
	return hash;
}

static bool gives(struct host_reads *trials, const struct wave *wave, uint64_t expected)
{
	if (!trials->replayer) {
		trials->memory.read = read_unless_hidden;
		trials->replayer = replayer_create_for(trials->gpu, &trials->memory);
	}
	return fingerprint(replay_wave(trials->replayer, wave)) == expected;
}

static bool is_awaited(const struct replay_result *result, struct address_range range)
{
	for (size_t i = 0; i < result->wait_count; i++)
		if (!result->waits[i].in_lds && range_holds(range, result->waits[i].address))
			return true;
	return false;
}

static void keep(struct host_reads *trials, struct address_range range)
{
	view_keep_exactly(trials->view, range);
	map_put(&trials->needed, range.start, range.size);
}

/* Hides DOUBTFUL for good if the answer stands without them; otherwise tries each half. */
static void sift(struct host_reads *trials, const struct wave *wave, uint64_t expected,
		 const struct address_range *doubtful, size_t count)
{
	size_t hidden_before = trials->hidden.list.count;

	memcpy(vec_extend(&trials->hidden.list, count), doubtful, count * sizeof(*doubtful));
	if (gives(trials, wave, expected))
		return;
	trials->hidden.list.count = hidden_before;
	if (count == 1) {
		keep(trials, *doubtful);
		return;
	}
	sift(trials, wave, expected, doubtful, count / 2);
	sift(trials, wave, expected, doubtful + count / 2, count - count / 2);
}

void keep_needed_reads(struct host_reads *trials, const struct wave *wave,
		       const struct replay_result *result, struct ranges *reads)
{
	size_t doubtful = 0;

	if (!result->wait_count)
		return;
	ranges_merge(reads);
	vec_each(read, &reads->list) {
		if (map_get(&trials->needed, read->start) >= read->size)
			continue;
		if (is_awaited(result, *read))
			keep(trials, *read);
		else
			reads->list.items[doubtful++] = *read;
	}
	trials->hidden.list.count = 0;
	if (doubtful)
		sift(trials, wave, fingerprint(result), reads->list.items, doubtful);
}

void host_reads_deinit(struct host_reads *trials)
{
	replayer_destroy(trials->replayer);
	ranges_deinit(&trials->hidden);
	map_deinit(&trials->needed);
}
