/* Global memory, LDS and constant banks. Reads come from the snapshot, overlaid with the few words
 * that the wave has written. */
#include "schema/replay/sandbox_parts.h"

enum { MAX_ACCESS_WORDS = 16 };

bool sandbox_read_saved(struct sandbox *sandbox, enum address_space space, uint64_t address,
			void *out, size_t size)
{
	return space == SPACE_GLOBAL ?
		       memory_read(sandbox->memory, address, out, size) :
		       sandbox->stepper->read_space(sandbox->machine, space, address, out, size);
}

/* Reads as the wave would, into whole words. Returns the taint of the bytes. */
static taint_t read_shared(struct sandbox *sandbox, enum address_space space, uint64_t address,
			   uint32_t *words, unsigned size)
{
	taint_t taint = 0;

	words[(size - 1) / 4] = 0;
	if (!sandbox_read_saved(sandbox, space, address, words, size)) {
		note_missing(sandbox, space == SPACE_LDS ?
					      sandbox->machine->lds_aperture.start + address :
					      address);
		memset(words, 0, size);
		taint = TAINT_UNKNOWN;
	}
	for (size_t i = 0; i < sandbox->changed_count; i++) {
		const struct changed_word *changed = &sandbox->changed[i];

		for (unsigned byte = 0; byte < 4 && changed->space == space; byte++) {
			uint64_t at = changed->address + byte - address;

			if (at < size) {
				((uint8_t *)words)[at] = (uint8_t)(changed->value >> byte * 8);
				taint |= changed->taint;
			}
		}
	}
	return taint;
}

static struct changed_word *find_changed(struct sandbox *sandbox, enum address_space space,
					 uint64_t address)
{
	for (size_t i = 0; i < sandbox->changed_count; i++)
		if (sandbox->changed[i].address == address && sandbox->changed[i].space == space)
			return &sandbox->changed[i];
	return NULL;
}

/* Writes SIZE bytes that lie within one word. */
static void write_in_word(struct sandbox *sandbox, enum address_space space, uint64_t address,
			  const uint8_t *bytes, size_t size, taint_t taint)
{
	struct changed_word *known = find_changed(sandbox, space, align_down(address, 4));
	struct changed_word word = { .space = space, .address = align_down(address, 4) };

	if (known) {
		word = *known;
	} else {
		if (!sandbox_read_saved(sandbox, space, word.address, &word.original, 4))
			word = (struct changed_word){ .space = space,
						      .address = word.address,
						      .original_taint = TAINT_UNKNOWN };
		word.value = word.original;
		word.taint = word.original_taint;
	}

	struct changed_word before = word;

	memcpy((uint8_t *)&word.value + address % 4, bytes, size);
	word.taint = (size == 4 ? 0 : word.taint) | (taint & (TAINT_UNKNOWN | TAINT_CLOCK));
	word.written_at = sandbox->steps;

	bool changes = word.value != before.value || word.taint != before.taint ||
		       (word.taint & TAINT_UNKNOWN);

	sandbox->changing_writes += changes && !(word.taint & TAINT_CLOCK);
	if (known)
		*known = word;
	else if (changes && sandbox->changed_count == CHANGED_WORD_LIMIT)
		sandbox->changed_too_many = true;
	else if (changes)
		sandbox->changed[sandbox->changed_count++] = word;
}

static void write_shared(struct sandbox *sandbox, enum address_space space, uint64_t address,
			 const void *bytes, unsigned size, taint_t taint)
{
	for (size_t done = 0, part; done < size && !sandbox->changed_too_many; done += part) {
		part = MIN(size - done, 4 - (address + done) % 4);
		write_in_word(sandbox, space, address + done, (const uint8_t *)bytes + done, part,
			      taint);
	}
}

static taint_t gather_lane(const struct vector *data, unsigned count, uint64_t lane,
			   uint32_t *words)
{
	taint_t taint = 0;

	for (unsigned word = 0; word < count; word++) {
		words[word] = data[word].values[lane];
		taint |= data[word].taints[lane];
	}
	return taint;
}

static void scatter_lanes(struct access *access, uint64_t lanes, const uint32_t *words,
			  taint_t taint)
{
	for (unsigned word = 0; word < access_words(access); word++)
		fill_lanes(&access->data[word], words[word], taint, lanes);
}

/* Lanes that load consecutive words cost one read. */
static bool load_consecutive(struct sandbox *sandbox, struct access *access)
{
	uint64_t first = (uint64_t)__builtin_ctzll(access->lanes), next = access->addresses[first];
	uint32_t words[MAX_LANES * 4], *from = words;

	if (access->size % 4 || access->size > 16 || sandbox->changed_count)
		return false;
	each_lane(lane, access->lanes) {
		if (access->addresses[lane] != next)
			return false;
		next += access->size;
	}
	if (!sandbox_read_saved(sandbox, access->space, access->addresses[first], words,
				next - access->addresses[first]))
		return false;
	each_lane(lane, access->lanes) {
		for (unsigned word = 0; word < access->size / 4; word++) {
			access->data[word].values[lane] = *from++;
			access->data[word].taints[lane] = 0;
		}
	}
	return true;
}

static void load_shared(struct sandbox *sandbox, struct access *access)
{
	bool uniform = access_is_uniform(access);
	uint32_t words[MAX_ACCESS_WORDS];

	if (!uniform && load_consecutive(sandbox, access))
		return;
	each_lane(lane, uniform ? access->lanes & -access->lanes : access->lanes) {
		taint_t taint = read_shared(sandbox, access->space, access->addresses[lane], words,
					    access->size);

		scatter_lanes(access, uniform ? access->lanes : UINT64_C(1) << lane, words, taint);
	}
}

static uint64_t join(const uint32_t words[2])
{
	return words[0] | (uint64_t)words[1] << 32;
}

static void apply_atomic(struct sandbox *sandbox, struct access *access, uint64_t lane)
{
	uint32_t old[2] = { 0 }, operand[2] = { 0 }, expected[2] = { 0 };
	uint64_t address = access->addresses[lane];
	unsigned size = MIN(access->size, sizeof(old)), count = (size + 3) / 4;
	taint_t old_taint = read_shared(sandbox, access->space, address, old, size);
	taint_t taint = gather_lane(access->data, count, lane, operand);

	if (access->atomic == ATOMIC_COMPARE_SWAP) {
		taint_t expected_taint = gather_lane(access->expected, count, lane, expected);

		taint = (join(old) == join(expected) ? taint : 0) | expected_taint;
	}
	if (access->atomic != ATOMIC_SWAP)
		taint |= old_taint;
	if (access->atomic == ATOMIC_FLOAT)
		taint |= TAINT_UNKNOWN;

	uint64_t result =
		atomic_apply(access->atomic, size, join(old), join(operand), join(expected));

	write_shared(sandbox, access->space, address, &result, size, taint);
	for (unsigned word = 0; word < count; word++) {
		access->data[word].values[lane] = old[word];
		access->data[word].taints[lane] = old_taint;
	}
}

void sandbox_access_shared(struct sandbox *sandbox, struct access *access)
{
	uint32_t words[MAX_ACCESS_WORDS];

	if (access->kind == ACCESS_LOAD) {
		load_shared(sandbox, access);
		return;
	}
	each_lane(lane, access->lanes) {
		if (access->kind == ACCESS_ATOMIC && !sandbox->changed_too_many)
			apply_atomic(sandbox, access, lane);
		else
			write_shared(sandbox, access->space, access->addresses[lane], words,
				     access->size,
				     gather_lane(access->data, access_words(access), lane, words));
	}
}

static bool differs(const struct changed_word *word)
{
	return !(word->taint & TAINT_CLOCK) &&
	       (word->value != word->original ||
		((word->taint | word->original_taint) & TAINT_UNKNOWN));
}

uint64_t sandbox_shared_state(const struct sandbox *sandbox)
{
	uint64_t state = 0;

	for (size_t i = 0; i < sandbox->changed_count; i++) {
		const struct changed_word *word = &sandbox->changed[i];

		/* Two unknown values are never taken to be equal. */
		if (differs(word))
			state += hash_mix(word->address, word->taint & TAINT_UNKNOWN ?
								 ~word->written_at :
								 word->value);
	}
	return state;
}

bool sandbox_changed_before(const struct sandbox *sandbox, size_t step)
{
	for (size_t i = 0; i < sandbox->changed_count; i++)
		if (differs(&sandbox->changed[i]) && sandbox->changed[i].written_at < step)
			return true;
	return false;
}
