/* The AMDGPU core note: what the driver says of a process's runtime, devices and queues. */
#pragma once

#include "schema/amdgpu/kfd.h"
#include "schema/base/error.h"

#define GPU_NOTE_OWNER "AMDGPU"
enum { GPU_NOTE_TYPE = 33, GPU_DEVICE_LIMIT = 1024, GPU_QUEUE_LIMIT = 16384 };

struct gpu_note {
	struct kfd_version version;
	struct kfd_runtime_info runtime;
	VEC(struct kfd_device_entry) devices;
	VEC(struct kfd_queue_entry) queues; /* readers take each one for suspended */
};

/* The note's descriptor, which the caller frees. */
void *gpu_note_build(const struct gpu_note *note, size_t *size);
MUST_CHECK struct error *gpu_note_parse(const void *data, size_t size, struct gpu_note *note);
void gpu_note_deinit(struct gpu_note *note);
