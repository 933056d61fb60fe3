/* From host addresses to functions, files and lines. */
#pragma once

#include "schema/dwarf/names.h"
#include "schema/host/modules.h"

struct host_call {
	struct function_name name; /* all NULL if nothing names it */
	char *file;		   /* NULL if unknown */
	int line;		   /* 0 if unknown */
};

struct host_place {
	uint64_t address;
	struct host_module *module; /* or NULL */
	/* Innermost first. All but the last are inlined, and there is always one. */
	VEC(struct host_call) calls;
};

struct host_places {
	VEC(struct host_place) list;
};

void host_places_add(struct host_places *places, uint64_t address);
/* Names all that were added, in one pass over each module's symbols. */
void host_places_resolve(struct host_places *places, const struct host_modules *modules);
/* ADDRESS must have been added. */
const struct host_place *host_places_find(const struct host_places *places, uint64_t address);
void host_places_deinit(struct host_places *places);
