/* The files in which a debugger looks for a core's file:// code objects. */
#pragma once

#include "analyze/input/snapshot.h"

/* For all the files together, holes included. */
#define SYSROOT_SIZE_LIMIT (UINT64_C(64) << 30)

/* A file that the process loaded code objects from. */
struct code_file {
	char *path; /* as the process saw it */
	VEC(struct code_slice {
		uint64_t offset;
		const void *data;
		size_t size;
	}) slices;
};

struct sysroot {
	VEC(struct code_file) files;
	size_t absent; /* file:// objects whose bytes are not at hand */
	uint64_t size; /* written so far */
};

void sysroot_plan(const struct snapshot *snapshot, struct sysroot *sysroot);
void sysroot_deinit(struct sysroot *sysroot);

/* Writes FILE below FOLDER. A library that holds code objects also holds host code, so the original
 * is copied if it lies under ORIGINALS and has the same objects. If not, the file has only those,
 * each at its offset. */
MUST_CHECK struct error *sysroot_write(struct sysroot *sysroot, const struct code_file *file,
				       const char *originals, const char *folder, bool force);
