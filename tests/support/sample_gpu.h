/* A small GPU state in which every value differs, for tests of the decoder and the container. */
#pragma once

#include "tests/support/core_builder.h"

#define SAMPLE_ENTRY UINT64_C(0x7f1234567000)
enum { SAMPLE_WORKGROUPS = 3, SAMPLE_WAVES = 2 * SAMPLE_WORKGROUPS, SAMPLE_PACKET_ID = 133 };

/* Wave N has the PC SAMPLE_ENTRY + 4 * N. Waves 2 and 3 are stopped in the given way. */
struct sample {
	struct built_gpu gpu;
	unsigned lane_count;
	uint8_t trap_id;
	enum saved_fault fault;
};

enum sample_part { SAMPLE_SGPR = 1, SAMPLE_VGPR, SAMPLE_AGPR, SAMPLE_PRIVATE, SAMPLE_LDS };
enum { SAMPLE_SGPRS = 40, SAMPLE_VGPRS = 5, SAMPLE_AGPRS = 3, SAMPLE_WORDS = 3 };

/* For LDS, WAVE is the workgroup's number. */
static inline uint32_t sample_word(enum sample_part part, size_t wave, size_t index, size_t lane)
{
	return (uint32_t)(part << 24 | wave << 16 | index << 8 | lane);
}

struct core_builder *sample_build(struct sample sample);
