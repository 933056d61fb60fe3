#include "analyze/gpu/source.h"

#include "analyze/gpu/reader.h"
#include "schema/base/map.h"
#include "schema/gpu/image_parts.h"

static struct source_place *place_create(struct code_image *image, uint64_t address)
{
	const struct gpu_reader *reader = gpu_reader_for(image->machine);
	struct source_place *place = xcalloc(1, sizeof(*place));
	const struct code_symbol *symbol = code_image_symbol_at(image, address);
	const char *symbol_name = symbol && symbol->kind != SYMBOL_DATA ? symbol->name : NULL;
	Dwarf *dwarf = code_image_lock_dwarf(image);
	struct symbolized found;

	symbolize(&image->symbolizer, address, symbol_name, NAMES_FROM_DWARF, &found);
	if (reader->add_lines)
		reader->add_lines(image, address, &found);
	for (size_t depth = 0; depth < found.count; depth++) {
		const struct source_call *call = &found.calls[depth];
		struct source_frame *frame = vec_push(
			&place->frames, { call->name, call->line.file, .line = call->line.line });

		if (found.chain.count && reader->read_parameters)
			reader->read_parameters(image, &found.chain, depth, address, frame);
	}
	if (dwarf)
		code_image_unlock_dwarf(image);
	return place;
}

static void place_destroy(void *value)
{
	struct source_place *place = value;

	vec_each(frame, &place->frames) {
		function_name_deinit(&frame->name);
		free((char *)frame->file);
		vec_each(parameter, &frame->parameters) {
			free(parameter->name);
			free(parameter->type);
			free(parameter->location);
		}
		free(frame->parameters.items);
	}
	free(place->frames.items);
	free(place);
}

static void places_deinit(void *places)
{
	map_deinit_freeing(places, place_destroy);
}

const struct source_place *code_image_source(struct code_image *image, uint64_t address)
{
	LOCK_IMAGE(image);
	struct map *places =
		image_part(image, &image->places, sizeof(*places), NULL, places_deinit);
	struct source_place *place = map_get_pointer(places, address);

	if (!place) {
		place = place_create(image, address);
		map_put_pointer(places, address, place);
	}
	return place;
}

const char *parameter_kind_name(enum parameter_kind kind)
{
	static const char *const names[] = {
		[PARAMETER_OTHER] = "other",	   [PARAMETER_SIGNED] = "signed",
		[PARAMETER_UNSIGNED] = "unsigned", [PARAMETER_POINTER] = "pointer",
		[PARAMETER_FLOAT] = "float",
	};

	return names[kind];
}
