/* One attachment to a CUDA process through NVIDIA's debugger API. The API is a library that may
 * crash, so only a worker process uses this; see guard.h. */
#pragma once

#include <sys/types.h>

#include "schema/host/maps.h"
#include "schema/nvidia/debugger_api.h"

struct cuda_attachment {
	pid_t pid;
	const struct host_maps *maps;
	/* A socket to the guard, which takes the address of one of the target's functions, has the
	 * target call it, and answers with a bool. */
	int guard;

	struct cudbg_api api;
	void *library;
	uint64_t shift; /* from an address in our copy of the library to the same in the target's */
	int memory;	/* the target's */
	bool is_called, is_initialised;
	bool is_stuck;	      /* a device would not resume */
	uint64_t events_seen; /* a bit for each kind */
	uint32_t device_count, suspended_count;
	VEC(struct cudbg_event) images;
};

/* The first three fields are set. Call cuda_detach() even after a failure. */
MUST_CHECK struct error *cuda_attach(struct cuda_attachment *attachment);
MUST_CHECK struct error *cuda_suspend(struct cuda_attachment *attachment);
MUST_CHECK struct error *cuda_resume(struct cuda_attachment *attachment);
MUST_CHECK struct error *cuda_detach(struct cuda_attachment *attachment);

static inline struct error *cuda_failure(const char *call, uint32_t result)
{
	return result ? error_new("NVIDIA's %s failed with error %#x", call, result) : NULL;
}

/* Gives NULL, or an error that names the call. */
#define CUDBG(attachment, name, ...) cuda_failure(#name, (attachment)->api.name(__VA_ARGS__))
