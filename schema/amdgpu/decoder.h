/* What the steps of gpu_state_decode() share. Private to this folder. */
#pragma once

#include "schema/amdgpu/state.h"

struct gpu_decoder {
	struct gpu_state *state;
	struct memory *memory;
	uint64_t control_bytes, packets; /* read so far, against the limits */
};

/* Where a queue's waves have their scratch. */
struct scratch_ring {
	uint64_t base; /* 0 if there is none, or it is unknown */
	uint32_t tmpring_size;
};

void decoder_problem(struct gpu_decoder *decoder, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void decoder_keep(struct gpu_decoder *decoder, enum gpu_range_kind kind, uint64_t address,
		  uint64_t size);
/* Marks the range to be saved in a dump, and reads it. */
bool decoder_fetch(struct gpu_decoder *decoder, enum gpu_range_kind kind, uint64_t address,
		   void *out, size_t size);

void decode_code_objects(struct gpu_decoder *decoder, uint64_t r_debug);
void decode_packets(struct gpu_decoder *decoder, struct gpu_queue *queue);
/* False unless every wave of this XCC was listed. Slots get their workgroup later. */
bool decode_save_area(struct gpu_decoder *decoder, const struct gpu_queue *queue, uint32_t xcc,
		      struct address_range area, struct scratch_ring scratch);
