/* The input is all of memory, from BASE. It is also a kernel's arguments, its LDS and the heap. */
#include <elf.h>
#include <unistd.h>

#include "schema/gpu/vendor.h"
#include "schema/host/modules.h"
#include "schema/libraries/nccl/reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

enum { BASE = 1 << 20 };

/* The reader searches the heap only of a process that has this symbol. */
void ncclCommInitRank(void);
void ncclCommInitRank(void)
{
}

static size_t read_own(__attribute__((unused)) struct memory *memory, uint64_t address, void *out,
		       size_t size)
{
	memcpy(out, (const void *)(uintptr_t)address, size);
	return size;
}

static struct host_modules *own_modules(void)
{
	static struct host_modules modules;
	static struct memory memory = { read_own };
	static struct host_maps maps;

	if (!modules.list.count) {
		assert_ok(host_maps_read(getpid(), &maps));
		host_modules_update(&modules, getpid(), &maps, &memory);
	}
	return &modules;
}

static bool read_wave(__attribute__((unused)) const struct gpu_state *state,
		      __attribute__((unused)) struct memory *memory,
		      __attribute__((unused)) struct wave *wave)
{
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct gpu_vendor vendor = { .read_wave = read_wave };
	struct gpu_device device = { .vendor = &vendor };
	struct gpu_queue queue = { &device, .dispatch_count = 2 };
	AUTO_FREE struct gpu_dispatch *dispatches = xcalloc(2, sizeof(*dispatches));
	struct gpu_workgroup workgroup = { &queue, .wave_count = 1, .lds = { BASE, size } };
	struct wave_slot slot = { .workgroup = &workgroup };
	struct gpu_state gpu = { .dispatches = { dispatches, .count = 2 },
				 .workgroups = { &workgroup, .count = 1 },
				 .waves = { &slot, .count = 1 } };
	struct mapping heap = { BASE, BASE + size, .flags = PF_R | PF_W, .path = "[heap]" };
	struct host_maps maps = { .list = { &heap, .count = 1 } };
	struct test_memory memory = { 0 };
	struct library_process process = { &memory.memory, &maps, &gpu };
	CLEANUP(library_state_deinit) struct library_state state = LIBRARY_STATE_EMPTY;
	void *symbols = nccl_reader.create(own_modules());

	dispatches[0] = dispatches[1] =
		(struct gpu_dispatch){ &queue, .packet_type = PACKET_DISPATCH, .kernarg = BASE };
	test_memory_add(&memory, BASE, data, size);
	nccl_reader.search(symbols, &process, getpid());
	nccl_reader.read(symbols, &process, &state);
	nccl_reader.read_gpu(&process, &state);
	nccl_reader.destroy(symbols);
	/* It may keep only what it could read. */
	vec_each(range, &state.keep.list)
		if (range->start < BASE || range->start + range->size > BASE + size)
			abort();
	return 0;
}
