/* The input is a code object. Waves stand all over it, and return to each call that it has. */
#include <elf.h>

#include "analyze/amdgpu/metadata/kernels.h"
#include "analyze/amdgpu/unwind/unwind_row.h"
#include "schema/base/bits.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/made_wave.h"

enum { PLACES = 12, CODE_TRIED = 1 << 14 };

static void read_frames(struct made_wave *made)
{
	const struct gpu_stack *stack = unwind_wave(made->unwinder, &made->wave);
	struct argument argument;

	for (size_t i = 0; i < stack->count && stack->frames[i].code; i++) {
		struct code_image *image = stack->frames[i].code->image;

		code_image_kernel(image, stack->frames[i].address);
		vec_each(frame, &code_image_source(image, stack->frames[i].address)->frames)
			vec_each(parameter, &frame->parameters)
				unwinder_argument(made->unwinder, i, parameter, &argument);
	}
}

static void fill(uint32_t *words, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		words[i] = (uint32_t)(address >> 32 * (i % 2));
}

/* The header's flags name the GPU. */
static uint32_t gpu_of(const uint8_t *file)
{
	static const uint32_t others[] = { 90402, 100300, 110000, 120000 };
	unsigned machine = file[offsetof(Elf64_Ehdr, e_flags)];

	return machine == 0x3f ? 90010 :
	       machine == 0x41 ? 110000 :
				 others[machine % COUNT_OF(others)];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct code_image *image;
	CLEANUP(error_destroy_at) struct error *error = code_image_borrow(data, size, &image);

	if (error)
		return 0;

	uint32_t gpu = gpu_of(data);
	MADE_WAVE *made = made_wave_create(image, gpu, gpu < 100000 ? 64 : 32);
	struct code_target target = { made->device.family, made->slot.lane_count };
	struct address_range extent = code_image_extent(image);
	uint64_t last_call = 0, seed = 1;
	unsigned places = 0;

	for (uint64_t at = extent.start;
	     at - extent.start < MIN(extent.size, CODE_TRIED) && places < PLACES; at += 4) {
		if (image_unwind_row(image, &target, at, true)->is_unreachable)
			continue;
		fill(made->vgprs, COUNT_OF(made->vgprs), MADE_WAVE_BIAS + last_call);
		fill(made->wave.sgprs, REG_STACK, MADE_WAVE_BIAS + at);
		made->wave.pc = MADE_WAVE_BIAS + at - 4 * (random_next(&seed) % 64);
		read_frames(made);
		last_call = at;
		places++;
	}
	return 0;
}
