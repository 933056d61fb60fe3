/* A process's mappings, and which of them may be read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "schema/base/error.h"

enum mapping_kind {
	MAPPING_ANONYMOUS, /* the heap, stacks and save areas among them */
	MAPPING_FILE,	   /* shared memory too */
	MAPPING_VDSO,
	MAPPING_GPU, /* a render node's buffer, readable whatever its permissions */
	/* The kinds below must never be read. */
	MAPPING_RESERVED,    /* no access; it reads as zeros that are not the process's */
	MAPPING_GPU_CONTROL, /* /dev/kfd, and NVIDIA's devices */
	MAPPING_DEVICE,	     /* a read could reach hardware */
};

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in the file */
	uint64_t inode;
	uint32_t flags; /* PF_R, PF_W and PF_X */
	bool is_shared, is_deleted;
	enum mapping_kind kind;
	const char *path; /* less " (deleted)"; or a name such as "[stack]"; or "" */
};

struct host_maps {
	VEC(struct mapping) list; /* sorted and disjoint */
	char *text;		  /* holds the paths */
};

/* Works after the main thread has exited, too. The code is ESRCH if the process has gone. */
MUST_CHECK struct error *host_maps_read(pid_t pid, struct host_maps *maps);
/* TEXT is in the form of /proc/PID/maps. */
MUST_CHECK struct error *host_maps_parse(const char *text, struct host_maps *maps);
/* Sorts the list. False, leaving it empty, if a mapping is empty or overlaps another. */
bool host_maps_sort(struct host_maps *maps);
void host_maps_deinit(struct host_maps *maps);

/* The mapping that holds ADDRESS, or NULL. */
const struct mapping *host_maps_find(const struct host_maps *maps, uint64_t address);
/* Whether any mapping belongs to a GPU's driver. */
bool host_maps_use_gpu(const struct host_maps *maps);

/* Sets the path, kind and is_deleted, given the flags. PATH may be cut short. */
void mapping_set_path(struct mapping *mapping, char *path);

static inline bool mapping_is_readable(const struct mapping *mapping)
{
	return mapping->kind < MAPPING_RESERVED;
}
