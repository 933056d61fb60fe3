/* Moves the data of loads, stores and atomics between registers and the bus. */
#include "schema/amdgpu/isa/access.h"

enum { MAX_SCALAR_WORDS = 16, MAX_VECTOR_WORDS = 4 };

/* Narrows the access to the words that lie in the buffer. */
static void address_scalar_buffer(const struct step *step, uint64_t offset, struct access *access)
{
	struct buffer_resource buffer = read_descriptor(step);
	uint64_t size = buffer.stride ? (uint64_t)buffer.stride * buffer.records : buffer.records;
	uint64_t room = align_up(size - MIN(offset, size), 4);

	access->addresses[0] = buffer.base + offset;
	access->address_taint |= buffer.taint;
	if (room < access->size)
		access->size = access->kind == ACCESS_ATOMIC ? 0 : (unsigned)room;
}

static void address_scalar(const struct step *step, struct access *access)
{
	const struct operand *sources = step->instruction->sources;
	struct scalar base = read_scalar(step->machine, &sources[SOURCE_BASE]);
	struct scalar offset = read_scalar(step->machine, &sources[SOURCE_OFFSET]);

	if (step->instruction->scales_offset)
		offset.value *= access->size;
	offset.value += (uint64_t)(int64_t)step->instruction->immediate;
	access->addresses[0] = base.value + offset.value;
	access->address_taint = scalar_taint(base) | offset.taints[0];
	if (step->opcode->flags & BUFFER)
		address_scalar_buffer(step, offset.value, access);
	access->addresses[0] =
		align_down(access->addresses[0], MIN(step->instruction->access_size, 4));
}

/* Words past the end of a buffer are zeros. */
static void write_loaded_scalars(const struct step *step, const struct access *access)
{
	const struct operand *to = &step->instruction->destination;
	uint32_t *values = &step->machine->sregs[to->number];
	taint_t *taints = &step->machine->sreg_taints[to->number];
	size_t word = 0;

	for (; word < MIN(to->words, (access->size + 3) / 4); word++) {
		values[word] = access->data[word].values[0];
		if (step->opcode->flags & SIGNED)
			values[word] = (uint32_t)sign_extend(values[word], 8 * access->size);
		taints[word] = access->data[word].taints[0];
	}
	for (; word < to->words; word++) {
		values[word] = 0;
		taints[word] = computed(access->address_taint);
	}
}

enum step_result step_scalar_memory(const struct step *step)
{
	const struct operand *from = &step->instruction->sources[SOURCE_DATA];
	enum step_result result = STEP_NEXT;
	struct vector data[MAX_SCALAR_WORDS];
	struct access access;

	begin_access(step, &access);
	address_scalar(step, &access);
	for (size_t word = 0; word < from->words; word++) {
		data[word].values[0] = step->machine->sregs[from->number + word];
		data[word].taints[0] = step->machine->sreg_taints[from->number + word];
	}
	access.data = data;
	if (is_compare_swap(&access))
		access.expected = &data[from->words / 2];
	if (access.size || access.address_taint & TAINT_UNKNOWN)
		result = send_access(step, &access);
	if (result == STEP_NEXT)
		write_loaded_scalars(step, &access);
	return result;
}

static enum step_result store(const struct step *step, struct access *access, struct vector *half)
{
	const struct operand *source = &step->instruction->sources[SOURCE_DATA];

	access->data = operand_vectors(step, source);
	if (source->part != PART_WHOLE) {
		extract_part(access->data, source->part, false, step->lanes, half);
		access->data = half;
	}
	return access_lanes(step, access);
}

/* A load to LDS stores the lanes' data one after another, from the address in M0. */
static enum step_result store_in_lds(const struct step *step, struct access *access)
{
	uint32_t start = (step->machine->sregs[SREG_M0] & (uint32_t)low_bits(18)) +
			 (uint32_t)step->instruction->immediate;

	begin_access(step, access);
	access->kind = ACCESS_STORE;
	access->space = SPACE_LDS;
	access->coherent = true;
	access->address_taint = step->machine->sreg_taints[SREG_M0];
	each_in_run(lane, step->lanes)
		access->addresses[lane] = (uint32_t)(start + lane * access->size);
	return send_access(step, access);
}

static void read_atomic_operands(const struct step *step, struct access *access)
{
	const struct operand *sources = step->instruction->sources;
	const struct vector *operand = operand_vectors(step, &sources[SOURCE_DATA]);
	unsigned words = access->size / 4;

	if (step->opcode->flags & NEW_VALUE_FIRST) {
		access->expected = operand_vectors(step, &sources[SOURCE_SECOND_DATA]);
	} else if (is_compare_swap(access) && step->instruction->encoding == ENCODING_DS) {
		access->expected = operand;
		operand = operand_vectors(step, &sources[SOURCE_SECOND_DATA]);
	} else if (is_compare_swap(access)) {
		access->expected = &operand[words];
	}
	for (unsigned word = 0; word < words; word++)
		extract_part(&operand[word], PART_WHOLE, false, step->lanes, &access->data[word]);
}

/* A load of half a register clears the other half if an Instinct GPU has ECC on, which is not
 * recorded. */
static void doubt_other_half(const struct step *step, struct vector *loaded)
{
	const struct operand *destination = &step->instruction->destination;
	const struct vector *old = operand_vectors(step, destination);
	uint32_t other = destination->part == PART_LOW_HALF ? 0xffff0000 : 0xffff;

	each_in_run(lane, step->lanes)
		loaded->taints[lane] |= old->values[lane] & other ? TAINT_UNKNOWN : 0;
}

/* Goes through DATA, because the destination may also hold the address or the operand. */
static enum step_result load_or_update(const struct step *step, struct access *access,
				       struct vector *data)
{
	const struct instruction *instruction = step->instruction;

	access->data = data;
	if (access->kind == ACCESS_ATOMIC)
		read_atomic_operands(step, access);
	enum step_result result = access_lanes(step, access);

	if (result != STEP_NEXT)
		return result;
	access->data = data;
	if (instruction->to_lds)
		return store_in_lds(step, access);
	if (step->opcode->flags & SIGNED)
		extract_part(data, instruction->access_size == 1 ? PART_BYTE_0 : PART_LOW_HALF,
			     true, step->lanes, data);
	if (instruction->destination.part != PART_WHOLE &&
	    (instruction->isa < ISA_GFX10 || instruction->isa == ISA_GFX1250))
		doubt_other_half(step, data);
	for (unsigned word = 0; word < instruction->destination.words; word++)
		write_word(step, word, &data[word]);
	return STEP_NEXT;
}

enum step_result step_vector_memory(const struct step *step)
{
	struct vector data[MAX_VECTOR_WORDS];
	struct access access;

	begin_access(step, &access);
	if (access.kind == ACCESS_STORE)
		return store(step, &access, data);
	return load_or_update(step, &access, data);
}
