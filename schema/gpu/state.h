/* Devices, queues, dispatches and the places of waves, decoded from the AMDGPU note and memory. */
#pragma once

#include "schema/base/error.h"
#include "schema/base/memory.h"
#include "schema/gpu/family.h"

struct gpu_device {
	const struct gpu_family *family; /* NULL if unknown */
	char target[16];		 /* such as "gfx942" */
	uint32_t gpu_id, xcc_count, simd_count, max_waves_per_simd;
	struct address_range lds_aperture, private_aperture;
	bool records_identity; /* waves carry their coordinates and packet */
};

struct gpu_queue {
	const struct gpu_device *device;
	uint32_t queue_id, type;
	uint64_t exception_status;
	struct address_range ring;
	bool indices_known;
	uint64_t read_index, write_index;
};

/* A packet between a queue's read and write indices. */
struct gpu_dispatch {
	const struct gpu_queue *queue;
	uint64_t packet_id, address;
	uint8_t packet_type;
	uint32_t grid_size[3], workgroup_size[3]; /* in work-items */
	uint32_t private_size, lds_size;
	uint64_t kernel_descriptor, kernarg, completion_signal;
	uint64_t kernel_entry; /* 0 if unknown */
};

struct gpu_workgroup {
	const struct gpu_queue *queue;
	size_t first_wave, wave_count; /* in gpu_state.waves */
	struct address_range lds;
};

/* Where one wave's saved state lies. The control stack alone gives this. */
struct wave_slot {
	const struct gpu_workgroup *workgroup;
	struct address_range record;
	uint64_t vgprs, agprs, sgprs, hwregs;
	uint16_t vgpr_count, agpr_count, sgpr_count;
	uint8_t lane_count;
	struct address_range scratch; /* size 0 if it has none */
};

struct gpu_code_object {
	char *uri;
	uint64_t load_bias;
};

struct gpu_state {
	VEC(struct gpu_device) devices;
	VEC(struct gpu_queue) queues;
	VEC(struct gpu_dispatch) dispatches;
	VEC(struct gpu_workgroup) workgroups;
	VEC(struct wave_slot) waves; /* neighbours here are neighbours in memory */
	VEC(struct gpu_code_object) code_objects;
	VEC(char *) problems; /* what could not be decoded, and why */
};

/* Fails only if the note is unusable. Reads no wave record, so that a caller can visit each of
 * them once, from any thread. Reads exactly the bytes that it needs. */
MUST_CHECK struct error *gpu_state_decode(const void *note, size_t note_size, struct memory *memory,
					  struct gpu_state *state);
void gpu_state_deinit(struct gpu_state *state);
