/* One saved wave. Vector registers, LDS and scratch stay in memory until they are asked for. */
#pragma once

#include "schema/amdgpu/state.h"

enum { MAX_SGPRS = 128, HWREG_COUNT = 16, TTMP_COUNT = 16 };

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
};

struct wave {
	const struct wave_slot *slot;
	const struct gpu_device *device;
	const struct gpu_dispatch *dispatch; /* NULL if unknown */
	uint64_t pc, exec, vcc, flat_scratch;
	uint32_t m0, status, mode;
	bool scc, in_barrier_bit, vgprs_void;
	enum wave_stop stop;
	bool has_identity;
	uint32_t workgroup[3], wave_in_group; /* only with has_identity */
	uint64_t existing_lanes;	      /* all of them without identity and dispatch */
	uint32_t sgprs[MAX_SGPRS];	      /* the first slot->sgpr_count, as saved */
	uint32_t hwregs[HWREG_COUNT], ttmps[TTMP_COUNT]; /* see registers.h */
	bool scratch_conflict; /* the wave and its queue disagree on where its scratch is */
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

/* Such as "page fault"; NULL for WAVE_NOT_STOPPED. */
const char *wave_stop_name(enum wave_stop stop);
