/* The memory of a live process, read in the only way that is safe for GPU memory: through
 * /proc/PID/mem, one mapping at a time. Any number of threads may read at once. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "schema/base/map.h"
#include "schema/base/ranges.h"
#include "schema/host/maps.h"

/* Whose data lies at an address, which decides how much around it a default dump may keep. Pinned
 * host memory counts as the host's: no flag tells it from heap pages that a NIC has registered. */
enum owner {
	OWNER_NONE,   /* never read */
	OWNER_HOST,   /* may be the host's stack, heap or variables */
	OWNER_SHARED, /* a shared file or segment */
	OWNER_GPU,    /* a buffer of the GPU driver's, or the symmetric heap */
};

struct live_memory {
	struct memory memory;
	pid_t pid;
	int fd;
	struct host_maps maps;
	struct map devices;		     /* the ends of such mappings, by their starts */
	struct address_range symmetric_heap; /* its whole pages */
	atomic_bool has_gone;		     /* a read found that the process had exited */
	int staging_lock;		     /* or -1 */
	pthread_mutex_t staging_mutex;
};

MUST_CHECK struct error *live_memory_open(pid_t pid, struct live_memory *live);
/* Learns which devices lie outside /dev. This takes time in proportion to the process's size, so it
 * is not for the pause. */
void live_memory_find_devices(struct live_memory *live);
/* amdgpu copies a whole page of VRAM through a staging page that all readers of that GPU share and
 * nothing locks, so two readers can get each other's bytes. VRAM is therefore read in half pages,
 * which go over the bus and are slower. This lets large reads use whole pages while they hold a
 * lock on LOCK_FILE, which every shmemcap on the node must name. */
void live_memory_allow_staging(struct live_memory *live, const char *lock_file);
/* Catches up with new mappings, and with an exec. No read may be under way. */
MUST_CHECK struct error *live_memory_refresh(struct live_memory *live);
/* Accepts all zeros. */
void live_memory_close(struct live_memory *live);

enum owner live_mapping_owner(const struct live_memory *live, const struct mapping *mapping);
enum owner live_owner_at(const struct live_memory *live, uint64_t address);
/* Adds the parts of RANGE whose owner is LEAST or above, in the order of the enumeration. */
void live_clip(const struct live_memory *live, struct address_range range, enum owner least,
	       struct ranges *parts);
