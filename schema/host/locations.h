/* From host addresses to functions, files and lines. */
#pragma once

#include "schema/dwarf/symbolizer.h"
#include "schema/host/modules.h"

struct host_location {
	uint64_t address;
	struct host_module *module; /* or NULL */
	/* Innermost first. All but the last are inlined, and there is always one. */
	VEC(struct source_call) calls;
};

struct host_locations {
	VEC(struct host_location) list;
};

void host_locations_add(struct host_locations *locations, uint64_t address);
/* Names all that were added, in one pass over each module's symbols. */
void host_locations_resolve(struct host_locations *locations, const struct host_modules *modules);
/* ADDRESS must have been added. */
const struct host_location *host_locations_find(const struct host_locations *locations,
						uint64_t address);
void host_locations_deinit(struct host_locations *locations);
