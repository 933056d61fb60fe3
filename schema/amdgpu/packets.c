/* The packets that a queue has not finished, and the kernels that they name. */
#include <inttypes.h>
#include <string.h>

#include "schema/amdgpu/decoder.h"
#include "schema/base/bits.h"

enum { SIGNAL_SIZE = 64, KERNARG_LIMIT = 1 << 16 };

struct packet {
	uint16_t header;
	uint8_t format, dimensions; /* of an extended dispatch; `dimensions` is 0 in a plain one */
	uint16_t workgroup_size[3], reserved;
	union {
		uint32_t grid_size[3];
		struct {
			uint32_t x;
			uint16_t y, z;
			uint8_t size[3]; /* in workgroups */
		} clusters;
	};
	uint32_t private_size, lds_size;
	uint64_t kernel_descriptor, kernarg, more_reserved, completion_signal;
};

enum { DEPENDENCIES_OFFSET = 8 };
_Static_assert(sizeof(struct packet) == PACKET_SIZE, "the hardware's layout");

struct kernel_descriptor {
	uint32_t lds_size, private_size, kernarg_size, reserved;
	uint64_t entry_offset;
	uint32_t unused[6], rsrc1, rest[3];
};

/* AMD's extended dispatch is a vendor packet that gives its grid as clusters of workgroups. HIP can
 * use it for any kernel, with clusters of one. */
static bool is_extended_dispatch(const struct packet *packet)
{
	return (uint8_t)packet->header <= PACKET_INVALID && packet->dimensions &&
	       (packet->format == 3 || packet->format == 4);
}

static void decode_launch(struct gpu_decoder *decoder, const struct packet *packet,
			  struct gpu_dispatch *dispatch)
{
	const uint64_t clusters[] = { packet->clusters.x, packet->clusters.y, packet->clusters.z };
	struct kernel_descriptor descriptor;

	for (size_t i = 0; i < COUNT_OF(packet->grid_size); i++) {
		dispatch->grid_size[i] = packet->grid_size[i];
		dispatch->workgroup_size[i] = packet->workgroup_size[i];
		if (!is_extended_dispatch(packet))
			continue;
		dispatch->cluster_size[i] = packet->clusters.size[i];
		dispatch->grid_size[i] =
			clusters[i] * packet->clusters.size[i] * packet->workgroup_size[i];
	}
	dispatch->private_size = packet->private_size;
	dispatch->lds_size = packet->lds_size;
	dispatch->kernel_descriptor = packet->kernel_descriptor;
	dispatch->kernarg = packet->kernarg;
	if (!decoder_fetch(decoder, GPU_RANGE_QUEUE, packet->kernel_descriptor, &descriptor,
			   sizeof(descriptor)))
		return;
	dispatch->kernel_entry = packet->kernel_descriptor + descriptor.entry_offset;
	dispatch->asks_for_wgp_mode = bit_field(descriptor.rsrc1, 29, 29);
	if (descriptor.kernarg_size <= KERNARG_LIMIT)
		dispatch->kernarg_size = descriptor.kernarg_size;
	decoder_keep(decoder, GPU_RANGE_QUEUE, dispatch->kernarg, dispatch->kernarg_size);
}

static void decode_packet(struct gpu_decoder *decoder, const struct packet *packet,
			  struct gpu_dispatch *dispatch)
{
	dispatch->packet_type = (uint8_t)bit_field(packet->header, 7, 0);
	if (dispatch->packet_type == PACKET_VENDOR && is_extended_dispatch(packet))
		dispatch->packet_type = PACKET_DISPATCH;
	switch (dispatch->packet_type) {
	case PACKET_INVALID:
	case PACKET_DISPATCH:
		decode_launch(decoder, packet, dispatch);
		break;
	case PACKET_BARRIER_AND:
	case PACKET_BARRIER_OR:
		memcpy(dispatch->dependencies, (const uint8_t *)packet + DEPENDENCIES_OFFSET,
		       sizeof(dispatch->dependencies));
		for (size_t i = 0; i < PACKET_DEPENDENCIES; i++)
			decoder_keep(decoder, GPU_RANGE_QUEUE, dispatch->dependencies[i],
				     SIGNAL_SIZE);
		break;
	case PACKET_VENDOR:
	case PACKET_AGENT_DISPATCH:
		break;
	default:
		return;
	}
	dispatch->completion_signal = packet->completion_signal;
	decoder_keep(decoder, GPU_RANGE_QUEUE, dispatch->completion_signal, SIGNAL_SIZE);
}

void decode_packets(struct gpu_decoder *decoder, struct gpu_queue *queue)
{
	uint64_t slots = queue->ring.size / PACKET_SIZE;
	/* A producer takes its index before there is room, so the write index may run ahead. */
	uint64_t pending = MIN(queue->write_index - queue->read_index, slots);

	queue->first_dispatch = decoder->state->dispatches.count;
	for (uint64_t i = 0; i < pending && decoder->packets < GPU_PACKET_LIMIT; i++) {
		uint64_t id = queue->read_index + i;
		struct gpu_dispatch dispatch = {
			.queue = queue,
			.packet_id = id,
			.address = queue->ring.start + id % slots * PACKET_SIZE,
		};
		struct packet packet;

		decoder->packets++;
		if (!decoder_fetch(decoder, GPU_RANGE_QUEUE, dispatch.address, &packet,
				   sizeof(packet)))
			continue;
		decode_packet(decoder, &packet, &dispatch);
		vec_push(&decoder->state->dispatches, dispatch);
		queue->dispatch_count++;
	}
	if (queue->dispatch_count < pending)
		decoder_problem(decoder, "queue %u: %" PRIu64 " of its %" PRIu64 " packets are %s",
				queue->queue_id, pending - queue->dispatch_count, pending,
				decoder->packets < GPU_PACKET_LIMIT ? "missing" : "past the limit");
}
