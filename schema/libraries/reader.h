/* What a reader of one communication library provides. Each has a folder here, and a row in the
 * table in table/readers.c. A reader never fails: what it cannot read is left out or unknown. */
#pragma once

#include <sys/types.h>

#include "schema/base/memory.h"
#include "schema/base/ranges.h"
#include "schema/dump/facts.h"

struct code_image;
struct gpu_state;
struct host_backtraces;
struct host_maps;
struct host_modules;

/* A stopped process, or a dump of one. */
struct library_process {
	struct memory *memory;
	const struct host_maps *maps; /* NULL for a dump */
	const struct gpu_state *gpu;  /* NULL or empty without a GPU */
};

struct library_state {
	struct facts facts; /* empty if the process does not use the library */
	/* The exact bytes that a dump should keep. They may overlap, and a few may be unreadable.
	 * They must not hold the user's host data. */
	struct ranges keep;
	struct address_range heap; /* the symmetric heap; its size is 0 if unknown */
	int64_t pe, pe_count;	   /* in the whole job; -1 if unknown */
	const char *pe_source;	   /* the name of the reader that gave the PE, or NULL */
};

/* Any function may be NULL. SYMBOLS is what `create` returned. STATE starts empty. */
struct library_reader {
	const char *name;
	/* Finds symbols and copies types: the slow part, done before the pause. It reads no memory
	 * and keeps no pointer into MODULES, which is NULL for a core without a host half. */
	void *(*create)(struct host_modules *modules);
	void (*destroy)(void *symbols);
	/* Before each pause of a process that uses a GPU: searches its memory while it runs. */
	void (*search)(void *symbols, const struct library_process *process, pid_t pid);
	/* Whether GPU code objects could still add anything. Opening them takes time. */
	bool (*wants_code)(const void *symbols);
	/* Like `create`, for a code object that is loaded at BIAS. Keeps no pointer into IMAGE. */
	void (*add_code)(void *symbols, struct code_image *image, uint64_t bias);
	/* Runs once: in a capture's pause, which stores the facts, or on another tool's core. */
	void (*read)(const void *symbols, const struct library_process *process,
		     struct library_state *state);
	/* Reads what needs only GPU state and kept memory. A capture runs it for `keep` alone, and
	 * every analysis for the facts, so older dumps gain from a better reader. */
	void (*read_gpu)(const struct library_process *process, struct library_state *state);
	/* Reads what the host's threads wait for, once their frames have names. The pause is over,
	 * so MEMORY may have changed or gone. None of it is kept. */
	void (*read_threads)(const struct host_backtraces *backtraces, struct memory *memory,
			     struct facts *facts);
};

#define LIBRARY_STATE_EMPTY ((struct library_state){ .pe = -1, .pe_count = -1 })

static inline void library_state_deinit(struct library_state *state)
{
	facts_deinit(&state->facts);
	ranges_deinit(&state->keep);
}
