/* The debug interface of AMD's compute driver. Distributions' kernel headers predate it. */
#pragma once

#include <stdint.h>

#define KFD_DEVICE_PATH "/dev/kfd"
#define KFD_IOCTL_GET_VERSION 0x80084b01UL
#define KFD_IOCTL_DEBUG 0xc0204b26UL

enum { KFD_MAJOR = 1, KFD_OLDEST_MINOR = 13 };

struct kfd_version {
	uint32_t major, minor;
};

enum kfd_debug_op {
	KFD_OP_ENABLE = 0,
	KFD_OP_DISABLE = 1,
	KFD_OP_SEND_RUNTIME_EVENT = 2,
	KFD_OP_SET_EXCEPTIONS_ENABLED = 3,
	KFD_OP_SET_LAUNCH_OVERRIDE = 4,
	KFD_OP_SET_LAUNCH_MODE = 5,
	KFD_OP_SUSPEND_QUEUES = 6,
	KFD_OP_RESUME_QUEUES = 7,
	KFD_OP_SET_WATCH = 8,
	KFD_OP_CLEAR_WATCH = 9,
	KFD_OP_SET_FLAGS = 10,
	KFD_OP_QUERY_EVENT = 11,
	KFD_OP_QUERY_EXCEPTION_INFO = 12,
	KFD_OP_QUEUE_SNAPSHOT = 13,
	KFD_OP_DEVICE_SNAPSHOT = 14,
};

enum kfd_exception {
	KFD_EXCEPTION_WAVE_ABORT = 1,
	KFD_EXCEPTION_WAVE_TRAP = 2,
	KFD_EXCEPTION_WAVE_MATH = 3,
	KFD_EXCEPTION_WAVE_ILLEGAL_INSTRUCTION = 4,
	KFD_EXCEPTION_WAVE_MEMORY_VIOLATION = 5,
	KFD_EXCEPTION_WAVE_APERTURE_VIOLATION = 6,
	KFD_EXCEPTION_QUEUE_PREEMPTION = 30,
	KFD_EXCEPTION_QUEUE_NEW = 31,
	KFD_EXCEPTION_DEVICE_QUEUE_DELETE = 32,
	KFD_EXCEPTION_DEVICE_MEMORY_VIOLATION = 33,
	KFD_EXCEPTION_DEVICE_RAS = 34,
	KFD_EXCEPTION_DEVICE_FATAL_HALT = 35,
	KFD_EXCEPTION_DEVICE_NEW = 36,
	KFD_EXCEPTION_PROCESS_RUNTIME = 48,
	KFD_EXCEPTION_PROCESS_DEVICE_REMOVE = 49,
};

#define KFD_EXCEPTION_MASK(code) (UINT64_C(1) << ((code)-1))

/* Suspending and resuming set these in the ids of the queues that they could not handle. */
#define KFD_QUEUE_ID_ERROR (UINT32_C(1) << 30)
#define KFD_QUEUE_ID_INVALID (UINT32_C(1) << 31)

#define KFD_CAPABILITY_DEBUG UINT32_C(0x8000)
#define KFD_CAPABILITY_DEBUG_FIRMWARE UINT32_C(0x20000000)
/* In debug_prop: waves record their identity even without the runtime's ttmp_setup. */
#define KFD_DEBUG_PROP_IDENTITY UINT32_C(0x400)

struct kfd_debug_args {
	uint32_t pid, op;
	union {
		struct {
			uint64_t exception_mask, runtime_info;
			uint32_t runtime_info_size, notifier_fd;
		} enable;
		/* To send, query or subscribe. A query gives the bits to clear and gets those
		 * raised. */
		struct {
			uint64_t exception_mask;
			uint32_t gpu_id, queue_id;
		} event;
		struct {
			uint64_t clear_mask, queue_ids;
			uint32_t count, grace_period;
		} suspend;
		struct {
			uint64_t queue_ids;
			uint32_t count;
		} resume;
		struct {
			uint64_t buffer;
			uint32_t size, source_id, code, clear;
		} exception_info;
		/* Entries are spaced by the entry_size that went in, not the one that comes back.
		 */
		struct {
			uint64_t clear_mask, buffer;
			uint32_t count, entry_size;
		} snapshot;
	};
};

enum kfd_runtime_state {
	KFD_RUNTIME_DISABLED,
	KFD_RUNTIME_ENABLED,
	KFD_RUNTIME_BUSY,
	KFD_RUNTIME_ERROR,
};

struct kfd_runtime_info {
	uint64_t r_debug;
	uint32_t runtime_state, ttmp_setup;
};

enum kfd_queue_type { KFD_QUEUE_PM4, KFD_QUEUE_SDMA, KFD_QUEUE_AQL, KFD_QUEUE_SDMA_XGMI };

struct kfd_queue_entry {
	uint64_t exception_status;
	uint64_t ring_base, write_index_address, read_index_address, save_area;
	uint32_t queue_id, gpu_id;
	uint32_t ring_size; /* in bytes */
	uint32_t type;
	uint32_t save_area_size; /* of one XCC */
	uint32_t reserved;
};

/* Older drivers' entries end before capability2. */
enum { KFD_OLD_DEVICE_ENTRY_SIZE = 120 };

struct kfd_device_entry {
	uint64_t exception_status;
	uint64_t lds_base, lds_limit, scratch_base, scratch_limit, gpuvm_base, gpuvm_limit;
	uint32_t gpu_id, location_id, vendor_id, device_id, revision_id;
	uint32_t subsystem_vendor_id, subsystem_device_id, fw_version, gfx_target_version;
	uint32_t simd_count, max_waves_per_simd, array_count, simd_arrays_per_engine, num_xcc;
	uint32_t capability, debug_prop, capability2, padding;
};

/* Starts each XCC's part of a save area. Offsets count from here. */
struct kfd_save_area_header {
	uint32_t control_stack_offset, control_stack_size;
	uint32_t wave_state_end, wave_state_size;
	uint32_t debugger_offset, debugger_size;
	uint64_t error_word;
	uint32_t error_event_id, reserved;
};

_Static_assert(sizeof(struct kfd_debug_args) == 32, "the driver's layout");
_Static_assert(sizeof(struct kfd_queue_entry) == 64, "the driver's layout");
_Static_assert(sizeof(struct kfd_device_entry) == 128, "the driver's layout");
_Static_assert(sizeof(struct kfd_save_area_header) == 40, "the driver's layout");
