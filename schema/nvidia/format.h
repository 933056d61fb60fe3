/* The core that NVIDIA's driver and cuda-gdb write; NVIDIA's cudacoredump.h is the authority.
 *
 * It is an ELF file of sections, which form a tree: sh_link names the parent's table, and sh_info
 * the entry in it. Devices hold contexts, grids and SMs. An SM holds blocks, a block warps, and a
 * warp lanes. Entries grow with the driver, so a field that an older one lacks reads as 0. */
#pragma once

#include <stdint.h>

enum { WARP_SIZE = 32, CUDA_PREDICATE_COUNT = 8 };

/* Less SHT_LOUSER. */
enum cuda_section_type {
	CUDA_OTHER,
	CUDA_MANAGED_MEMORY,
	CUDA_GLOBAL_MEMORY,
	CUDA_LOCAL_MEMORY,
	CUDA_SHARED_MEMORY,
	CUDA_REGISTERS,
	CUDA_UNRELOCATED_IMAGE,
	CUDA_IMAGE,
	CUDA_BACKTRACE,
	CUDA_DEVICES,
	CUDA_CONTEXTS,
	CUDA_SMS,
	CUDA_GRIDS,
	CUDA_BLOCKS,
	CUDA_WARPS,
	CUDA_LANES,
	CUDA_MODULES,
	CUDA_PREDICATES,
	CUDA_PARAMETERS,
	CUDA_UNIFORM_REGISTERS,
	CUDA_UNIFORM_PREDICATES,
	CUDA_CONSTANT_BANKS,
	CUDA_METADATA,
	CUDA_CONVERGENCE_BARRIERS,
	CUDA_SECTION_TYPES
};

struct cuda_device_entry {
	uint64_t name, chip, isa; /* in .strtab */
	uint32_t id, pci_bus, pci_device;
	uint32_t sm_count, warps_per_sm, lanes_per_warp, registers_per_lane, predicates_per_lane;
	uint32_t major, minor, instruction_size, status;
	uint32_t uniform_registers, uniform_predicates;
};

struct cuda_context_entry {
	uint64_t id, shared_window, local_window, global_window;
	uint32_t device, tid;
};

struct cuda_grid_entry {
	uint64_t id, context, function, entry, module, parent, parameters_offset;
	uint32_t kernel_type, origin, status, register_count;
	uint32_t grid_size[3], block_size[3]; /* in blocks, and in threads */
	uint32_t is_blocking, tid;
	uint32_t cluster_size[3], padding; /* since driver 525 */
};

struct cuda_bank_entry {
	uint64_t address;
	uint32_t size, number;
};

struct cuda_sm_entry {
	uint32_t id, padding;
	uint32_t exception, has_error_pc; /* since driver 555 */
	uint64_t error_pc;
};

struct cuda_block_entry {
	uint64_t grid;
	uint32_t index[3], padding;
	uint32_t cluster_index[3], more_padding; /* since driver 525 */
};

struct cuda_warp_entry {
	uint64_t error_pc;
	uint32_t id, valid_lanes, active_lanes, is_at_breakpoint, has_error_pc, padding;
	uint32_t register_count, more_padding; /* since driver 525 */
	uint32_t shared_size, last_padding;    /* since driver 570 */
};

/* Every later state also means that the lane waits for others of its warp. */
enum { CUDA_LANE_FIRST_BLOCKED = 6, CUDA_LANE_LAST_BLOCKED = 24 };

struct cuda_lane_entry {
	uint64_t pc, function_offset;
	uint32_t lane, thread[3];
	uint32_t exception, call_depth, syscall_depth, condition_code;
	uint32_t state, padding; /* since driver 575 */
};

struct cuda_call_entry {
	uint64_t function_offset, return_address;
	uint32_t level, padding;
};

/* Since driver 565. */
struct cuda_metadata_entry {
	uint64_t generator; /* in .strtab */
	uint32_t driver_version[2], cuda_version[2], flags;
	uint32_t time; /* in seconds since 1970 */
};
