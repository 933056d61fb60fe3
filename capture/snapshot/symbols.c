#include "capture/snapshot/symbols.h"

#include "capture/gpu/backend.h"
#include "capture/memory/code_source.h"
#include "capture/memory/copies.h"
#include "schema/base/text.h"
#include "schema/gpu/image.h"

/* SIDE is NULL for a range that was given by its address. */
static void include(struct symbols *symbols, const struct inclusion *inclusion, const char *side,
		    uint64_t address, uint64_t own_size)
{
	uint64_t size = inclusion->size ? inclusion->size : own_size;

	ranges_add(&symbols->included[inclusion - symbols->settings->inclusions.items],
		   (struct address_range){ address, size });
	if (side && size)
		FACT(&symbols->facts, "included_symbols", FACT_TEXT("name", inclusion->symbol),
		     FACT_TEXT("side", side), FACT_INT("address", address), FACT_INT("size", size));
}

void symbols_load(struct symbols *symbols, const struct capture_settings *settings,
		  struct host_modules *modules)
{
	*symbols = (struct symbols){
		.settings = settings,
		.modules = modules,
		.libraries = library_readers_create(modules),
		.included = xcalloc(settings->inclusions.count + 1, sizeof(*symbols->included)),
	};
	vec_each(inclusion, &settings->inclusions) {
		struct host_symbol symbol;

		if (!inclusion->symbol)
			include(symbols, inclusion, NULL, inclusion->address, 0);
		else if (host_find_symbol(modules, inclusion->symbol, &symbol))
			include(symbols, inclusion, "host", symbol.address, symbol.size);
	}
}

static bool find_runtime_list(const struct gpu_backend *backend, struct host_modules *modules,
			      struct host_symbol *symbol)
{
	vec_each(module, &modules->list)
		if (text_starts_with(module->name, backend->runtime_library) &&
		    host_module_find_symbol(module, backend->code_list_symbol, symbol))
			return true;
	return host_find_symbol(modules, backend->code_list_symbol, symbol);
}

void symbols_preload_code(struct symbols *symbols, struct host_modules *modules,
			  struct live_memory *live)
{
	const struct gpu_backend *backend = gpu_backend_used_by(live);
	struct host_symbol list;
	struct gpu_state state;
	struct copies copies;
	struct view view;

	if (!backend || !backend->decode_code_list || !find_runtime_list(backend, modules, &list))
		return;
	copies_init(&copies, live);
	view_init(&view, &copies);
	backend->decode_code_list(list.address, &view.memory, &state);
	copies_deinit(&copies);
	symbols->runtime_has_code = state.code_objects.count;
	symbols_add_code(symbols, &state, live);
	gpu_state_deinit(&state);
}

static bool includes_symbols(const struct capture_settings *settings)
{
	return vec_find(inclusion, &settings->inclusions, inclusion->symbol);
}

/* HIP gives a device variable a host twin of the same name, so every match is included. */
static void include_device_symbols(struct symbols *symbols, struct code_image *image, uint64_t bias)
{
	vec_each(inclusion, &symbols->settings->inclusions) {
		const struct code_symbol *symbol =
			inclusion->symbol ? code_image_symbol_named(image, inclusion->symbol) :
					    NULL;

		if (symbol)
			include(symbols, inclusion, "device", bias + symbol->range.start,
				symbol->range.size);
	}
}

static struct error *look_in(struct symbols *symbols, const struct gpu_code_object *object,
			     struct live_memory *live)
{
	CLEANUP(code_source_close) struct code_source source = { 0 };
	CLEANUP(code_image_destroy_at) struct code_image *image = NULL;

	TRY(code_source_open(object->uri, live, &source));
	TRY(code_image_borrow(source.data, source.size, &image));
	include_device_symbols(symbols, image, object->load_bias);
	library_readers_add_code(symbols->libraries, image, object->load_bias);
	return NULL;
}

void symbols_add_code(struct symbols *symbols, const struct gpu_state *state,
		      struct live_memory *live)
{
	if (!library_readers_want_code(symbols->libraries) && !includes_symbols(symbols->settings))
		return;
	vec_each(object, &state->code_objects) {
		uint64_t key = hash_string(object->load_bias, object->uri);

		/* The loss of an image matters only if it is in use, and is reported there. */
		if (!map_get(&symbols->seen_code, key))
			error_destroy(look_in(symbols, object, live));
		map_put(&symbols->seen_code, key, true);
	}
}

void symbols_deinit(struct symbols *symbols)
{
	for (size_t i = 0; symbols->included && i < symbols->settings->inclusions.count; i++)
		ranges_deinit(&symbols->included[i]);
	free(symbols->included);
	facts_deinit(&symbols->facts);
	library_readers_destroy_at(&symbols->libraries);
	map_deinit(&symbols->seen_code);
}
