/* What the analyzer needs from each GPU vendor, beyond struct gpu_vendor. The table of them is in
 * analyze/vendors.c. */
#pragma once

#include "analyze/dump/reader.h"
#include "analyze/gpu/source.h"
#include "analyze/gpu/stack.h"
#include "schema/gpu/wave.h"

struct image_finder;
struct snapshot;
struct unwinder;

/* How many of a kernel's workgroups a GPU can hold at once. */
struct residency {
	uint64_t workgroups;
	const char *limited_by; /* NULL if the limit is unknown */
};

static inline void residency_lower(struct residency *limit, uint64_t workgroups, const char *cause)
{
	if (workgroups < limit->workgroups)
		*limit = (struct residency){ workgroups, cause };
}

struct gpu_reader {
	uint16_t machine;	 /* of its code objects and its GPU-only cores */
	const char *device_file; /* a process that uses such a GPU has this mapped */
	const char *core_name;	 /* what messages call the vendor's GPU-only core */
	/* Opens ./core. Only for a vendor whose cores have sections in place of segments. */
	const char *debugger_command;
	/* Whether DUMP holds the state of such a GPU. */
	bool (*claims)(const struct dump *dump);
	/* For a GPU-only core, gives an address that the matching host core must hold, or 0 if it
	 * is damaged. NULL if such cores share no address with the host, and pair by name. */
	uint64_t (*host_address)(const struct dump *dump);
	/* Fills the snapshot's GPU state, images and code, and adds to its problems. */
	void (*load)(struct snapshot *snapshot, struct image_finder *finder,
		     struct dump_memory *reader);

	/* An unwinder serves one thread and one snapshot. A stack lasts until the next call, and so
	 * must WAVE if its arguments are read. */
	struct unwinder *(*create_unwinder)(const struct code_map *code, struct memory *memory);
	void (*destroy_unwinder)(struct unwinder *unwinder);
	const struct gpu_stack *(*unwind)(struct unwinder *unwinder, const struct wave *wave);
	/* May be NULL. Adds to FOUND what only the vendor's own extensions say. */
	void (*add_lines)(struct code_image *image, uint64_t address, struct symbolized *found);
	/* These two may be NULL. The first lists the parameters of the scope at DEPTH in CHAIN,
	 * under the image's DWARF lock. */
	void (*read_parameters)(struct code_image *image, const struct scope_chain *chain,
				size_t depth, uint64_t address, struct source_frame *frame);
	/* Reads a parameter of real frame FRAME of the wave that was unwound last. */
	bool (*read_argument)(struct unwinder *unwinder, size_t frame,
			      const struct parameter *parameter, struct argument *argument);

	/* WAVE is one of the dispatch's, and shows the registers and LDS that each was given. */
	struct residency (*residency)(const struct gpu_state *state,
				      const struct gpu_dispatch *dispatch,
				      const struct wave_slot *wave, uint64_t waves_per_workgroup);
};

/* Ends with NULL. */
extern const struct gpu_reader *const gpu_readers[];

/* NULL if DUMP holds no GPU state. */
static inline const struct gpu_reader *gpu_reader_of(const struct dump *dump)
{
	const struct gpu_reader *const *reader = gpu_readers;

	while (*reader && !(*reader)->claims(dump))
		reader++;
	return *reader;
}

/* MACHINE is a GPU's. */
static inline const struct gpu_reader *gpu_reader_for(uint16_t machine)
{
	const struct gpu_reader *const *reader = gpu_readers;

	while (reader[1] && (*reader)->machine != machine)
		reader++;
	return *reader;
}
