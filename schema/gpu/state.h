/* A process's GPUs, queues, dispatches and waves, whoever made the GPU. The terms are AMD's: a
 * warp is a wave, a block is a workgroup, a grid is a dispatch, and shared memory is LDS.
 * Registers, LDS and scratch stay in the snapshot's memory, at the addresses given here. */
#pragma once

#include "schema/base/error.h"
#include "schema/base/memory.h"

enum { MAX_LANES = 64 };

/* Each is for a whole process. What lies past one is left out, with a problem. */
enum {
	GPU_WAVE_LIMIT = 1 << 20,
	GPU_PACKET_LIMIT = 1 << 18,
	GPU_CODE_OBJECT_LIMIT = 1 << 16,
	GPU_PROBLEM_LIMIT = 100,
};

enum packet_type {
	PACKET_VENDOR,
	PACKET_INVALID, /* not yet written, or already launched */
	PACKET_DISPATCH,
	PACKET_BARRIER_AND,
	PACKET_AGENT_DISPATCH,
	PACKET_BARRIER_OR,
};

enum { PACKET_SIZE = 64, PACKET_DEPENDENCIES = 5, SIGNAL_VALUE_OFFSET = 8 };

struct gpu_device {
	const struct gpu_vendor *vendor;
	const struct gpu_family *family; /* opaque outside the vendor's folders; may be NULL */
	char target[16];		 /* such as "gfx942" */
	bool is_decoded, can_replay;
	uint32_t gpu_id, simd_count, max_waves_per_simd;
	uint32_t lane_count; /* of a wave, unless its kernel asks for more */
	uint32_t xcc_count;  /* 0 if the vendor has no such dies */
	struct address_range lds_aperture, private_aperture;
	bool records_identity; /* waves carry their coordinates and packet */
	uint32_t engine_count; /* shader engines in one XCC */
};

struct gpu_queue {
	const struct gpu_device *device;
	uint32_t queue_id;
	const char *type; /* as in the `queues` table */
	uint64_t exception_status;
	struct address_range ring; /* size 0 if the vendor shows none */
	bool indices_known;
	uint64_t read_index, write_index;
	size_t first_dispatch, dispatch_count; /* in gpu_state.dispatches */
	/* Set if only one packet can have waves; it serves waves that record no identity. */
	const struct gpu_dispatch *sole_dispatch;
	bool waves_known; /* a wave that is not listed is not resident */
};

/* A packet between a queue's read and write indices. */
struct gpu_dispatch {
	const struct gpu_queue *queue;
	uint64_t packet_id, address;
	uint8_t packet_type;
	uint64_t grid_size[3]; /* in work-items */
	uint32_t workgroup_size[3];
	uint8_t cluster_size[3]; /* in workgroups; 0 if the packet has no such field */
	uint32_t private_size, lds_size;
	uint64_t kernel_descriptor, kernarg, completion_signal;
	uint64_t kernel_entry;		  /* 0 if unknown */
	uint32_t kernarg_size;		  /* 0 if unknown */
	const struct kernel_info *kernel; /* NULL if unknown */
	bool asks_for_wgp_mode;		  /* on a Radeon, a workgroup may span two compute units */
	uint64_t dependencies[PACKET_DEPENDENCIES]; /* a barrier packet's signals, or 0 */
};

struct gpu_workgroup {
	const struct gpu_queue *queue;
	size_t first_wave, wave_count; /* in gpu_state.waves */
	struct address_range lds;
};

/* Where one wave's saved state lies. Only its vendor knows the layout at each address. */
struct wave_slot {
	const struct gpu_workgroup *workgroup;
	struct address_range record;
	uint64_t vgprs, agprs, sgprs, hwregs;
	uint16_t vgpr_count, agpr_count, sgpr_count;
	uint8_t lane_count;
	bool is_continuation; /* more lanes of the wave before it, which are at another PC */
	struct address_range scratch; /* size 0 if it has none */
};

struct gpu_code_object {
	char *uri;
	uint64_t load_bias;
};

enum gpu_range_kind {
	GPU_RANGE_HOST,	   /* shares its page with the process's other data: keep exactly this */
	GPU_RANGE_PADDING, /* AMD's reader overreads into it: store zeros, never its bytes */
	GPU_RANGE_QUEUE,   /* queue fields, packets, kernel descriptors, arguments and signals */
	GPU_RANGE_CONTROL, /* a save area's header or control stack */
	GPU_RANGE_WAVES,   /* the used wave records of one XCC */
	GPU_RANGE_SCRATCH, /* of one live wave */
};

struct gpu_range {
	struct address_range range;
	enum gpu_range_kind kind;
};

struct gpu_state {
	uint32_t runtime_version; /* 0 if unknown */
	/* What a capture must keep, even of an unknown GPU. Unsorted; they may overlap. */
	VEC(struct gpu_range) ranges;
	VEC(struct gpu_device) devices;
	VEC(struct gpu_queue) queues;
	VEC(struct gpu_dispatch) dispatches;
	VEC(struct gpu_workgroup) workgroups;
	VEC(struct wave_slot) waves; /* neighbours here are neighbours in memory */
	VEC(struct gpu_code_object) code_objects;
	VEC(char *) problems; /* what could not be decoded, and why */
	void *vendor_state;
	void (*destroy_vendor_state)(void *vendor_state); /* may be NULL */
};

void gpu_state_deinit(struct gpu_state *state);

/* The last one that is loaded at or below ADDRESS, or NULL. The list gives no sizes. */
const struct gpu_code_object *gpu_code_object_below(const struct gpu_state *state,
						    uint64_t address);
