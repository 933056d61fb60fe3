#include "schema/amdgpu/decoder.h"

#include <stdarg.h>

void decoder_problem(struct gpu_decoder *decoder, const char *format, ...)
{
	size_t count = decoder->state->problems.count;
	va_list arguments;
	char message[256];

	if (count > GPU_PROBLEM_LIMIT)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	vec_push(&decoder->state->problems,
		 xstrdup(count < GPU_PROBLEM_LIMIT ? message : "more problems are not listed"));
}

void decoder_keep(struct gpu_decoder *decoder, enum gpu_range_kind kind, uint64_t address,
		  uint64_t size)
{
	if (address && size && size <= UINT64_MAX - address)
		vec_push(&decoder->state->ranges, { { address, size }, kind });
}

bool decoder_fetch(struct gpu_decoder *decoder, enum gpu_range_kind kind, uint64_t address,
		   void *out, size_t size)
{
	decoder_keep(decoder, kind, address, size);
	return address && memory_read(decoder->memory, address, out, size);
}
