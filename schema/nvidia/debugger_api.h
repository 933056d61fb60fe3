/* The part of NVIDIA's debugger API that is used, as revision 167 of cudadebugger.h lays it out.
 * tests/sass/check_debugger_api.c compares the two. Every call returns 0 or an error's number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CUDBG_MAJOR = 13, CUDBG_MINOR = 1, CUDBG_REVISION = 167, CUDBG_CALL_COUNT = 149 };
enum { CUDBG_IS_SUSPENDED = 0xf, CUDBG_IS_RUNNING = 0x10, CUDBG_NOT_ATTACHABLE_NOW = 0x28 };
enum { CUDBG_RELOCATED = 1 };
enum { CUDBG_SYNC_QUEUE, CUDBG_QUEUE_COUNT = 2 };
enum {
	CUDBG_IMAGE_LOADED = 1,
	CUDBG_ATTACHED = 10,
	CUDBG_DETACHED = 11,
	CUDBG_IMAGE_UNLOADED = 12,
};

struct cudbg_event {
	uint32_t kind, device; /* the rest is that of an image */
	uint64_t context, module, size, handle;
	uint8_t unused[52];
} __attribute__((packed));

struct cudbg_warp {
	uint64_t grid, error_pc;
	uint32_t block[3], valid_lanes, active_lanes, has_error_pc;
	struct cudbg_lane {
		uint64_t pc;
		uint32_t thread[3], exception;
	} lanes[32];
	uint32_t cluster[3], unused[9];
};

struct cudbg_resources {
	uint32_t shared_size, register_count;
};

struct cudbg_convergence {
	uint32_t unused[3], barriers[16], lane_states[32];
};

struct cudbg_grid {
	uint32_t device;
	uint64_t id;
	uint32_t tid;
	uint64_t context, module, function, entry;
	uint32_t grid_size[3], block_size[3], type;
	uint64_t parent;
	uint32_t origin, cluster_size[3], unused[3];
} __attribute__((packed));

#define CUDBG_WARP uint32_t device, uint32_t sm, uint32_t warp
#define CUDBG_LANE CUDBG_WARP, uint32_t lane

/* Each call's place in the table that cudbgGetAPI() gives, its name and its parameters. */
#define CUDBG_CALLS(X)                                                                         \
	X(0, initialize, void)                                                                 \
	X(1, finalize, void)                                                                   \
	X(2, suspendDevice, uint32_t device)                                                   \
	X(3, resumeDevice, uint32_t device)                                                    \
	X(11, readValidWarps, uint32_t device, uint32_t sm, uint64_t *mask)                    \
	X(18, readSharedMemory, CUDBG_WARP, uint64_t address, void *out, uint32_t size)        \
	X(19, readLocalMemory, CUDBG_LANE, uint64_t address, void *out, uint32_t size)         \
	X(34, getSmType, uint32_t device, char *out, uint32_t size)                            \
	X(35, getNumDevices, uint32_t *count)                                                  \
	X(36, getNumSMs, uint32_t device, uint32_t *count)                                     \
	X(37, getNumWarps, uint32_t device, uint32_t *count)                                   \
	X(73, setNotifyNewEventCallback41, void (*notify)(void *data))                         \
	X(76, clearAttachState, void)                                                          \
	X(79, acknowledgeSyncEvents, void)                                                     \
	X(94, getNextEvent, uint32_t queue, struct cudbg_event *event)                         \
	X(95, getElfImageByHandle, uint32_t device, uint64_t handle, uint32_t type, void *out, \
	  uint64_t size)                                                                       \
	X(98, readRegisterRange, CUDBG_LANE, uint32_t first, uint32_t count, uint32_t *out)    \
	X(101, readGlobalMemory, uint64_t address, void *out, uint32_t size)                   \
	X(105, requestCleanupOnDetach, uint32_t resume_flag)                                   \
	X(106, readPredicates, CUDBG_LANE, uint32_t count, uint32_t *out)                      \
	X(114, getNumUniformRegisters, uint32_t device, uint32_t *count)                       \
	X(115, readUniformRegisterRange, CUDBG_WARP, uint32_t first, uint32_t count,           \
	  uint32_t *out)                                                                       \
	X(118, readUniformPredicates, CUDBG_WARP, uint32_t count, uint32_t *out)               \
	X(131, getConstBankAddress, uint32_t device, uint64_t grid, uint32_t bank,             \
	  uint64_t *address, uint32_t *size)                                                   \
	X(133, readAllVirtualReturnAddresses, CUDBG_LANE, uint64_t *out, uint32_t limit,       \
	  uint32_t *depth, uint32_t *syscall_depth)                                            \
	X(137, getGridInfo, uint32_t device, uint64_t grid, struct cudbg_grid *out)            \
	X(141, readWarpResources, CUDBG_WARP, struct cudbg_resources *out)                     \
	X(142, getCbuWarpState, uint32_t device, uint32_t sm, uint64_t warps,                  \
	  struct cudbg_convergence *out, uint32_t count)                                       \
	X(143, readWarpState, CUDBG_WARP, struct cudbg_warp *out)

typedef void (*cudbg_call)(void);

#define CUDBG_MEMBER(place, name, ...) uint32_t (*name)(__VA_ARGS__);
struct cudbg_api {
	CUDBG_CALLS(CUDBG_MEMBER)
};
