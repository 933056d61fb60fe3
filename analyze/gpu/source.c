#include "analyze/gpu/source.h"

#include "analyze/gpu/reader.h"
#include "schema/base/map.h"
#include "schema/gpu/image_parts.h"

static struct source_frames *frames_create(struct code_image *image, uint64_t address)
{
	const struct gpu_reader *reader = gpu_reader_for(image->machine);
	struct source_frames *resolved = xcalloc(1, sizeof(*resolved));
	const struct code_symbol *symbol = code_image_symbol_at(image, address);
	const char *symbol_name = symbol && symbol->kind != SYMBOL_DATA ? symbol->name : NULL;
	Dwarf *dwarf = code_image_lock_dwarf(image);
	struct symbolized found;

	symbolize(&image->symbolizer, address, symbol_name, NAMES_FROM_DWARF, &found);
	if (reader->add_lines)
		reader->add_lines(image, address, &found);
	for (size_t depth = 0; depth < found.count; depth++) {
		const struct source_call *call = &found.calls[depth];
		struct source_frame *frame =
			vec_push(&resolved->frames,
				 { call->name, call->line.file, .line = call->line.line });

		if (found.chain.count && reader->read_parameters)
			reader->read_parameters(image, &found.chain, depth, address, frame);
	}
	if (dwarf)
		code_image_unlock_dwarf(image);
	return resolved;
}

static void frames_destroy(void *value)
{
	struct source_frames *resolved = value;

	vec_each(frame, &resolved->frames) {
		function_name_deinit(&frame->name);
		free((char *)frame->file);
		vec_each(parameter, &frame->parameters) {
			free(parameter->name);
			free(parameter->type);
			free(parameter->location);
		}
		free(frame->parameters.items);
	}
	free(resolved->frames.items);
	free(resolved);
}

static void cache_deinit(void *cache)
{
	map_deinit_freeing(cache, frames_destroy);
}

const struct source_frames *code_image_source(struct code_image *image, uint64_t address)
{
	LOCK_IMAGE(image);
	struct map *cache =
		image_part(image, &image->source_frames, sizeof(*cache), NULL, cache_deinit);
	struct source_frames *resolved = map_get_pointer(cache, address);

	if (!resolved) {
		resolved = frames_create(image, address);
		map_put_pointer(cache, address, resolved);
	}
	return resolved;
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
