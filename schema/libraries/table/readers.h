/* Runs every library's reader on one process. See reader.h for the steps. */
#pragma once

#include "schema/libraries/reader.h"

struct library_readers;

struct library_readers *library_readers_create(struct host_modules *modules);
void library_readers_destroy(struct library_readers *readers);
DEFINE_CLEANUP(struct library_readers, library_readers_destroy)

void library_readers_search(struct library_readers *readers, const struct library_process *process,
			    pid_t pid);
bool library_readers_want_code(const struct library_readers *readers);
void library_readers_add_code(struct library_readers *readers, struct code_image *image,
			      uint64_t bias);

/* Both add to STATE. The first reader that knows the PE or the heap gives it. */
void library_readers_read(const struct library_readers *readers,
			  const struct library_process *process, struct library_state *state);
void library_readers_read_gpu(const struct library_process *process, struct library_state *state);
void library_readers_read_threads(const struct host_backtraces *backtraces, struct memory *memory,
				  struct facts *facts);
