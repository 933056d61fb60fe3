/* The addresses of vector memory instructions, in each space. */
#include "schema/amdgpu/isa/access.h"

struct buffer_resource read_descriptor(const struct step *step)
{
	enum { UNCHECKED = 2 };
	enum gpu_isa isa = step->instruction->isa;
	unsigned number = step->instruction->sources[SOURCE_BASE].number;
	struct scalar low = read_pair(step->machine, number),
		      high = read_pair(step->machine, number + 2);
	struct buffer_resource buffer = { .has_format = high.value >> 32,
					  .taint = scalar_taint(low) | scalar_taint(high) };

	if (isa == ISA_GFX1250) {
		buffer.base = low.value & low_bits(57);
		buffer.records = low.value >> 57 | (high.value & low_bits(38)) << 7;
		buffer.stride = bit_field(high.value, 57, 44);
		/* A scaled stride is not stepped either. */
		buffer.swizzled = bit_field(high.value, 60, 58);
		return buffer;
	}
	buffer.base = low.value & low_bits(48);
	buffer.stride = bit_field(low.value, 61, 48);
	buffer.swizzled = bit_field(low.value, 63, isa >= ISA_GFX11 ? 62 : 63);
	buffer.records = (uint32_t)high.value;
	buffer.index_stride = 8U << bit_field(high.value, 54, 53);
	buffer.adds_lane = bit_field(high.value, 55, 55);
	if (isa >= ISA_GFX10 && bit_field(high.value, 61, 60) == UNCHECKED && buffer.records &&
	    step->instruction->encoding == ENCODING_MUBUF)
		buffer.records = UINT32_MAX;
	return buffer;
}

static uint64_t immediate_offset(const struct step *step)
{
	return (uint64_t)(int64_t)step->instruction->immediate;
}

static enum step_result access_private_byte(const struct step *step, const struct access *whole,
					    uint64_t base, unsigned index)
{
	struct vector *word = &whole->data[index / 4], byte;
	struct lanes lanes = lanes_of(whole->lanes);
	struct access access = *whole;
	unsigned shift = index % 4 * 8;

	access.size = 1;
	access.data = &byte;
	each_in_run(lane, lanes)
		access.addresses[lane] = private_address(
			step->machine, base, (uint32_t)whole->addresses[lane] + index, lane);
	if (access.kind == ACCESS_STORE)
		extract_part(word, PART_BYTE_0 + index % 4, false, lanes, &byte);
	enum step_result result = send_access(step, &access);

	if (access.kind == ACCESS_STORE || result != STEP_NEXT)
		return result;
	each_lane(lane, lanes.mask) {
		word->values[lane] = (shift ? word->values[lane] : 0) | byte.values[lane] << shift;
		word->taints[lane] = (shift ? word->taints[lane] : 0) | byte.taints[lane];
	}
	return STEP_NEXT;
}

/* ACCESS holds offsets in each lane's private memory. */
LANE_LOOPS
static enum step_result access_private(const struct step *step, struct access *access,
				       uint64_t base)
{
	struct lanes lanes = lanes_of(access->lanes);
	enum step_result result = STEP_NEXT;
	uint64_t offsets = 0;

	access->space = SPACE_PRIVATE;
	each_in_run(lane, lanes)
		offsets |= access->addresses[lane];
	if (offsets % MIN(access->size, 4)) {
		offsets = 0;
		each_lane(lane, lanes.mask)
			offsets |= access->addresses[lane];
	}
	if (offsets % MIN(access->size, 4) == 0) {
		each_in_run(lane, lanes)
			access->addresses[lane] = private_address(
				step->machine, base, (uint32_t)access->addresses[lane], lane);
		return send_access(step, access);
	}
	/* Lanes are interleaved by the word, so an unaligned access is split into bytes. */
	if (access->kind == ACCESS_ATOMIC)
		return STEP_UNSUPPORTED;
	for (unsigned index = 0; index < access->size && result == STEP_NEXT; index++)
		result = access_private_byte(step, access, base, index);
	return result;
}

static enum step_result access_scratch(const struct step *step, struct access *access)
{
	struct scalar base = read_pair(step->machine, scratch_base_sreg(step->instruction->isa));

	access->address_taint |= scalar_taint(base);
	return access_private(step, access, base.value);
}

/* Sets each address to the sum of the lane's own, the scalar base and the immediate offset. */
LANE_LOOPS
static void sum_addresses(const struct step *step, struct access *access)
{
	const struct operand *address = &step->instruction->sources[SOURCE_ADDRESS];
	struct scalar base = read_scalar(step->machine, &step->instruction->sources[SOURCE_BASE]);
	struct wide own = { { read_word(step, address, 0, NULL),
			      read_word(step, address, 1, NULL) } };
	uint64_t shared = base.value + immediate_offset(step);
	struct lanes lanes = step->lanes;

	if (step->instruction->isa == ISA_GFX1250 && address->words == 1) {
		/* Here a lane's offset is signed. */
		int64_t scale = step->instruction->scales_offset ? access->size : 1;

		each_in_run(lane, lanes)
			access->addresses[lane] =
				(uint64_t)((int32_t)own.words[0]->values[lane] * scale) + shared;
	} else {
		each_in_run(lane, lanes)
			access->addresses[lane] = wide_value(own, lane) + shared;
	}
	access->address_taint = scalar_taint(base) | lanes_taint(own.words[0], lanes.mask) |
				lanes_taint(own.words[1], lanes.mask);
}

/* The lanes whose addresses lie in APERTURE. */
static uint64_t lanes_within(const struct access *access, struct lanes lanes,
			     struct address_range aperture)
{
	uint64_t claimed = 0;

	each_in_run(lane, lanes)
		claimed |= (uint64_t)range_holds(aperture, access->addresses[lane]) << lane;
	return claimed & lanes.mask;
}

/* The low word of a flat address is the private offset, except on gfx1250. There a lane can also
 * reach the private memory of others, which is not stepped. */
static enum step_result access_flat_private(const struct step *step, struct access *access)
{
	if (step->instruction->isa == ISA_GFX1250) {
		struct scalar base = flat_scratch_base(step->machine);

		if (scalar_taint(base) & TAINT_UNKNOWN)
			return STEP_UNKNOWN_INPUT;
		each_lane(lane, access->lanes) {
			access->addresses[lane] -= base.value + (lane << FLAT_SCRATCH_LANE_SHIFT);
			if (access->addresses[lane] >> 32)
				return STEP_UNSUPPORTED;
		}
	}
	return access_scratch(step, access);
}

static enum step_result access_some_lanes(const struct step *step, const struct access *all,
					  enum address_space space, uint64_t lanes)
{
	if (!lanes)
		return STEP_NEXT;
	struct access access = *all;

	access.lanes = lanes;
	access.space = space;
	access.coherent |= space == SPACE_LDS;
	each_lane(lane, space == SPACE_LDS ? lanes : 0)
		access.addresses[lane] = (uint32_t)access.addresses[lane];
	return space == SPACE_PRIVATE ? access_flat_private(step, &access) :
					send_access(step, &access);
}

static enum step_result access_flat(const struct step *step, struct access *access)
{
	const struct machine *machine = step->machine;
	uint64_t first = access->addresses[step->lanes.begin], all = access->lanes;

	/* Addresses with the same high word lie in the same space. */
	if (!(varying_address_bits(access->addresses, all) >> 32) &&
	    !range_holds(machine->lds_aperture, first))
		return range_holds(machine->private_aperture, first) ?
			       access_flat_private(step, access) :
			       send_access(step, access);
	uint64_t lds = lanes_within(access, step->lanes, machine->lds_aperture);
	uint64_t private = lanes_within(access, step->lanes, machine->private_aperture) & ~lds;
	enum step_result result = access_some_lanes(step, access, SPACE_PRIVATE, private);

	if (result == STEP_NEXT)
		result = access_some_lanes(step, access, SPACE_LDS, lds);
	if (result == STEP_NEXT)
		result = access_some_lanes(step, access, SPACE_GLOBAL, all & ~lds & ~private);
	return result;
}

static enum step_result access_lds_at(const struct step *step, struct access *access,
				      uint32_t offset)
{
	const struct vector *address =
		operand_vectors(step, &step->instruction->sources[SOURCE_ADDRESS]);
	struct lanes lanes = step->lanes;

	access->space = SPACE_LDS;
	access->address_taint = lanes_taint(address, lanes.mask);
	each_in_run(lane, lanes)
		access->addresses[lane] = address->values[lane] + offset;
	return send_access(step, access);
}

static enum step_result access_lds(const struct step *step, struct access *access)
{
	uint32_t offsets = (uint32_t)step->instruction->immediate;
	uint32_t unit = access->size * (step->opcode->flags & STRIDE_64 ? 64 : 1);

	if (!(step->opcode->flags & PAIR))
		return access_lds_at(step, access, offsets);
	enum step_result result = access_lds_at(step, access, (offsets & 0xff) * unit);

	if (result != STEP_NEXT)
		return result;
	access->data =
		access->kind == ACCESS_LOAD ?
			access->data + access->size / 4 :
			operand_vectors(step, &step->instruction->sources[SOURCE_SECOND_DATA]);
	return access_lds_at(step, access, (offsets >> 8) * unit);
}

/* Lanes that are out of range store nothing and load zeros. */
static enum step_result access_in_range(const struct step *step, struct access *access,
					uint64_t in_range)
{
	for (unsigned word = 0; access->kind != ACCESS_STORE && word * 4 < access->size; word++) {
		each_lane(lane, step->lanes.mask & ~in_range) {
			access->data[word].values[lane] = 0;
			access->data[word].taints[lane] = computed(access->address_taint);
		}
	}
	access->lanes = in_range;
	return in_range ? send_access(step, access) : STEP_NEXT;
}

/* ROOM is the number of bytes from each lane's address to the end of the buffer. */
static uint64_t lanes_with_room(const struct step *step, const uint32_t room[MAX_LANES],
				unsigned bytes)
{
	uint64_t lanes = 0;

	each_lane(lane, step->lanes.mask)
		lanes |= (uint64_t)(room[lane] >= bytes) << lane;
	return lanes;
}

/* An atomic is in range whole or not at all. Other accesses are checked a word at a time. */
static enum step_result access_checked(const struct step *step, struct access *access,
				       const uint32_t room[MAX_LANES])
{
	uint64_t whole = lanes_with_room(step, room, access->size);
	unsigned words = access->size / 4;
	enum step_result result = STEP_NEXT;

	if (words < 2 || access->kind == ACCESS_ATOMIC || whole == lanes_with_room(step, room, 4))
		return access_in_range(step, access, whole);
	access->size = 4;
	for (unsigned word = 0; word < words && result == STEP_NEXT; word++) {
		result = access_in_range(step, access, lanes_with_room(step, room, 4 * word + 4));
		access->data++;
		each_in_run(lane, step->lanes)
			access->addresses[lane] += 4;
	}
	return result;
}

static bool describes_scratch(const struct step *step, const struct buffer_resource *buffer)
{
	struct scalar scratch = read_pair(step->machine, scratch_base_sreg(step->instruction->isa));

	if (buffer->has_format)
		return buffer->swizzled && buffer->adds_lane &&
		       buffer->index_stride == step->machine->lane_count;
	/* A synthetic core's descriptor may have only its base address. */
	return buffer->base && buffer->base == scratch.value &&
	       !(scalar_taint(scratch) & TAINT_UNKNOWN);
}

LANE_LOOPS
static enum step_result access_buffer(const struct step *step, struct access *access)
{
	const struct instruction *instruction = step->instruction;
	const struct operand *address = &instruction->sources[SOURCE_ADDRESS];
	struct buffer_resource buffer = read_descriptor(step);
	struct scalar shared = read_scalar(step->machine, &instruction->sources[SOURCE_OFFSET]);
	const struct vector *index =
		instruction->has_index ? read_word(step, address, 0, NULL) : &zero_vector;
	const struct vector *offset = read_word(step, address, instruction->has_index, NULL);
	uint32_t immediate = (uint32_t)instruction->immediate, room[MAX_LANES];
	uint64_t base = buffer.base + shared.value;
	struct lanes lanes = step->lanes;

	access->address_taint = buffer.taint | shared.taints[0];
	for (unsigned word = 0; word < address->words; word++)
		access->address_taint |=
			lanes_taint(read_word(step, address, word, NULL), lanes.mask);
	if (access->address_taint & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	each_in_run(lane, lanes)
		access->addresses[lane] = offset->values[lane] + immediate;
	if (!instruction->has_index && describes_scratch(step, &buffer))
		return access_private(step, access, base);
	if (buffer.swizzled || buffer.adds_lane)
		return STEP_UNSUPPORTED;
	each_in_run(lane, lanes) {
		uint64_t at = access->addresses[lane] + shared.value;

		if (instruction->has_index && buffer.stride)
			room[lane] = index->values[lane] < buffer.records ? UINT32_MAX : 0;
		else
			room[lane] = at < buffer.records ?
					     (uint32_t)MIN(buffer.records - at, UINT32_MAX) :
					     0;
		access->addresses[lane] += base + (uint64_t)index->values[lane] * buffer.stride;
	}
	return access_checked(step, access, room);
}

enum step_result access_lanes(const struct step *step, struct access *access)
{
	enum encoding encoding = step->instruction->encoding;

	if (encoding == ENCODING_DS)
		return access_lds(step, access);
	if (encoding == ENCODING_MUBUF)
		return access_buffer(step, access);
	sum_addresses(step, access);
	if (access->address_taint & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	if (encoding == ENCODING_FLAT)
		return access_flat(step, access);
	return encoding == ENCODING_SCRATCH ? access_scratch(step, access) :
					      send_access(step, access);
}
