#include "schema/replay/sandbox.h"

#include <string.h>

enum { ROW_SIZE = MAX_LANES * 4, MAX_ACCESS_WORDS = 16 };

struct sandbox *sandbox_create(struct memory *memory)
{
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	sandbox->memory = memory;
	sandbox->machine.vectors = xmalloc(VECTOR_COUNT * sizeof(struct vector));
	return sandbox;
}

void sandbox_destroy(struct sandbox *sandbox)
{
	free(sandbox->machine.vectors);
	free(sandbox->rows.items);
	map_deinit(&sandbox->row_numbers);
	free(sandbox);
}

static void set_pair(struct machine *machine, unsigned number, uint64_t value)
{
	memcpy(&machine->sregs[number], &value, sizeof(value));
	machine->sreg_taints[number] = machine->sreg_taints[number + 1] = 0;
}

void sandbox_start(struct sandbox *sandbox, const struct wave *wave)
{
	struct machine *machine = &sandbox->machine;
	size_t saved = MIN(wave->slot->sgpr_count, SREG_FLAT_SCRATCH);

	*machine = (struct machine){
		.isa = wave->device->family->isa,
		.pc = wave->pc,
		.scc = wave->scc,
		.mode = wave->mode,
		.lds_aperture = wave->device->lds_aperture,
		.private_aperture = wave->device->private_aperture,
		.vectors = machine->vectors,
	};
	memcpy(machine->sregs, wave->sgprs, saved * sizeof(uint32_t));
	for (size_t i = saved; i < SREG_COUNT; i++)
		machine->sreg_taints[i] = TAINT_UNKNOWN;
	set_pair(machine, SREG_FLAT_SCRATCH, wave->flat_scratch);
	set_pair(machine, SREG_VCC, wave->vcc);
	set_pair(machine, SREG_EXEC, wave->exec);
	machine->sregs[SREG_M0] = wave->m0;
	machine->sreg_taints[SREG_M0] = 0;

	sandbox->wave = wave;
	sandbox->steps = sandbox->rows.count = 0;
	sandbox->changed_count = sandbox->changing_writes = 0;
	sandbox->changed_too_many = sandbox->missed = false;
	map_clear(&sandbox->row_numbers);
}

static void note_missing(struct sandbox *sandbox, uint64_t address)
{
	if (!sandbox->missed)
		sandbox->missed_address = address;
	sandbox->missed = true;
}

void sandbox_decode(struct sandbox *sandbox, uint64_t pc, struct decoded *entry)
{
	enum gpu_isa isa = sandbox->machine.isa;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size = sandbox->memory->read(sandbox->memory, pc, bytes, sizeof(bytes));

	entry->pc = pc;
	entry->isa = instruction_decode(isa, bytes, size, &entry->instruction) ? isa : ISA_NONE;
}

static void finish_vector(struct vector *vector, bool known)
{
	if (known)
		memset(vector->taints, 0, sizeof(vector->taints));
	else
		fill_lanes(vector, 0, TAINT_UNKNOWN, UINT64_MAX);
}

void sandbox_fill_vector(struct sandbox *sandbox, unsigned number, struct vector *vector)
{
	const struct wave *wave = sandbox->wave;

	finish_vector(
		vector,
		number < FIRST_AGPR ?
			wave_read_vgpr(wave, sandbox->memory, number, vector->values) :
			wave_read_agpr(wave, sandbox->memory, number - FIRST_AGPR, vector->values));
}

/* The row that holds ADDRESS. It moves when another row is first touched. */
static struct vector *scratch_row(struct sandbox *sandbox, uint64_t address)
{
	uint64_t start = align_down(address, ROW_SIZE);
	uint64_t number = map_get(&sandbox->row_numbers, start);

	if (number)
		return &sandbox->rows.items[number - 1];

	struct vector *row = vec_extend(&sandbox->rows, 1);
	bool known = range_holds(sandbox->wave->slot->scratch, start) &&
		     memory_read(sandbox->memory, start, row->values, ROW_SIZE);

	if (!known)
		note_missing(sandbox, start);
	finish_vector(row, known);
	map_put(&sandbox->row_numbers, start, sandbox->rows.count);
	return row;
}

/* The usual spill: each lane touches its own column of one row. */
static bool touches_whole_columns(const struct access *access)
{
	uint64_t row = align_down(access->addresses[__builtin_ctzll(access->lanes)], ROW_SIZE);

	each_lane(lane, access->lanes)
		if (access->addresses[lane] != row + lane * 4)
			return false;
	return access->size % 4 == 0;
}

static void access_private_bytes(struct sandbox *sandbox, struct access *access, uint64_t lane)
{
	uint64_t start = access->addresses[lane];

	for (unsigned i = 0; i < access->size; i++) {
		uint64_t byte = start % 4 + i;
		struct vector *row = scratch_row(sandbox, start + byte / 4 * ROW_SIZE);
		struct vector *data = &access->data[i / 4];
		uint64_t column = start % ROW_SIZE / 4;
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

static void access_private(struct sandbox *sandbox, struct access *access)
{
	uint64_t first = access->addresses[__builtin_ctzll(access->lanes)];

	if (access->kind == ACCESS_ATOMIC) {
		/* The hardware has no atomics on scratch. */
		each_lane(lane, access->lanes)
			for (unsigned word = 0; word < access_words(access); word++)
				access->data[word].taints[lane] = TAINT_UNKNOWN;
	} else if (!touches_whole_columns(access)) {
		each_lane(lane, access->lanes)
			access_private_bytes(sandbox, access, lane);
	} else {
		for (unsigned word = 0; word < access_words(access); word++) {
			struct vector *row = scratch_row(sandbox, first + word * ROW_SIZE);

			if (access->kind == ACCESS_LOAD)
				copy_lanes(&access->data[word], row, access->lanes);
			else
				copy_lanes(row, &access->data[word], access->lanes);
		}
	}
}

bool sandbox_read_saved(struct sandbox *sandbox, enum address_space space, uint64_t address,
			void *out, size_t size)
{
	return space == SPACE_LDS ?
		       wave_read_lds(sandbox->wave, sandbox->memory, address, out, size) :
		       memory_read(sandbox->memory, address, out, size);
}

/* Reads as the wave would, into whole words. Returns the taint of the bytes. */
static taint_t read_shared(struct sandbox *sandbox, enum address_space space, uint64_t address,
			   uint32_t *words, unsigned size)
{
	taint_t taint = 0;

	words[(size - 1) / 4] = 0;
	if (!sandbox_read_saved(sandbox, space, address, words, size)) {
		note_missing(sandbox, space == SPACE_LDS ?
					      sandbox->wave->device->lds_aperture.start + address :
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

void sandbox_access(struct sandbox *sandbox, struct access *access)
{
	uint32_t words[MAX_ACCESS_WORDS];

	if (access->space == SPACE_PRIVATE) {
		access_private(sandbox, access);
	} else if (access->kind == ACCESS_LOAD) {
		load_shared(sandbox, access);
	} else {
		each_lane(lane, access->lanes) {
			if (access->kind == ACCESS_ATOMIC && !sandbox->changed_too_many)
				apply_atomic(sandbox, access, lane);
			else
				write_shared(sandbox, access->space, access->addresses[lane], words,
					     access->size,
					     gather_lane(access->data, access_words(access), lane,
							 words));
		}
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

uint64_t sandbox_private_state(const struct sandbox *sandbox)
{
	const struct machine *machine = &sandbox->machine;
	uint64_t state = hash_bytes(0, machine->sregs, sizeof(machine->sregs));

	for (unsigned group = 0; group < COUNT_OF(machine->vectors_filled); group++)
		each_lane(bit, machine->vectors_filled[group])
			state = hash_bytes(state, machine->vectors[group * 64 + bit].values,
					   ROW_SIZE);
	vec_each(row, &sandbox->rows)
		state = hash_bytes(state, row->values, ROW_SIZE);
	return state;
}

bool sandbox_changed_before(const struct sandbox *sandbox, size_t step)
{
	for (size_t i = 0; i < sandbox->changed_count; i++)
		if (differs(&sandbox->changed[i]) && sandbox->changed[i].written_at < step)
			return true;
	return false;
}
