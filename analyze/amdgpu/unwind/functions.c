#include "analyze/amdgpu/unwind/functions.h"

#include "analyze/amdgpu/unwind/flow.h"
#include "schema/base/bits.h"
#include "schema/base/search.h"
#include "schema/gpu/image_parts.h"

enum { WORD = 4 };

/* The functions that have no symbol. */
struct functions {
	bool is_swept;
	VEC(struct address_range) ranges;
};

static void cfi_init(void *cfi, struct code_image *image)
{
	struct section debug = image_section(image, ".debug_frame"),
		       eh = image_section(image, ".eh_frame");

	cfi_add_section(cfi, debug.bytes, debug.address, false);
	cfi_add_section(cfi, eh.bytes, eh.address, true);
}

static void free_cfi(void *cfi)
{
	cfi_deinit(cfi);
}

const struct fde *image_fde(struct code_image *image, uint64_t address)
{
	return cfi_find(image_part(image, &image->cfi, sizeof(struct cfi), cfi_init, free_cfi),
			address);
}

static bool is_padding(const uint8_t *code)
{
	static const uint32_t fillers[] = { 0, 0xbf800000 /* s_nop */,
					    0xbf9f0000 /* s_code_end */ };

	return array_find(filler, fillers, !memcmp(code, filler, WORD));
}

/* A function ends at a return or a jump that no earlier branch leads past. Every function starts
 * with the same s_waitcnt, so a far jump to that instruction is a tail call. */
static size_t function_size(const struct code_target *target, const uint8_t *code, size_t size)
{
	struct branch_finder finder = { 0 };
	struct effect effect;
	size_t offset = 0, furthest = 0;
	int64_t to;

	while (offset < size && effect_decode(target, code + offset, size - offset, &effect)) {
		if (branch_finder_next(&finder, &effect, offset, &to) &&
		    (uint64_t)to <= size - WORD &&
		    (effect.kind != EFFECT_JUMP || memcmp(code + to, code, WORD) != 0))
			furthest = MAX(furthest, (size_t)to);
		offset += effect.size;
		if (effect.kind >= EFFECT_BRANCH && offset > furthest)
			break;
	}
	return offset;
}

static void sweep(struct functions *functions, const struct code_target *target,
		  const struct code_segment *segment, uint64_t start, uint64_t end)
{
	for (uint64_t size; start < end && end - start >= WORD; start += MAX(size, WORD)) {
		const uint8_t *code = segment->data + (start - segment->range.start);

		size = is_padding(code) ? 0 : function_size(target, code, end - start);
		if (size)
			vec_push(&functions->ranges, { start, size });
	}
}

static void sweep_segment(struct code_image *image, struct functions *functions,
			  const struct code_target *target, const struct code_segment *segment)
{
	uint64_t start = segment->range.start, end = start + segment->range.size;
	size_t count;
	const struct code_symbol *symbols = code_image_symbols(image, &count);

	for (size_t i = 0; i < count; i++) {
		struct address_range range = symbols[i].range;

		if (!range_holds(segment->range, range.start))
			continue;
		sweep(functions, target, segment, start, range.start);
		start = MAX(start, range.start + MIN(range.size, end - range.start));
	}
	sweep(functions, target, segment, start, end);
}

static void functions_deinit(void *functions)
{
	free(((struct functions *)functions)->ranges.items);
}

struct address_range image_function_at(struct code_image *image, const struct code_target *target,
				       uint64_t address)
{
	const struct code_symbol *symbol = code_image_symbol_at(image, address);
	const struct fde *fde = image_fde(image, address);

	if (symbol || fde)
		return symbol ? symbol->range : fde->range;

	LOCK_IMAGE(image);
	struct functions *functions =
		image_part(image, &image->functions, sizeof(*functions), NULL, functions_deinit);

	vec_each(segment, &image->segments)
		if (segment->is_code && !functions->is_swept)
			sweep_segment(image, functions, target, segment);
	functions->is_swept = true;

	const struct address_range *range = vec_floor(&functions->ranges, start, address);

	return range && range_holds(*range, address) ? *range : (struct address_range){ 0 };
}
