/* The host's notes in a core, as the Linux kernel writes them for a 64-bit process. */
#pragma once

#include "schema/dump/format.h"
#include "schema/host/maps.h"
#include "schema/host/thread.h"

enum { HOST_MAPPING_LIMIT = 1 << 20 };

struct host_state {
	struct host_threads threads;
	pid_t parent_pid;
	char program[THREAD_NAME_SIZE];
	struct host_maps files; /* the mappings of files */
	VEC(uint8_t) auxv;
};

void host_state_deinit(struct host_state *state);
/* The value of an AT_ entry, or 0. */
uint64_t host_state_auxv(const struct host_state *state, uint64_t type);

struct host_notes {
	VEC(struct dump_note) list; /* owns each note's data */
};

/* Debuggers take the first thread for the current one. The command line is left out. */
struct host_notes host_notes_write(const struct host_state *state);
void host_notes_deinit(struct host_notes *notes);

/* STATE gets all that is intact, even on failure. It does not point into the notes. */
MUST_CHECK struct error *host_notes_read(uint16_t machine, const struct dump_note *notes,
					 size_t count, struct host_state *state);
