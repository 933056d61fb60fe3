/* One saved wave. Vector registers, LDS and scratch stay in memory until they are asked for. */
#pragma once

#include "schema/gpu/state.h"

enum { MAX_SGPRS = 128, SYSTEM_REGISTER_LIMIT = 32, WAVE_VENDOR_WORDS = 24 };

enum wave_stop {
	WAVE_NOT_STOPPED,
	WAVE_HALTED,
	WAVE_BREAKPOINT,
	WAVE_ABORTED,
	WAVE_DEBUG_TRAP,
	WAVE_TRAPPED,
	WAVE_PAGE_FAULT,
	WAVE_ILLEGAL_ADDRESS,
	WAVE_ILLEGAL_INSTRUCTION,
	WAVE_ARITHMETIC_EXCEPTION,
	WAVE_FATAL_HALT,
	WAVE_FAILED_ASSERTION,
	WAVE_MISALIGNED_ADDRESS,
	WAVE_OUT_OF_RANGE_ADDRESS,
	WAVE_STACK_OVERFLOW,
	WAVE_INVALID_PC,
	WAVE_OTHER_FAULT,
};

struct wave {
	const struct wave_slot *slot;
	const struct gpu_device *device;
	const struct gpu_dispatch *dispatch; /* NULL if unknown */
	uint64_t pc, exec;
	enum wave_stop stop;
	bool has_run_on; /* PC is that of its fault, but its registers were saved later */
	bool has_identity;
	uint32_t workgroup[3], wave_in_group;	  /* only with has_identity */
	uint64_t existing_lanes;		  /* all of them without identity and dispatch */
	uint32_t sgprs[MAX_SGPRS];		  /* the first slot->sgpr_count, as saved */
	uint64_t vendor_state[WAVE_VENDOR_WORDS]; /* the registers that only its vendor knows */
};

struct system_register {
	const char *name;
	unsigned size; /* 4 or 8 bytes; 0 for a flag */
	uint64_t value;
};

/* False if the wave's scalar state is not in MEMORY. */
bool wave_read(const struct gpu_state *state, const struct wave_slot *slot, struct memory *memory,
	       struct wave *wave);

/* Each is false if the bytes are unknown or out of range. */
bool wave_read_vgpr(const struct wave *wave, struct memory *memory, unsigned number,
		    uint32_t lanes[MAX_LANES]);
bool wave_read_agpr(const struct wave *wave, struct memory *memory, unsigned number,
		    uint32_t lanes[MAX_LANES]);
bool wave_read_lds(const struct wave *wave, struct memory *memory, uint64_t offset, void *out,
		   size_t size);
bool wave_read_private(const struct wave *wave, struct memory *memory, unsigned lane,
		       uint64_t address, void *out, size_t size);
/* Follows the device's apertures to LDS, private or global memory. */
bool wave_read_generic(const struct wave *wave, struct memory *memory, unsigned lane,
		       uint64_t address, void *out, size_t size);

/* Lists them for people to read, and returns how many. */
size_t wave_system_registers(const struct wave *wave,
			     struct system_register registers[SYSTEM_REGISTER_LIMIT]);

/* Such as "page fault"; NULL for WAVE_NOT_STOPPED. */
const char *wave_stop_name(enum wave_stop stop);
