/* Gives names to addresses. */
#pragma once

#include "analyze/waves/kernels.h"
#include "schema/base/map.h"
#include "schema/dump/facts.h"

struct region {
	const char *kind, *name; /* NULL if nothing names the address */
	uint64_t start;
	uint64_t element_size; /* 0 unless it is an array */
};

/* A range of addresses, and the innermost region that holds it. */
struct region_span {
	uint64_t start, end;
	struct region region;
};

struct region_spans {
	VEC(struct region_span) list; /* sorted and disjoint */
};

struct namer {
	const struct code_map *code;
	struct region_spans regions, mappings;
	struct map made_names;
};

/* Takes `regions` and `mappings` from FACTS, which must outlast it, as must CODE. */
void namer_init(struct namer *namer, struct cursor facts, const struct code_map *code);
void namer_deinit(struct namer *namer);

/* Tries the libraries' regions, device variables, and then the buffers that LAUNCH was given, if it
 * is not NULL. The answer is the same for later addresses, up to *END. */
struct region name_word(struct namer *namer, const struct launch *launch, bool in_lds,
			uint64_t address, uint64_t *end);
