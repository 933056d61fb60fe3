#include "schema/amdgpu/isa/launch.h"

#include "schema/amdgpu/isa/instruction.h"
#include "schema/base/bits.h"
#include "schema/stepper/lanes.h"

enum { LAUNCH_SETTINGS_OFFSET = 48, WORKGROUP_SIZE_LIMIT = 1024 };

/* The last fields of a kernel descriptor. */
struct launch_settings {
	uint32_t rsrc1, rsrc2;
	uint16_t properties, kernarg_preload;
};

enum {
	WANTS_SCRATCH_DESCRIPTOR = 1 << 0,
	WANTS_DISPATCH_POINTER = 1 << 1,
	WANTS_QUEUE_POINTER = 1 << 2,
	WANTS_KERNARG_POINTER = 1 << 3,
	WANTS_DISPATCH_ID = 1 << 4,
	WANTS_FLAT_SCRATCH = 1 << 5,
	WANTS_PRIVATE_SIZE = 1 << 6,
	WANTS_WAVE32 = 1 << 10,
};

/* A kernel that has not started has no scratch yet, so any address will do. */
#define SCRATCH_BASE (UINT64_C(1) << 40)
/* The rest of a buffer descriptor that interleaves the lanes' words. */
#define SCRATCH_SWIZZLED (UINT64_C(1) << 63)
#define SCRATCH_FORMAT(lanes) \
	((lanes) == 32 ? UINT64_C(0x00ca4facffffffff) : UINT64_C(0x00ea4facffffffff))

static void put(struct machine *machine, unsigned *number, uint64_t value, unsigned words)
{
	for (; words--; value >>= 32, ++*number) {
		machine->sregs[*number] = (uint32_t)value;
		machine->sreg_taints[*number] = 0;
	}
}

static void set_user_sgprs(struct machine *machine, struct memory *memory,
			   const struct gpu_dispatch *dispatch,
			   const struct launch_settings *settings)
{
	unsigned number = 0;

	if (settings->properties & WANTS_SCRATCH_DESCRIPTOR) {
		put(machine, &number, SCRATCH_BASE | SCRATCH_SWIZZLED, 2);
		put(machine, &number, SCRATCH_FORMAT(machine->lane_count), 2);
	}
	if (settings->properties & WANTS_DISPATCH_POINTER)
		put(machine, &number, dispatch->address, 2);
	if (settings->properties & WANTS_QUEUE_POINTER)
		number += 2;
	if (settings->properties & WANTS_KERNARG_POINTER)
		put(machine, &number, dispatch->kernarg, 2);
	if (settings->properties & WANTS_DISPATCH_ID)
		put(machine, &number, dispatch->packet_id, 2);
	if (settings->properties & WANTS_FLAT_SCRATCH)
		put(machine, &number, SCRATCH_BASE, 2);
	if (settings->properties & WANTS_PRIVATE_SIZE)
		put(machine, &number, dispatch->private_size, 1);

	uint64_t address =
		dispatch->kernarg + 4 * (uint64_t)bit_field(settings->kernarg_preload, 15, 7);
	uint32_t word;

	for (unsigned left = bit_field(settings->kernarg_preload, 4, 0);
	     left-- && memory_read(memory, address, &word, sizeof(word)); address += sizeof(word))
		put(machine, &number, word, 1);
}

/* The coordinates of workgroup 0, and a scratch offset of 0. */
static void set_system_sgprs(struct machine *machine, uint32_t rsrc2)
{
	unsigned number = bit_field(rsrc2, 5, 1);

	put(machine, &number, 0, (unsigned)__builtin_popcount(bit_field(rsrc2, 9, 7)));
	number += bit_field(rsrc2, 10, 10);
	put(machine, &number, 0, rsrc2 & 1);
}

/* From gfx12 on, those coordinates and the wave's number are in trap temporaries. */
static void set_trap_temporaries(struct machine *machine, unsigned wave_in_group)
{
	unsigned number = SREG_FIRST_TTMP + 6;

	put(machine, &number, 0, 2);
	put(machine, &number, wave_in_group << 25, 2);
	number = SREG_CLUSTER_STATE;
	put(machine, &number, 0, 1);
}

/* Some families pack the three coordinates into v0, and others do not. They agree on x. */
static void set_work_items(struct machine *machine, const struct gpu_dispatch *dispatch,
			   uint64_t first, uint64_t lanes)
{
	bool is_flat = dispatch->workgroup_size[1] == 1 && dispatch->workgroup_size[2] == 1;

	write_pair(machine, SREG_EXEC, (struct scalar){ .value = lanes });
	machine->vectors_filled[0] = 1;
	fill_lanes(&machine->vectors[0], 0, is_flat ? 0 : TAINT_UNKNOWN, UINT64_MAX);
	each_lane(lane, lanes)
		machine->vectors[0].values[lane] = (uint32_t)(first + lane);
}

bool amdgpu_launch(struct machine *machine, struct memory *memory, const struct wave *wave)
{
	const struct gpu_dispatch *dispatch = wave->dispatch;
	enum gpu_isa isa = wave->device->family->isa;
	struct launch_settings settings;
	uint64_t items = 1;

	if (!memory_read(memory, dispatch->kernel_descriptor + LAUNCH_SETTINGS_OFFSET, &settings,
			 sizeof(settings)))
		return false;
	for (unsigned axis = 0; axis < 3; axis++)
		items *= MIN(dispatch->workgroup_size[axis], dispatch->grid_size[axis]);
	machine->lane_count = settings.properties & WANTS_WAVE32 ? 32 : 64;

	uint64_t first = (uint64_t)wave->wave_in_group * machine->lane_count;

	if (first >= items || items > WORKGROUP_SIZE_LIMIT)
		return false;
	machine->pc = dispatch->kernel_entry;
	machine->mode = bit_field(settings.rsrc1, 19, 12);
	write_pair(machine, scratch_base_sreg(isa), (struct scalar){ .value = SCRATCH_BASE });
	set_user_sgprs(machine, memory, dispatch, &settings);
	if (isa >= ISA_GFX12)
		set_trap_temporaries(machine, wave->wave_in_group);
	else
		set_system_sgprs(machine, settings.rsrc2);
	set_work_items(machine, dispatch, first,
		       low_bits((unsigned)MIN(items - first, machine->lane_count)));
	return true;
}
