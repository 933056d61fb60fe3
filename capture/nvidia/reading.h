/* What the steps of read_gpus.h share. Private to this folder. */
#pragma once

#include "capture/nvidia/core_writer.h"
#include "capture/nvidia/read_gpus.h"
#include "schema/base/ranges.h"
#include "schema/nvidia/cubin.h"

/* Bytes in our own memory, from address 0. */
struct buffer_memory {
	struct memory memory;
	uint8_t *bytes;
	size_t size;
};

/* A cubin that has been fetched. */
struct live_module {
	const struct cudbg_event *event;
	struct core_owner owner; /* all zeros unless a grid is in it */
	struct buffer_memory image;
	struct cubin cubin;
	bool *is_used; /* for each of its sections */
};

struct live_warp {
	uint32_t device, sm, slot;
	struct core_owner owner;
	uint32_t lane_table, valid_lanes;
	uint32_t read_lanes; /* whose registers are in the core */
	uint32_t register_count;
};

struct gpu_reading {
	struct cuda_attachment *gpus;
	struct core_writer core;
	VEC(struct live_module *) fetched;
	VEC(struct live_module *) modules; /* those of them that are in use */
	VEC(struct live_warp) warps;	   /* in the order of the core's */
	struct map warps_at_pc;
	/* Global memory, by address: a chunk's bytes, or the reading if it cannot be read. */
	struct map chunks;
	struct ranges kept;
	struct map kept_sizes; /* by their starts */
	uint64_t shared_bytes;
	uint32_t wave_count;
	int64_t pe;
	const char *advice;
};

/* In read_warps.c. */
MUST_CHECK struct error *read_devices(struct gpu_reading *reading);
/* Those of LANES that have not been read. */
void read_lanes(struct gpu_reading *reading, struct live_warp *warp, uint32_t lanes);

/* In read_memory.c. Global memory is read once, and whatever is read is kept. */
size_t read_global(struct gpu_reading *reading, uint64_t address, void *out, size_t size);
/* Keeps memory that only may be of use, unless it is the host's. */
void keep_window(struct gpu_reading *reading, uint64_t address, size_t size);
void write_global(struct gpu_reading *reading);

/* In read_code.c. NCCL's cubin has 105 MB, so such are fetched before the pause, in case. */
void fetch_large_images(struct gpu_reading *reading);
/* NULL if the module's cubin cannot be had. */
struct live_module *use_module(struct gpu_reading *reading, const struct cudbg_event *image,
			       struct core_owner owner);
/* Whatever function is read is kept. Returns 0 if no module in use has code there. */
size_t read_code(struct gpu_reading *reading, uint64_t address, void *out, size_t size);
void write_modules(struct gpu_reading *reading);
