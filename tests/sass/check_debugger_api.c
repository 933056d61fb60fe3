/* Compares capture's declarations with NVIDIA's own, which cuda-gdb 13.1 installs. It passes if it
 * compiles: cc -fsyntax-only -I. -I CUDA_INCLUDE tests/sass/check_debugger_api.c */
#if __has_include(<cudadebugger.h>)
#include <stddef.h>

#include "schema/nvidia/debugger_api.h"
#include "schema/nvidia/format.h"

#include <cudacoredump.h>
#include <cudadebugger.h>

#define SAME(a, b) _Static_assert((size_t)(a) == (size_t)(b), #a);
#define FIELD(ours, name, theirs, their_name) \
	SAME(offsetof(struct ours, name), offsetof(theirs, their_name))
#define PLACE(place, name, ...) \
	SAME((place) * sizeof(cudbg_call), offsetof(struct CUDBGAPI_st, name))

CUDBG_CALLS(PLACE)
SAME(CUDBG_CALL_COUNT * sizeof(cudbg_call), sizeof(struct CUDBGAPI_st))
SAME(CUDBG_REVISION, CUDBG_API_VERSION_REVISION)
SAME(CUDBG_NOT_ATTACHABLE_NOW, CUDBG_ERROR_ATTACH_NOT_POSSIBLE)
SAME(CUDBG_IS_SUSPENDED, CUDBG_ERROR_SUSPENDED_DEVICE)
SAME(CUDBG_IS_RUNNING, CUDBG_ERROR_RUNNING_DEVICE)
SAME(CUDBG_SYNC_QUEUE, CUDBG_EVENT_QUEUE_TYPE_SYNC)
SAME(CUDBG_RELOCATED, CUDBG_ELF_IMAGE_TYPE_RELOCATED)
SAME(CUDBG_IMAGE_LOADED, CUDBG_EVENT_ELF_IMAGE_LOADED)
SAME(CUDBG_IMAGE_UNLOADED, CUDBG_EVENT_ELF_IMAGE_UNLOADED)
SAME(CUDBG_ATTACHED, CUDBG_EVENT_ATTACH_COMPLETE)
SAME(CUDBG_DETACHED, CUDBG_EVENT_DETACH_COMPLETE)
SAME(sizeof(struct cudbg_event), sizeof(CUDBGEvent))
FIELD(cudbg_event, module, CUDBGEvent, cases.elfImageLoaded.module)
FIELD(cudbg_event, handle, CUDBGEvent, cases.elfImageLoaded.handle)
SAME(sizeof(struct cudbg_warp) >= sizeof(CUDBGWarpState), true)
FIELD(cudbg_warp, has_error_pc, CUDBGWarpState, errorPCValid)
FIELD(cudbg_warp, lanes[31].exception, CUDBGWarpState, lane[31].exception)
FIELD(cudbg_warp, cluster, CUDBGWarpState, clusterIdx)
FIELD(cudbg_resources, register_count, CUDBGWarpResources, numRegisters)
SAME(sizeof(struct cudbg_convergence), sizeof(CUDBGCbuWarpState))
FIELD(cudbg_convergence, lane_states, CUDBGCbuWarpState, threadState)
SAME(sizeof(struct cudbg_grid), sizeof(CUDBGGridInfo))
FIELD(cudbg_grid, entry, CUDBGGridInfo, functionEntry)
FIELD(cudbg_grid, cluster_size, CUDBGGridInfo, clusterDim)
SAME(CUDA_LANE_FIRST_BLOCKED, CUDBG_CBU_THREAD_STATE_BLOCKEDPLUS)
SAME(CUDA_LANE_LAST_BLOCKED, CUDBG_CBU_THREAD_STATE_BLOCKEDB15)
FIELD(cuda_device_entry, uniform_predicates, CudbgDeviceTableEntry, numUniformPredicatesPrWarp)
FIELD(cuda_grid_entry, cluster_size, CudbgGridTableEntry, clusterDimX)
FIELD(cuda_warp_entry, shared_size, CudbgWarpTableEntry, sharedMemSize)
FIELD(cuda_lane_entry, state, CudbgThreadTableEntry, cbuThreadState)
FIELD(cuda_metadata_entry, time, CudbgMetaDataEntry, timestamp)
#endif
