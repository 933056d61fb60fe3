/* Walks the devices, their SMs and their warps, and writes the core's tables. */
#include <string.h>

#include "capture/nvidia/reading.h"
#include "schema/base/bits.h"
#include "schema/nvidia/core.h"
#include "schema/nvidia/sass/instruction.h"

enum {
	WARP_SLOTS = 64,
	REGISTER_LIMIT = 255,
	HIDDEN_REGISTERS = 2, /* of a warp's count, which hold each lane's PC */
	/* The first few warps at each PC have the registers of one lane read, whatever they do. */
	SAMPLED_WARPS = 32,
	SHARED_BYTES_LIMIT = 16 << 20,
	LOCAL_TOP = 1 << 24,
	STACK_LIMIT = 1 << 14,
	BANK_LIMIT = 5,
	/* Up to sm_90, bank 0 has the windows of shared and local memory here. */
	WINDOWS_AT = 0x18,
	LAST_SM_WITH_WINDOWS = 90,
	APPLICATION_KERNEL = 2,
	ACTIVE_GRID = 2,
};

struct live_device {
	struct gpu_reading *reading;
	const struct cudbg_api *api;
	uint32_t id, sm_version;
	uint32_t context_table, grid_table;
	VEC(struct cuda_context_entry) contexts;
	VEC(uint32_t) module_tables; /* of each context */
	VEC(struct cuda_grid_entry) grids;
};

static void read_uniform_state(struct gpu_reading *reading, const struct live_warp *warp)
{
	const struct cudbg_api *api = &reading->gpus->api;
	uint32_t values[REGISTER_LIMIT], count = 0;

	/* The last that the driver counts is URZ. */
	if (!api->getNumUniformRegisters(warp->device, &count) && count-- &&
	    count <= REGISTER_LIMIT &&
	    !api->readUniformRegisterRange(warp->device, warp->sm, warp->slot, 0, count, values))
		core_writer_add(&reading->core, CUDA_UNIFORM_REGISTERS, warp->owner, values,
				count * sizeof(*values));
	values[SASS_PT] = 1;
	if (!api->readUniformPredicates(warp->device, warp->sm, warp->slot, SASS_PT, values))
		core_writer_add(&reading->core, CUDA_UNIFORM_PREDICATES, warp->owner, values,
				CUDA_PREDICATE_COUNT * sizeof(*values));
}

/* R1 is the stack pointer, and the stack grows down from the top of local memory. */
static void read_stack(struct gpu_reading *reading, const struct live_warp *warp, uint32_t lane,
		       struct core_owner owner, uint32_t stack_pointer)
{
	uint32_t size = LOCAL_TOP - stack_pointer;
	uint8_t bytes[STACK_LIMIT];

	if (!size || size > sizeof(bytes) ||
	    reading->gpus->api.readLocalMemory(warp->device, warp->sm, warp->slot, lane,
					       stack_pointer, bytes, size))
		return;

	uint32_t section = core_writer_add(&reading->core, CUDA_LOCAL_MEMORY, owner, bytes, size);

	reading->core.sections.items[section].sh_addr = stack_pointer;
}

static struct core_owner owner_of_lane(const struct live_warp *warp, uint64_t lane)
{
	return (struct core_owner){ warp->lane_table,
				    (uint32_t)__builtin_popcountll(warp->valid_lanes &
								   low_bits((unsigned)lane)) };
}

void read_lanes(struct gpu_reading *reading, struct live_warp *warp, uint32_t lanes)
{
	const struct cudbg_api *api = &reading->gpus->api;
	uint32_t values[REGISTER_LIMIT];

	if (!warp->read_lanes) {
		struct cudbg_resources resources = { 0 };

		api->readWarpResources(warp->device, warp->sm, warp->slot, &resources);
		warp->register_count =
			MIN(MAX(resources.register_count, HIDDEN_REGISTERS) - HIDDEN_REGISTERS,
			    REGISTER_LIMIT);
		read_uniform_state(reading, warp);
	}
	each_lane(each, lanes & ~warp->read_lanes) {
		struct core_owner owner = owner_of_lane(warp, each);
		uint32_t lane = (uint32_t)each;

		if (warp->register_count > 1 &&
		    !api->readRegisterRange(warp->device, warp->sm, warp->slot, lane, 0,
					    warp->register_count, values)) {
			core_writer_add(&reading->core, CUDA_REGISTERS, owner, values,
					warp->register_count * sizeof(*values));
			read_stack(reading, warp, lane, owner, values[1]);
		}
		values[SASS_PT] = 1;
		if (!api->readPredicates(warp->device, warp->sm, warp->slot, lane, SASS_PT, values))
			core_writer_add(&reading->core, CUDA_PREDICATES, owner, values,
					CUDA_PREDICATE_COUNT * sizeof(*values));
	}
	warp->read_lanes |= lanes;
}

struct live_stack {
	uint32_t depth, syscall_depth;
	uint64_t returns[CUDA_CALL_LIMIT];
};

static void read_calls(struct live_device *device, const struct live_warp *warp, uint64_t lane,
		       struct live_stack *stack)
{
	*stack = (struct live_stack){ 0 };
	/* A depth with no addresses shows that the stack is unknown. */
	if (device->api->readAllVirtualReturnAddresses(
		    device->id, warp->sm, warp->slot, (uint32_t)lane, stack->returns,
		    CUDA_CALL_LIMIT, &stack->depth, &stack->syscall_depth))
		*stack = (struct live_stack){ .depth = 1 };
}

static void write_calls(struct gpu_reading *reading, const struct live_warp *warp, uint32_t lanes,
			const struct live_stack *stack, struct cuda_lane_entry *entries)
{
	struct cuda_call_entry calls[CUDA_CALL_LIMIT];
	uint32_t count = MIN(stack->depth, CUDA_CALL_LIMIT), section = 0;

	for (uint32_t i = 0; i < count; i++) {
		calls[i] =
			(struct cuda_call_entry){ .return_address = stack->returns[i], .level = i };
		read_code(reading, stack->returns[i], &(uint8_t){ 0 }, 1);
	}
	each_lane(lane, lanes) {
		struct core_owner owner = owner_of_lane(warp, lane);

		entries[owner.entry].call_depth = stack->depth;
		entries[owner.entry].syscall_depth = stack->syscall_depth;
		if (section)
			core_writer_repeat(&reading->core, section, owner);
		else if (count)
			section = core_writer_add(&reading->core, CUDA_BACKTRACE, owner, calls,
						  count * sizeof(*calls));
	}
}

/* LANES are at one PC. If the first and the last have the same callers, all are taken to. */
static void read_part(struct live_device *device, struct live_warp *warp, uint32_t lanes,
		      uint64_t pc, struct cuda_lane_entry *entries)
{
	struct gpu_reading *reading = device->reading;
	uint64_t earlier = map_get(&reading->warps_at_pc, pc);
	struct live_stack first, last;

	read_calls(device, warp, (uint64_t)__builtin_ctz(lanes), &first);
	last = first;
	if (first.depth && lanes & (lanes - 1))
		read_calls(device, warp, 31 - (uint64_t)__builtin_clz(lanes), &last);
	if (!memcmp(&first, &last, sizeof(first))) {
		write_calls(reading, warp, lanes, &first, entries);
	} else {
		each_lane(lane, lanes) {
			read_calls(device, warp, lane, &last);
			write_calls(reading, warp, 1U << lane, &last, entries);
		}
	}
	map_put(&reading->warps_at_pc, pc, earlier + 1);
	if (earlier < SAMPLED_WARPS)
		read_lanes(reading, warp, lanes & -lanes);
}

static void read_warp(struct live_device *device, struct live_warp warp,
		      const struct cudbg_warp *state, const struct cudbg_convergence *convergence)
{
	struct gpu_reading *reading = device->reading;
	struct cuda_lane_entry entries[WARP_SIZE];
	size_t count = 0;

	warp.valid_lanes = state->valid_lanes;
	warp.lane_table = core_writer_add(&reading->core, CUDA_LANES, warp.owner, NULL, 0);
	each_lane(lane, warp.valid_lanes) {
		const struct cudbg_lane *own = &state->lanes[lane];

		entries[count++] = (struct cuda_lane_entry){
			own->pc, .lane = (uint32_t)lane,
			.thread = { own->thread[0], own->thread[1], own->thread[2] },
			.exception = own->exception,
			.state = convergence ? convergence->lane_states[lane] : 0
		};
	}
	for (uint32_t left = warp.valid_lanes, part; left; left &= ~part) {
		uint64_t pc = state->lanes[__builtin_ctz(left)].pc;

		part = 0;
		each_lane(lane, left)
			part |= (uint32_t)(state->lanes[lane].pc == pc) << lane;
		read_part(device, &warp, part, pc, entries);
	}
	if (state->has_error_pc)
		read_code(reading, state->error_pc, &(uint8_t){ 0 }, 1);
	if (convergence && state->active_lanes != state->valid_lanes)
		core_writer_add(&reading->core, CUDA_CONVERGENCE_BARRIERS, warp.owner,
				convergence->barriers, sizeof(convergence->barriers));
	core_writer_fill(&reading->core, warp.lane_table, entries, count * sizeof(*entries));
	vec_push(&reading->warps, warp);
}

/* Lists a context, and the module of one of its grids, if they are new. */
static struct live_module *add_module(struct live_device *device, const struct cudbg_grid *grid)
{
	struct gpu_reading *reading = device->reading;
	size_t context = 0;
	VEC(uint64_t) handles = { 0 };
	struct live_module *module = NULL;

	while (context < device->contexts.count &&
	       device->contexts.items[context].id != grid->context)
		context++;
	if (context == device->contexts.count) {
		vec_push(&device->contexts,
			 { grid->context, .device = device->id, .tid = grid->tid });
		vec_push(&device->module_tables,
			 core_writer_add(
				 &reading->core, CUDA_MODULES,
				 (struct core_owner){ device->context_table, (uint32_t)context },
				 NULL, 0));
	}

	uint32_t table = device->module_tables.items[context];

	vec_each(image, &reading->gpus->images) {
		if (image->context != grid->context || !image->size)
			continue;
		if (image->module == grid->module)
			module = use_module(reading, image,
					    (struct core_owner){ table, (uint32_t)handles.count });
		vec_push(&handles, image->module);
	}
	core_writer_fill(&reading->core, table, handles.items, handles.count * sizeof(uint64_t));
	free(handles.items);
	return module;
}

static void read_banks(struct live_device *device, struct cuda_grid_entry *grid,
		       const struct live_module *module)
{
	struct gpu_reading *reading = device->reading;
	struct core_owner owner = { device->grid_table, (uint32_t)(grid - device->grids.items) };
	struct address_range parameters =
		module ? cubin_parameter_range(&module->cubin, grid->entry) :
			 (struct address_range){ 0 };
	struct cuda_bank_entry banks[BANK_LIMIT] = { 0 };
	uint8_t bytes[UINT16_MAX];
	uint64_t windows[2];
	size_t count = 0;

	for (uint32_t number = 0; number < BANK_LIMIT; number++) {
		struct cuda_bank_entry *bank = &banks[count];

		bank->number = number;
		if (!device->api->getConstBankAddress(device->id, grid->id, number, &bank->address,
						      &bank->size) &&
		    bank->size)
			read_global(reading, banks[count++].address, NULL, bank->size);
	}
	core_writer_add(&reading->core, CUDA_CONSTANT_BANKS, owner, banks, count * sizeof(*banks));
	if (!count || banks[0].number)
		return;
	grid->parameters_offset = parameters.start;
	if (parameters.size && read_global(reading, banks[0].address + parameters.start, bytes,
					   parameters.size) == parameters.size)
		core_writer_add(&reading->core, CUDA_PARAMETERS, owner, bytes, parameters.size);
	if (device->sm_version > LAST_SM_WITH_WINDOWS ||
	    read_global(reading, banks[0].address + WINDOWS_AT, windows, sizeof(windows)) !=
		    sizeof(windows))
		return;
	vec_each(context, &device->contexts) {
		context->shared_window = windows[0];
		context->local_window = windows[1];
	}
}

static struct error *add_grid(struct live_device *device, uint64_t id, uint32_t register_count)
{
	struct cudbg_grid info;

	vec_each(grid, &device->grids)
		if (grid->id == id)
			return NULL;
	TRY(CUDBG(device->reading->gpus, getGridInfo, device->id, id, &info));

	const struct live_module *module = add_module(device, &info);
	struct cuda_grid_entry *grid =
		vec_push(&device->grids, { id, info.context, info.function, info.entry, info.module,
					   info.parent, .kernel_type = APPLICATION_KERNEL,
					   .origin = info.origin, .status = ACTIVE_GRID,
					   .register_count = register_count, .tid = info.tid });

	for (size_t axis = 0; axis < 3; axis++) {
		grid->grid_size[axis] = info.grid_size[axis];
		grid->block_size[axis] = info.block_size[axis];
		grid->cluster_size[axis] = info.cluster_size[axis];
	}
	read_code(device->reading, info.entry, &(uint8_t){ 0 }, 1);
	read_banks(device, grid, module);
	return NULL;
}

/* The warps of one SM. */
struct live_sm {
	uint32_t id;
	uint64_t valid;
	bool has_convergence;
	struct cudbg_warp warps[WARP_SLOTS];		  /* by slot */
	struct cudbg_convergence convergence[WARP_SLOTS]; /* of the valid ones, in order */
};

static void read_shared(struct live_device *device, uint32_t sm, uint32_t slot, uint32_t size,
			struct core_owner block)
{
	struct gpu_reading *reading = device->reading;
	AUTO_FREE void *bytes =
		size <= SHARED_BYTES_LIMIT - reading->shared_bytes ? xmalloc(size + 1) : NULL;

	if (!bytes)
		reading->advice =
			"the shared memory of its later blocks is past the 16 MiB that is kept";
	if (!bytes || !size || device->api->readSharedMemory(device->id, sm, slot, 0, bytes, size))
		return;
	reading->shared_bytes += size;
	core_writer_add(&reading->core, CUDA_SHARED_MEMORY, block, bytes, size);
}

static struct error *read_block(struct live_device *device, const struct live_sm *sm,
				uint64_t slots, struct core_owner block)
{
	struct core_writer *core = &device->reading->core;
	uint32_t first = (uint32_t)__builtin_ctzll(slots), count = 0;
	struct cuda_warp_entry entries[WARP_SLOTS];
	struct cudbg_resources resources;

	TRY(CUDBG(device->reading->gpus, readWarpResources, device->id, sm->id, first, &resources));
	TRY(add_grid(device, sm->warps[first].grid, resources.register_count));
	read_shared(device, sm->id, first, resources.shared_size, block);

	uint32_t table = core_writer_add(core, CUDA_WARPS, block, NULL, 0);

	each_lane(slot, slots) {
		const struct cudbg_warp *state = &sm->warps[slot];
		int rank = __builtin_popcountll(sm->valid & low_bits((unsigned)slot));

		read_warp(device,
			  (struct live_warp){ device->id, sm->id, (uint32_t)slot,
					      .owner = { table, count } },
			  state, sm->has_convergence ? &sm->convergence[rank] : NULL);
		entries[count++] =
			(struct cuda_warp_entry){ state->error_pc,
						  (uint32_t)slot,
						  state->valid_lanes,
						  state->active_lanes,
						  .has_error_pc = state->has_error_pc,
						  .register_count = resources.register_count,
						  .shared_size = resources.shared_size };
	}
	core_writer_fill(core, table, entries, count * sizeof(*entries));
	return NULL;
}

static struct error *read_sm(struct live_device *device, struct live_sm *sm,
			     struct core_owner owner)
{
	struct gpu_reading *reading = device->reading;
	uint32_t table = core_writer_add(&reading->core, CUDA_BLOCKS, owner, NULL, 0), count = 0;
	struct cuda_block_entry blocks[WARP_SLOTS];
	uint64_t left = 0;

	TRY(CUDBG(reading->gpus, readValidWarps, device->id, sm->id, &sm->valid));
	each_lane(slot, sm->valid) {
		TRY(CUDBG(reading->gpus, readWarpState, device->id, sm->id, (uint32_t)slot,
			  &sm->warps[slot]));
		left |= (uint64_t)(sm->warps[slot].valid_lanes != 0) << slot;
	}
	sm->has_convergence = left && !device->api->getCbuWarpState(
					      device->id, sm->id, sm->valid, sm->convergence,
					      (uint32_t)__builtin_popcountll(sm->valid));
	for (uint64_t slots; left; left &= ~slots, count++) {
		const struct cudbg_warp *first = &sm->warps[__builtin_ctzll(left)];

		slots = 0;
		each_lane(slot, left)
			if (sm->warps[slot].grid == first->grid &&
			    !memcmp(sm->warps[slot].block, first->block, sizeof(first->block)))
				slots |= UINT64_C(1) << slot;
		blocks[count] = (struct cuda_block_entry){ .grid = first->grid };
		memcpy(blocks[count].index, first->block, sizeof(first->block));
		memcpy(blocks[count].cluster_index, first->cluster, sizeof(first->cluster));
		TRY(read_block(device, sm, slots, (struct core_owner){ table, count }));
	}
	core_writer_fill(&reading->core, table, blocks, count * sizeof(*blocks));
	return NULL;
}

static void device_deinit(struct live_device *device)
{
	free(device->contexts.items);
	free(device->module_tables.items);
	free(device->grids.items);
}

static struct error *describe_device(struct cuda_attachment *gpus, struct cuda_device_entry *entry)
{
	char type[32] = "";

	TRY(CUDBG(gpus, getSmType, entry->id, type, sizeof(type) - 1));
	TRY(CUDBG(gpus, getNumSMs, entry->id, &entry->sm_count));
	TRY(CUDBG(gpus, getNumWarps, entry->id, &entry->warps_per_sm));
	TRY(CUDBG(gpus, getNumUniformRegisters, entry->id, &entry->uniform_registers));

	unsigned long version = strtoul(type + strlen("sm_"), NULL, 10);

	entry->major = (uint32_t)(version / 10);
	entry->minor = (uint32_t)(version % 10);
	entry->lanes_per_warp = WARP_SIZE;
	entry->registers_per_lane = REGISTER_LIMIT;
	entry->predicates_per_lane = entry->uniform_predicates = CUDA_PREDICATE_COUNT;
	entry->instruction_size = SASS_SIZE;
	return NULL;
}

static struct error *read_device(struct gpu_reading *reading, struct core_owner owner,
				 struct cuda_device_entry *entry)
{
	struct core_writer *core = &reading->core;

	TRY(describe_device(reading->gpus, entry));

	CLEANUP(device_deinit)
	struct live_device device = { reading, &reading->gpus->api, entry->id,
				      .sm_version = entry->major * 10 + entry->minor };
	AUTO_FREE struct cuda_sm_entry *sms = xcalloc(entry->sm_count + 1, sizeof(*sms));
	AUTO_FREE struct live_sm *sm = xcalloc(1, sizeof(*sm));

	entry->isa = core_writer_add_string(core, xasprintf("sm_%u", device.sm_version));
	device.context_table = core_writer_add(core, CUDA_CONTEXTS, owner, NULL, 0);
	device.grid_table = core_writer_add(core, CUDA_GRIDS, owner, NULL, 0);

	uint32_t sm_table = core_writer_add(core, CUDA_SMS, owner, NULL, 0);

	for (; sm->id < entry->sm_count; sm->id++) {
		sms[sm->id].id = sm->id;
		TRY(read_sm(&device, sm, (struct core_owner){ sm_table, sm->id }));
	}
	core_writer_fill(core, sm_table, sms, entry->sm_count * sizeof(*sms));
	core_writer_fill(core, device.context_table, device.contexts.items,
			 device.contexts.count * sizeof(*device.contexts.items));
	core_writer_fill(core, device.grid_table, device.grids.items,
			 device.grids.count * sizeof(*device.grids.items));
	return NULL;
}

struct error *read_devices(struct gpu_reading *reading)
{
	uint32_t count = reading->gpus->device_count;
	AUTO_FREE struct cuda_device_entry *entries = xcalloc(count + 1, sizeof(*entries));
	uint32_t table =
		core_writer_add(&reading->core, CUDA_DEVICES, (struct core_owner){ 0 }, NULL, 0);

	for (uint32_t id = 0; id < count; id++) {
		entries[id].id = id;
		TRY(read_device(reading, (struct core_owner){ table, id }, &entries[id]));
	}
	core_writer_fill(&reading->core, table, entries, count * sizeof(*entries));
	return NULL;
}
