/* Runs the input on two waves that differ only in their unknown values. All that either wave
 * takes to be known must then be the same in both. The first word picks the GPU and the state. */
#include <string.h>

#include "schema/amdgpu/isa/instruction.h"
#include "schema/base/alloc.h"
#include "schema/base/bits.h"
#include "schema/base/cursor.h"
#include "schema/base/map.h"
#include "tests/fuzz/fuzz.h"

enum { INSTRUCTION_LIMIT = 32, TAINT_TRACED = 1 << TAINT_FIRST_FREE_BIT };

struct twin {
	struct bus bus;
	struct machine machine;
	uint64_t seed, index;
	uint64_t accesses; /* a hash of what is known of them */
	struct vector vectors[VECTOR_COUNT];
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void invent(const struct twin *twin, uint64_t place, uint32_t *value, taint_t *taint)
{
	static const uint32_t edges[] = { 0, 0, 1, 32, UINT32_MAX, UINT32_MAX, 1U << 31, 1U << 16 };
	uint64_t bits = hash_mix(twin->seed, place);

	*taint = bits % 16 == 0 ? TAINT_UNKNOWN : bits % 16 == 1 ? TAINT_TRACED : 0;
	bits = hash_mix(bits, *taint == TAINT_UNKNOWN ? twin->index : 0);
	*value = bits & 8 ? edges[bits % 8] : (uint32_t)(bits >> 32);
}

static void fill_vector(struct bus *bus, unsigned number, struct vector *vector)
{
	require(number < VECTOR_COUNT);
	for (unsigned lane = 0; lane < MAX_LANES; lane++) {
		invent(CONTAINER_OF(bus, struct twin, bus), (number + 1) << 8 | lane,
		       &vector->values[lane], &vector->taints[lane]);
		/* Some registers are known in every lane, so that they can be addresses. */
		if (number % 8 < 2 && vector->taints[lane])
			vector->values[lane] = vector->taints[lane] = 0;
	}
}

static uint64_t known_part(uint32_t value, taint_t taint)
{
	return taint & TAINT_UNKNOWN ? UINT64_MAX : value;
}

static bool access_memory(struct bus *bus, __attribute__((unused)) struct machine *machine,
			  struct access *access)
{
	struct twin *twin = CONTAINER_OF(bus, struct twin, bus);

	require(access->lanes && access->size && !(access->address_taint & TAINT_UNKNOWN));
	each_lane(lane, access->lanes) {
		for (unsigned word = 0; word * 4 < access->size; word++) {
			uint32_t *value = &access->data[word].values[lane];
			taint_t *taint = &access->data[word].taints[lane];

			twin->accesses = hash_mix(twin->accesses, access->addresses[lane]);
			if (access->kind != ACCESS_LOAD)
				twin->accesses =
					hash_mix(twin->accesses, known_part(*value, *taint));
			if (access->kind != ACCESS_STORE)
				invent(twin, access->addresses[lane] + word, value, taint);
		}
	}
	return true;
}

static uint64_t read_clock(struct bus *bus)
{
	return CONTAINER_OF(bus, struct twin, bus)->seed;
}

static enum gpu_isa isa_of(uint32_t seed)
{
	return ISA_GFX908 + seed % ISA_GFX1250;
}

static void set_up(struct twin *twin, uint32_t seed, unsigned index)
{
	struct machine *machine = &twin->machine;

	twin->bus = (struct bus){ access_memory, fill_vector, read_clock, NULL, NULL };
	twin->seed = seed;
	twin->index = index;
	twin->accesses = 0;
	*machine = (struct machine){
		.lane_count = isa_of(seed) >= ISA_GFX10 && seed >> 8 & 1 ? 32 : 64,
		.mode = seed & 0xf0,
		.lds_aperture = { UINT64_C(1) << 48, UINT64_C(1) << 32 },
		.private_aperture = { UINT64_C(1) << 32, UINT64_C(1) << 32 },
		.vectors = twin->vectors,
	};
	for (unsigned number = 0; number < SREG_COUNT; number++)
		invent(twin, number, &machine->sregs[number], &machine->sreg_taints[number]);
}

static void require_same_words(const uint32_t *a, const taint_t *a_taints, const uint32_t *b,
			       const taint_t *b_taints, size_t count)
{
	for (size_t i = 0; i < count; i++)
		require(known_part(a[i], a_taints[i]) == known_part(b[i], b_taints[i]));
}

static void require_same(struct twin *first, struct twin *second)
{
	struct machine *a = &first->machine, *b = &second->machine;

	require(a->pc == b->pc && a->mode == b->mode && first->accesses == second->accesses);
	require(known_part(a->sregs[SREG_SCC], a->sreg_taints[SREG_SCC]) ==
		known_part(b->sregs[SREG_SCC], b->sreg_taints[SREG_SCC]));
	require_same_words(a->sregs, a->sreg_taints, b->sregs, b->sreg_taints, SREG_COUNT);
	for (unsigned block = 0; block < VECTOR_COUNT / 64; block++) {
		each_lane(bit, a->vectors_filled[block] | b->vectors_filled[block]) {
			struct vector *x =
				machine_vector(a, &first->bus, block * 64 + (unsigned)bit);
			struct vector *y =
				machine_vector(b, &second->bus, block * 64 + (unsigned)bit);

			require_same_words(x->values, x->taints, y->values, y->taints, MAX_LANES);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct twin twins[2];
	struct cursor input = cursor_over(data, size);
	uint32_t seed = cursor_u32(&input);

	set_up(&twins[0], seed, 0);
	set_up(&twins[1], seed, 1);
	for (unsigned count = 0; count < INSTRUCTION_LIMIT && cursor_left(&input); count++) {
		struct instruction instruction;

		if (!instruction_decode(isa_of(seed), twins[0].machine.lane_count,
					data + input.offset, cursor_left(&input), &instruction))
			break;
		require(instruction.size && cursor_take(&input, instruction.size));
		require(machine_step(&twins[0].machine, &twins[0].bus, &instruction) ==
			machine_step(&twins[1].machine, &twins[1].bus, &instruction));
	}
	require_same(&twins[0], &twins[1]);
	return 0;
}
