/* Where a value lies, as AMD's extension of DWARF has it, and how to read it in many lanes at
 * once. Offsets and sizes are whole bytes: nothing that compilers emit for a wave needs bits. */
#pragma once

#include <stddef.h>

#include "analyze/amdgpu/unwind/registers.h"
#include "analyze/gpu/stack.h"

enum dwarf_space {
	DWARF_SPACE_GLOBAL,
	DWARF_SPACE_GENERIC,
	DWARF_SPACE_LDS = 3,
	DWARF_SPACE_LANE = 5, /* one lane's scratch */
	DWARF_SPACE_WAVE,     /* a wave's scratch, in which the lanes' words alternate */
};

enum location_kind {
	LOCATION_UNDEFINED,
	LOCATION_MEMORY,
	LOCATION_REGISTER,
	LOCATION_IMPLICIT,
	LOCATION_COMPOSITE,
	/* These two are only ever on an expression's stack. */
	LOCATION_VALUE,
	LOCATION_REGISTER_VALUE, /* `value` plus a register that has not been read yet */
};

struct location {
	uint64_t offset; /* in memory, the address */
	uint64_t value;
	uint8_t kind;
	uint8_t space;
	uint8_t words; /* of a register */
	bool at_entry; /* the register as the caller had it */
	bool is_open;  /* a composite that takes more pieces */
	uint16_t reg;
	uint16_t first_piece, piece_count;
};

/* Undefined unless the wave has a register with that DWARF number. */
struct location location_of_register(uint64_t number, unsigned lane_count);

enum { PIECE_LIMIT = 192 };

/* The pieces of composites. None is itself a composite. */
struct pieces {
	size_t count;
	struct piece {
		struct location location;
		uint64_t size;
	} items[PIECE_LIMIT];
};

/* Adds SIZE bytes of SOURCE to COMPOSITE. False if there is no room. */
bool location_append(struct pieces *pieces, struct location *composite, struct location source,
		     uint64_t size);
/* The piece of LOCATION that starts at its byte OFFSET. */
struct piece location_piece(const struct pieces *pieces, const struct location *location,
			    uint64_t offset);

struct lane_words {
	uint64_t lanes;	 /* that are known */
	bool is_uniform; /* a scalar or shared location; then only words[0] is set */
	uint32_t words[MAX_LANES];
};

struct location_reader {
	/* Reads the aligned word that holds the first byte of a register or memory location, or at
	 * least SIZE bytes of it from there. */
	void (*read)(struct location_reader *reader, const struct location *location, unsigned size,
		     uint64_t lanes, struct lane_words *out);
	bool has_varied; /* something was read that can differ between lanes */
};

/* SIZE is at most 8. False if no lane is known. */
bool location_read(struct location_reader *reader, const struct pieces *pieces,
		   const struct location *location, unsigned size, uint64_t lanes,
		   struct argument *out);
