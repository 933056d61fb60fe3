#include "schema/amdgpu/state.h"

#include "schema/amdgpu/decoder.h"
#include "schema/amdgpu/note.h"
#include "schema/amdgpu/wave.h"
#include "schema/base/ranges.h"

enum { XCC_LIMIT = 32 };

/* The runtime's amd_queue_t, which holds the read index. */
enum {
	QUEUE_READ_INDEX = 128,
	QUEUE_TMPRING_SIZE = 140,
	QUEUE_SCRATCH_BASE = 160,
	QUEUE_SIZE = 256,
};

static struct address_range aperture(uint64_t base, uint64_t last)
{
	return (struct address_range){ base, base && last > base ? last - base + 1 : 0 };
}

static void add_device(struct gpu_state *state, const struct kfd_device_entry *entry,
		       bool sets_up_ttmps)
{
	uint32_t version = entry->gfx_target_version, arrays = entry->simd_arrays_per_engine;
	const struct gpu_family *family = gpu_family_find(version);
	struct gpu_device device = {
		.vendor = &amdgpu_vendor,
		.family = family,
		.is_decoded = family,
		.can_replay = family,
		.lane_count = family && family->generation > GFX9 ? 32 : 64,
		.gpu_id = entry->gpu_id,
		.xcc_count = entry->num_xcc,
		.simd_count = entry->simd_count,
		.max_waves_per_simd = entry->max_waves_per_simd,
		.lds_aperture = aperture(entry->lds_base, entry->lds_limit),
		.private_aperture = aperture(entry->scratch_base, entry->scratch_limit),
		.records_identity = sets_up_ttmps || (entry->debug_prop & KFD_DEBUG_PROP_IDENTITY),
		.engine_count = arrays ? entry->array_count / arrays : 0,
	};

	snprintf(device.target, sizeof(device.target), "gfx%u%x%x", version / 10000,
		 version / 100 % 100, version % 100);
	vec_push(&state->devices, device);
}

static const struct gpu_device *find_device(const struct gpu_state *state, uint32_t gpu_id)
{
	return vec_find(device, &state->devices, device->gpu_id == gpu_id);
}

static bool read_word(struct gpu_decoder *decoder, uint64_t address, uint64_t *word)
{
	return memory_read(decoder->memory, address, word, sizeof(*word));
}

static void decode_ring(struct gpu_decoder *decoder, const struct kfd_queue_entry *entry,
			struct gpu_queue *queue)
{
	uint64_t read, write;

	decoder_keep(decoder, GPU_RANGE_QUEUE, entry->read_index_address - QUEUE_READ_INDEX,
		     QUEUE_SIZE);
	if (!read_word(decoder, entry->read_index_address, &read) ||
	    !decoder_fetch(decoder, GPU_RANGE_QUEUE, entry->write_index_address, &write,
			   sizeof(write))) {
		decoder_problem(decoder, "queue %u: its indices are missing", queue->queue_id);
	} else if (write < read) {
		decoder_problem(decoder, "queue %u: its read index is past its write index",
				queue->queue_id);
	} else {
		queue->indices_known = true;
		queue->read_index = read;
		queue->write_index = write;
		decode_packets(decoder, queue);
	}
}

static struct scratch_ring read_scratch_ring(struct gpu_decoder *decoder,
					     const struct kfd_queue_entry *entry)
{
	uint64_t queue = entry->read_index_address - QUEUE_READ_INDEX;
	struct scratch_ring ring;
	bool known = read_word(decoder, queue + QUEUE_SCRATCH_BASE, &ring.base) &&
		     memory_read(decoder->memory, queue + QUEUE_TMPRING_SIZE, &ring.tmpring_size,
				 sizeof(ring.tmpring_size));

	return known ? ring : (struct scratch_ring){ 0 };
}

/* The size of one XCC's part of the save area. ROCr builds of June and July 2026 wrote the bytes in
 * use into their cores instead. The first header then tells: it points past all the parts. */
static uint64_t save_area_size(struct memory *memory, const struct kfd_queue_entry *entry,
			       uint32_t xcc_count)
{
	struct kfd_save_area_header header;
	uint32_t stated = entry->save_area_size;

	if (!xcc_count || !memory_read(memory, entry->save_area, &header, sizeof(header)) ||
	    (stated >= header.wave_state_end && stated % PAGE_BYTES == 0))
		return stated;

	uint32_t size = header.debugger_offset / xcc_count;

	return size && size % PAGE_BYTES == 0 && size >= header.wave_state_end ? size : stated;
}

/* Those builds also wrote the shader arrays of all XCCs where one XCC's belong. */
static void mend_array_count(struct memory *memory, const struct gpu_note *note,
			     struct kfd_device_entry *device)
{
	vec_each(queue, &note->queues) {
		if (queue->gpu_id == device->gpu_id && queue->type == KFD_QUEUE_AQL &&
		    save_area_size(memory, queue, device->num_xcc) != queue->save_area_size &&
		    device->array_count % device->num_xcc == 0) {
			device->array_count /= device->num_xcc;
			return;
		}
	}
}

static void decode_waves(struct gpu_decoder *decoder, const struct kfd_queue_entry *entry,
			 struct gpu_queue *queue)
{
	uint32_t xcc_count = queue->device->xcc_count;
	uint64_t size = save_area_size(decoder->memory, entry, xcc_count);
	struct scratch_ring scratch = read_scratch_ring(decoder, entry);

	if (!xcc_count || xcc_count > XCC_LIMIT) {
		decoder_problem(decoder, "queue %u: its device claims %u XCCs", queue->queue_id,
				xcc_count);
		return;
	}
	queue->waves_known = true;
	for (uint32_t xcc = 0; xcc < xcc_count; xcc++) {
		struct address_range area = { entry->save_area + xcc * size, size };

		queue->waves_known &= decode_save_area(decoder, queue, xcc, area, scratch);
	}
}

static const char *queue_type_name(uint32_t type)
{
	static const char *const names[] = { [KFD_QUEUE_PM4] = "pm4",
					     [KFD_QUEUE_SDMA] = "sdma",
					     [KFD_QUEUE_AQL] = "aql",
					     [KFD_QUEUE_SDMA_XGMI] = "sdma-xgmi" };

	return type < COUNT_OF(names) ? names[type] : "other";
}

static void decode_queues(struct gpu_decoder *decoder, const struct gpu_note *note)
{
	struct gpu_state *state = decoder->state;

	/* Packets and workgroups point at their queue, so the list must not move. */
	vec_extend(&state->queues, note->queues.count);
	state->queues.count = 0;
	vec_each(entry, &note->queues) {
		const struct gpu_device *device = find_device(state, entry->gpu_id);

		if (!device) {
			decoder_problem(decoder, "queue %u: its device is not listed",
					entry->queue_id);
			continue;
		}

		struct gpu_queue *queue = vec_push(
			&state->queues, { .device = device,
					  .queue_id = entry->queue_id,
					  .type = queue_type_name(entry->type),
					  .waves_known = entry->type != KFD_QUEUE_AQL,
					  .exception_status = entry->exception_status,
					  .ring = { entry->ring_base, entry->ring_size } });

		if (entry->type == KFD_QUEUE_AQL) {
			decode_ring(decoder, entry, queue);
			decode_waves(decoder, entry, queue);
		}
	}
}

/* The only pending packet that can have waves, or NULL. This assumes that the read index does not
 * pass a packet until its waves have ended. */
static const struct gpu_dispatch *find_sole_dispatch(const struct gpu_state *state,
						     const struct gpu_queue *queue)
{
	const struct gpu_dispatch *sole = NULL;

	if (queue->dispatch_count != queue->write_index - queue->read_index)
		return NULL;
	for (size_t i = 0; i < queue->dispatch_count; i++) {
		const struct gpu_dispatch *packet =
			&state->dispatches.items[queue->first_dispatch + i];

		if (packet->packet_type == PACKET_BARRIER_AND ||
		    packet->packet_type == PACKET_BARRIER_OR)
			continue;
		if (sole)
			return NULL;
		sole = packet;
	}
	return sole;
}

static void link_lists(struct gpu_state *state)
{
	vec_each(queue, &state->queues)
		queue->sole_dispatch = find_sole_dispatch(state, queue);
	vec_each(workgroup, &state->workgroups)
		for (size_t i = 0; i < workgroup->wave_count; i++)
			state->waves.items[workgroup->first_wave + i].workgroup = workgroup;
}

struct error *gpu_state_decode(const void *note, size_t note_size, struct memory *memory,
			       struct gpu_state *state)
{
	CLEANUP(gpu_note_deinit) struct gpu_note parsed = { 0 };
	struct gpu_decoder decoder = { .state = state, .memory = memory };

	TRY(gpu_note_parse(note, note_size, &parsed));
	*state = (struct gpu_state){ 0 };
	vec_each(entry, &parsed.devices) {
		mend_array_count(memory, &parsed, entry);
		add_device(state, entry, parsed.runtime.ttmp_setup);
	}
	decode_code_objects(&decoder, parsed.runtime.r_debug);
	decode_queues(&decoder, &parsed);
	link_lists(state);
	return NULL;
}

void gpu_state_decode_code_objects(uint64_t r_debug, struct memory *memory, struct gpu_state *state)
{
	*state = (struct gpu_state){ 0 };
	decode_code_objects(&(struct gpu_decoder){ .state = state, .memory = memory }, r_debug);
}
