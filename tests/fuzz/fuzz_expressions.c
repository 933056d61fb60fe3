/* The input is a variable's location, and also a list of them, and one of ranges. */
#include "analyze/amdgpu/unwind/location_list.h"
#include "analyze/amdgpu/unwind/parameters.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/code_objects.h"
#include "tests/support/made_wave.h"

static struct made_wave *wave_in_function(void)
{
	struct code_image *image = test_image_open(CODE_OBJECT("gfx90a-O2"));
	struct made_wave *made = made_wave_create(image, 90010, MAX_LANES);

	for (uint32_t i = 0; i < COUNT_OF(made->vgprs); i++)
		made->vgprs[i] = made->scratch[i] = i;
	made->wave.pc = MADE_WAVE_BIAS + test_function(image, "3put")->range.start;
	made->wave.exec = 0x8000000000000105;
	return made;
}

static void read_lists(struct location_list list)
{
	size_t count;

	location_list_find(&list, 1, &count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t stack_pointer[] = { 0x90, 64 };
	static struct made_wave *made;
	struct cursor input = cursor_over(data, size);
	struct parameter_location location = {
		.here = input,
		.frame_base = cursor_over(stack_pointer, sizeof(stack_pointer)),
		.tables = { input, 2, { { 1, 4, true }, { 2, 9, false } } },
		.is_scalar = true,
	};
	struct parameter parameter = { .kind = PARAMETER_SIGNED,
				       .size = 1U << size % 4,
				       .location = &location };
	struct argument argument;

	made = made ?: wave_in_function();
	unwind_wave(made->unwinder, &made->wave);
	if (unwinder_argument(made->unwinder, 0, &parameter, &argument) &&
	    (!argument.lanes || argument.lanes & ~made->wave.exec))
		abort();
	location.at_entry = input;
	unwinder_argument(made->unwinder, 0, &parameter, &argument);
	for (unsigned version = 4; version <= 5; version++)
		read_lists((struct location_list){ input, input, 0, version });
	return 0;
}
