#include "tests/support/test_machine.h"

#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

static uint8_t *locate(struct test_machine *wave, enum address_space space, uint64_t address,
		       unsigned size)
{
	if (space == SPACE_LDS)
		return address <= TEST_LDS_SIZE - size ? &wave->lds[address] : NULL;
	address -= TEST_MEMORY_START;
	return address <= TEST_MEMORY_SIZE - size ? &wave->memory[address] : NULL;
}

static uint64_t lane_value(const struct vector *words, unsigned size, size_t lane)
{
	return words[0].values[lane] | (size == 8 ? (uint64_t)words[1].values[lane] << 32 : 0);
}

static bool access_lane(struct test_machine *wave, struct access *access, size_t lane)
{
	unsigned size = MIN(access->size, 4),
		 stride = access->space == SPACE_PRIVATE ? private_row_size(&wave->machine) : 4;
	uint64_t operand = 0, expected = 0, old = 0;
	uint8_t *places[16] = { 0 };

	if (access->kind == ACCESS_ATOMIC)
		operand = lane_value(access->data, access->size, lane);
	if (access->expected)
		expected = lane_value(access->expected, access->size, lane);
	for (unsigned word = 0; word * 4 < access->size; word++) {
		struct vector *data = &access->data[word];

		places[word] =
			locate(wave, access->space, access->addresses[lane] + word * stride, size);
		if (!places[word])
			return false;
		if (access->kind == ACCESS_STORE) {
			memcpy(places[word], &data->values[lane], size);
			wave->stored_taint |= data->taints[lane];
			continue;
		}
		data->values[lane] = 0;
		memcpy(&data->values[lane], places[word], size);
		data->taints[lane] = wave->load_taint;
	}
	if (access->kind != ACCESS_ATOMIC)
		return true;
	old = lane_value(access->data, access->size, lane);
	uint64_t next = atomic_apply(access->atomic, access->size, old, operand, expected);

	for (unsigned word = 0; word < 2 && places[word]; word++)
		memcpy(places[word], (uint8_t *)&next + 4 * word, 4);
	return true;
}

static bool access_memory(struct bus *bus, __attribute__((unused)) struct machine *machine,
			  struct access *access)
{
	struct test_machine *wave = CONTAINER_OF(bus, struct test_machine, bus);

	wave->access_count++;
	wave->last_access = *access;
	each_lane(lane, access->lanes)
		if (!access_lane(wave, access, lane))
			return false;
	return true;
}

static void fill_with_zeros(__attribute__((unused)) struct bus *bus,
			    __attribute__((unused)) unsigned number, struct vector *vector)
{
	memset(vector, 0, sizeof(*vector));
}

static uint64_t read_clock(__attribute__((unused)) struct bus *bus)
{
	return 0x123456789;
}

struct test_machine *test_machine_create(enum gpu_isa isa, unsigned lane_count)
{
	const uint64_t swizzled = UINT64_C(1) << 63,
		       all_lanes_unchecked =
			       lane_count == 32 ? 0x00ca4facffffffff : 0x00ea4facffffffff;
	struct test_machine *wave = xcalloc(1, sizeof(*wave));
	uint64_t scratch = TEST_MEMORY_START + TEST_SCRATCH_OFFSET;

	wave->bus = (struct bus){ .access = access_memory,
				  .fill_vector = fill_with_zeros,
				  .clock = read_clock };
	wave->isa = isa;
	wave->machine.lane_count = lane_count;
	wave->machine.vectors = wave->vectors;
	wave->machine.lds_aperture = (struct address_range){ TEST_LDS_APERTURE, UINT64_C(1) << 32 };
	wave->machine.private_aperture =
		(struct address_range){ TEST_PRIVATE_APERTURE, UINT64_C(1) << 32 };
	if (isa == ISA_GFX1250)
		wave->machine.private_aperture =
			(struct address_range){ UINT64_C(1) << 60, UINT64_C(1) << 57 };
	test_set_pair(wave, SREG_EXEC, low_bits(lane_count));
	test_set_pair(wave, scratch_base_sreg(isa), scratch);
	test_set_pair(wave, 0, scratch | swizzled);
	test_set_pair(wave, 2, all_lanes_unchecked);
	return wave;
}

void test_set_pair(struct test_machine *wave, unsigned number, uint64_t value)
{
	memcpy(&wave->machine.sregs[number], &value, sizeof(value));
}

uint64_t test_get_pair(const struct test_machine *wave, unsigned number)
{
	return (uint64_t)wave->machine.sregs[number + 1] << 32 | wave->machine.sregs[number];
}

struct vector *test_vector(struct test_machine *wave, unsigned number)
{
	return machine_vector(&wave->machine, &wave->bus, number);
}

void test_set_vector(struct test_machine *wave, unsigned number, uint32_t first, uint32_t stride,
		     taint_t taint)
{
	struct vector *vector = test_vector(wave, number);

	for (uint32_t lane = 0; lane < MAX_LANES; lane++) {
		vector->values[lane] = first + lane * stride;
		vector->taints[lane] = taint;
	}
}

enum step_result test_step(struct test_machine *wave, struct test_code code)
{
	char text[INSTRUCTION_NAME_SIZE];
	struct instruction instruction;

	assert_true(instruction_decode(wave->isa, wave->machine.lane_count, &code.bits,
				       sizeof(code.bits), &instruction));
	const char *name = instruction_name(&instruction, text);

	if (name && strncmp(code.text, name, strlen(name)) != 0)
		fail_msg("%s decodes as %s", code.text, name);
	return machine_step(&wave->machine, &wave->bus, &instruction);
}

void test_run(struct test_machine *wave, struct test_code code)
{
	enum step_result result = test_step(wave, code);

	if (result != STEP_NEXT)
		fail_msg("%s gave %d", code.text, result);
}
