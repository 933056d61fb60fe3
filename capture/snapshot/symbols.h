/* What a snapshot needs from symbols and DWARF, which is loaded before the pause. */
#pragma once

#include "capture/memory/live.h"
#include "capture/snapshot/settings.h"
#include "schema/gpu/state.h"
#include "schema/host/modules.h"
#include "schema/libraries/table/readers.h"

struct symbols {
	const struct capture_settings *settings;
	const struct host_modules *modules;
	struct library_readers *libraries;
	struct ranges *included; /* what each of the settings' inclusions names */
	struct facts facts;
	struct map seen_code;
	bool runtime_has_code; /* the GPU runtime's list of code objects is not empty */
};

void symbols_load(struct symbols *symbols, const struct capture_settings *settings,
		  struct host_modules *modules);
/* Finds the code objects without the driver's help, if the runtime exports their list. */
void symbols_preload_code(struct symbols *symbols, struct host_modules *modules,
			  struct live_memory *live);
/* Looks in the code objects that it has not seen yet. */
void symbols_add_code(struct symbols *symbols, const struct gpu_state *state,
		      struct live_memory *live);
/* Accepts all zeros. */
void symbols_deinit(struct symbols *symbols);
