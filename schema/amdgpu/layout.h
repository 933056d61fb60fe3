/* How a GPU family saves its waves. Private to this folder and isa/. */
#pragma once

#include "schema/amdgpu/family.h"
#include "schema/base/bits.h"

struct field {
	uint8_t high, low;
};

static inline uint32_t field_of(uint32_t word, struct field field)
{
	return bit_field(word, field.high, field.low);
}

static inline bool bit_of(uint32_t word, unsigned bit)
{
	return word >> bit & 1;
}

enum vector_file {
	VECTORS_TWIN,	 /* as many AGPRs as VGPRs */
	VECTORS_UNIFIED, /* one file, split between the two */
	VECTORS_BY_WAVE_SIZE,
	VECTORS_WIDE, /* up to 1,024, of 32 lanes */
};

/* How the trap temporaries (ttmp registers) record a wave's identity and why it stopped. */
enum ttmp_scheme { TTMPS_CLASSIC, TTMPS_GFX942, TTMPS_GFX12, TTMPS_GFX1250 };

/* Whether the trap handler parks a stopped wave: it points the PC at a stub, and keeps the real PC
 * in trap temporaries. */
enum parking { PARKS_NEVER, PARKS_ALWAYS, PARKS_SINCE_RUNTIME_9 };

struct save_layout {
	enum vector_file vectors;
	enum ttmp_scheme ttmps;
	enum parking parking;
	/* Fields of the control stack's state word, which gives the next waves' allocation. */
	struct field lds;
	uint16_t lds_unit;
	bool has_large_lds_bit;
	/* Fields of the control stack's word for each wave. */
	struct field engine, scratch_slot;
	uint8_t scratch_bit, first_bit, last_bit;
	/* In the queue's compute_tmpring_size. */
	struct field scratch_size;
	uint16_t scratch_unit;
	/* The layout of a wave's saved record. */
	uint16_t hwreg_bytes, padding_bytes;
	int16_t ttmp_offset; /* from the HWREG block */
	uint8_t pc_bits;
};

/* Words of the HWREG block. */
enum {
	HWREG_M0,
	HWREG_PC,
	HWREG_EXEC = 3,
	HWREG_STATUS = 5,
	HWREG_TRAPSTS,
	HWREG_XNACK_MASK,
	HWREG_GFX9_MODE = 9,
	HWREG_GFX10_MODE = 8,
	HWREG_GFX10_FLAT_SCRATCH,
	HWREG_GFX12_STATE = 5,
	HWREG_GFX12_EXCEPTIONS,
	HWREG_GFX12_USER_EXCEPTIONS = 11,
	HWREG_GFX12_TRAP_CONTROL,
	HWREG_GFX12_STATUS,
	HWREG_GFX12_BARRIER,
};
