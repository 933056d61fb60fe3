/* Walks the control stack of one XCC to find where each wave was saved. */
#include "schema/amdgpu/decoder.h"
#include "schema/amdgpu/layout.h"

enum {
	CONTROL_BYTES_LIMIT = 1 << 24, /* for a whole process */
	WORKGROUP_WAVE_LIMIT = 32,
	LEADING_WORDS = 2,
	EVENT_BIT = 30,
	STATE_BIT = 31,
	SHARED_VGPR_BYTES = 128,
	LARGE_LDS_BYTES = 128 * 1024,
};

/* What a state word says of the waves after it. */
struct allocation {
	uint32_t lanes, vgprs, agprs, shared_vgprs, sgprs, lds_bytes;
};

struct control_stack_walk {
	struct gpu_decoder *decoder;
	const struct gpu_queue *queue;
	const struct save_layout *layout;
	uint32_t xcc;
	struct scratch_ring scratch;
	uint64_t next_end, bottom; /* records are taken from the top down */
	struct allocation allocation;
	bool in_workgroup, bad_grouping;
};

/* An invalid state word gives an allocation with no SGPRs. */
static struct allocation decode_state_word(const struct save_layout *layout, uint32_t word)
{
	uint32_t blocks = bit_field(word, 5, 0) + 1;
	struct allocation a = { .lanes = 64, .sgprs = 128 };

	switch (layout->vectors) {
	case VECTORS_TWIN:
		a.vgprs = a.agprs = blocks * 4;
		a.sgprs = bit_field(word, 8, 6) * 16;
		break;
	case VECTORS_UNIFIED:
		a.vgprs = (bit_field(word, 29, 24) + 1) * 4;
		a.agprs = blocks * 8 - a.vgprs;
		a.sgprs = blocks * 8 < a.vgprs ? 0 : bit_field(word, 8, 6) * 16;
		break;
	case VECTORS_BY_WAVE_SIZE:
		a.lanes = bit_of(word, 24) ? 32 : 64;
		a.vgprs = blocks * 256 / a.lanes;
		a.shared_vgprs = bit_field(word, 29, 26) * 8;
		break;
	case VECTORS_WIDE:
		a.lanes = 32;
		a.vgprs = blocks * 16;
		break;
	}
	a.lds_bytes = layout->has_large_lds_bit && bit_of(word, 6) ?
			      LARGE_LDS_BYTES :
			      field_of(word, layout->lds) * layout->lds_unit;
	return a;
}

static struct address_range find_scratch(const struct control_stack_walk *walk, uint32_t word)
{
	const struct gpu_device *device = walk->queue->device;
	const struct save_layout *layout = walk->layout;
	uint32_t ring = walk->scratch.tmpring_size, slots = bit_field(ring, 11, 0);
	uint64_t size = (uint64_t)field_of(ring, layout->scratch_size) * layout->scratch_unit;
	uint64_t engines = device->engine_count, engine = field_of(word, layout->engine);
	uint32_t slot = field_of(word, layout->scratch_slot);

	if (!bit_of(word, layout->scratch_bit) || !walk->scratch.base || engine >= engines)
		return (struct address_range){ 0 };
	if (device->family->generation < GFX11)
		slots = slots % engines ? 0 : slots / (uint32_t)engines;
	if (slot >= slots)
		return (struct address_range){ 0 };

	uint64_t index = (walk->xcc * engines + engine) * slots + slot;

	return (struct address_range){ walk->scratch.base + index * size, size };
}

/* If the first and last flags are inconsistent, the records are still in the right places. So the
 * waves are kept, and a new workgroup starts. */
static void join_workgroup(struct control_stack_walk *walk, uint32_t word, struct address_range lds)
{
	struct gpu_state *state = walk->decoder->state;
	bool is_first = bit_of(word, walk->layout->first_bit);

	walk->bad_grouping |= is_first == walk->in_workgroup;
	if (is_first || !walk->in_workgroup)
		vec_push(&state->workgroups,
			 { .queue = walk->queue, .first_wave = state->waves.count, .lds = lds });

	size_t members = ++state->workgroups.items[state->workgroups.count - 1].wave_count;

	walk->in_workgroup =
		!bit_of(word, walk->layout->last_bit) && members < WORKGROUP_WAVE_LIMIT;
}

static const char *add_wave(struct control_stack_walk *walk, uint32_t word)
{
	const struct allocation *a = &walk->allocation;
	const struct save_layout *layout = walk->layout;
	struct gpu_state *state = walk->decoder->state;
	uint64_t lds_bytes = bit_of(word, layout->first_bit) ? a->lds_bytes : 0;
	uint64_t agprs = (uint64_t)a->vgprs * a->lanes * 4;
	uint64_t sgprs =
		agprs + (uint64_t)a->agprs * a->lanes * 4 + a->shared_vgprs * SHARED_VGPR_BYTES;
	uint64_t hwregs = sgprs + a->sgprs * 4, lds = hwregs + layout->hwreg_bytes;
	uint64_t size = lds + lds_bytes + layout->padding_bytes, start = walk->next_end - size;

	if (!a->sgprs)
		return "a wave has no valid register counts";
	if (size > walk->next_end - walk->bottom)
		return "the control stack lists more than was saved";
	if (state->waves.count == GPU_WAVE_LIMIT)
		return "there are more waves than the limit";
	join_workgroup(walk, word, (struct address_range){ start + lds, lds_bytes });
	vec_push(&state->waves, { .record = { start, size },
				  .vgprs = start,
				  .agprs = start + agprs,
				  .sgprs = start + sgprs,
				  .hwregs = start + hwregs,
				  .vgpr_count = (uint16_t)a->vgprs,
				  .agpr_count = (uint16_t)a->agprs,
				  .sgpr_count = (uint16_t)a->sgprs,
				  .lane_count = (uint8_t)a->lanes,
				  .scratch = find_scratch(walk, word) });
	walk->next_end = start;
	return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *walk_words(struct control_stack_walk *walk, const uint32_t *words, size_t count)
{
	for (size_t i = LEADING_WORDS; i < count; i++) {
		if (bit_of(words[i], EVENT_BIT))
			continue;
		if (bit_of(words[i], STATE_BIT)) {
			walk->allocation = decode_state_word(walk->layout, words[i]);
			i += walk->queue->device->family->generation >= GFX10;
			continue;
		}

		const char *trouble = add_wave(walk, words[i]);

		if (trouble)
			return trouble;
	}
	return walk->next_end == walk->bottom ? NULL :
						"the control stack lists less than was saved";
}

static const char *walk_control_stack(struct control_stack_walk *walk, uint64_t address,
				      uint32_t size)
{
	struct gpu_decoder *decoder = walk->decoder;
	struct gpu_state *state = decoder->state;
	size_t first_wave = state->waves.count, first_workgroup = state->workgroups.count;

	if (size > CONTROL_BYTES_LIMIT - decoder->control_bytes)
		return "the control stack is larger than the limit";
	decoder->control_bytes += size;

	AUTO_FREE uint32_t *words = xmalloc(size);

	if (!memory_read(decoder->memory, address, words, size))
		return "the control stack is missing";

	const char *trouble = walk_words(walk, words, size / sizeof(*words));

	/* When the sizes do not add up, any record may be misplaced. */
	if (trouble) {
		state->waves.count = first_wave;
		state->workgroups.count = first_workgroup;
		return trouble;
	}
	for (size_t i = first_wave; i < state->waves.count; i++)
		decoder_keep(decoder, GPU_RANGE_SCRATCH, state->waves.items[i].scratch.start,
			     state->waves.items[i].scratch.size);
	return walk->bad_grouping || walk->in_workgroup ? "workgroups are not properly marked" :
							  NULL;
}

static const char *walk_area(struct control_stack_walk *walk, struct address_range area)
{
	struct kfd_save_area_header header;

	if (!decoder_fetch(walk->decoder, GPU_RANGE_CONTROL, area.start, &header, sizeof(header)))
		return "the save area is missing";
	if (!header.control_stack_size)
		return NULL;

	uint64_t control_end = (uint64_t)header.control_stack_offset + header.control_stack_size;

	if (control_end > area.size || header.wave_state_end > area.size ||
	    header.wave_state_size > header.wave_state_end)
		return "the save area's header points outside it";

	uint64_t control = area.start + header.control_stack_offset;

	walk->next_end = area.start + header.wave_state_end;
	walk->bottom = walk->next_end - header.wave_state_size;
	decoder_keep(walk->decoder, GPU_RANGE_CONTROL, control, header.control_stack_size);
	decoder_keep(walk->decoder, GPU_RANGE_WAVES, walk->bottom, header.wave_state_size);
	if (area.start + control_end != walk->bottom || header.control_stack_size % 4)
		return "the save area's header is inconsistent";
	if (!walk->layout)
		return header.wave_state_size ? "this version cannot decode its waves" : NULL;
	return walk_control_stack(walk, control, header.control_stack_size);
}

bool decode_save_area(struct gpu_decoder *decoder, const struct gpu_queue *queue, uint32_t xcc,
		      struct address_range area, struct scratch_ring scratch)
{
	const struct gpu_device *device = queue->device;
	struct control_stack_walk walk = { .decoder = decoder,
					   .queue = queue,
					   .layout = device->family ? device->family->layout : NULL,
					   .xcc = xcc,
					   .scratch = scratch };
	const char *trouble = walk_area(&walk, area);

	if (trouble)
		decoder_problem(decoder, "queue %u on %s, XCC %u: %s", queue->queue_id,
				device->target, xcc, trouble);
	return !trouble;
}
