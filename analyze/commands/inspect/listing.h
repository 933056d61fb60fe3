/* The code around a wave's PC, with its source lines. */
#pragma once

#include "analyze/commands/inspect/disassembler.h"
#include "analyze/gpu/code_map.h"
#include "analyze/input/sources.h"
#include "schema/gpu/wave.h"

/* Decoding starts at the function's first instruction, unless that lies further back than this. */
enum { LISTING_REACH = 1 << 20 };

struct lister {
	struct disassembler *disassembler;
	struct sources sources;
	uint32_t context;
	struct map decoded; /* by the hash of the code and the GPU */
};

void print_listing(struct lister *lister, const struct wave *wave, const struct code_map *code,
		   struct memory *memory);
void lister_deinit(struct lister *lister);
