/* The work that a channel is doing. Up to 2.21, LDS has one `ncclWork` after the channel. From 2.22
 * it has the number of a batch, and the batches and their works are in the arguments or in a FIFO.
 */
#include "schema/base/bits.h"
#include "schema/libraries/nccl/parts.h"

enum {
	TOPOLOGY_START = 8, /* the ring, the trees and so on: ranks, and -1 for none */
	CHANNEL_SIZE_LIMIT = 512,
	HEADER_SIZE = 8,
	TRANSFER_SIZE = 28,
	WORK_COUNT = 24,
	/* From 2.22. */
	SMALLEST_BATCHED_CHANNEL = 352,
	BATCH_STATE_SEARCH_SIZE =
		8192, /* some builds have a copy of a channel for each wave first */
	BATCH_SIZE = 16,
	BATCH_BYTES_LIMIT = 16384,
	BATCHED_WORK_SIZE_LIMIT = 512,
	REGISTRATION_SIZE = 192, /* what a registered collective adds to a work */
	CHAIN_LIMIT = 8,
};

#define PLAUSIBLE_COUNT(count) ((count) >> 44 == 0)

/* clang-format off */
static const struct nccl_layout layouts[] = {
	/*                   communicator  channel  connections                root, opCount */
	{ "NCCL 2.14-2.16", 40, 48, 160, 16, { false, 2,  96, 24, 64,  80 }, 40,  0 },
	{ "NCCL 2.17",      40, 48, 208,  8, { false, 2,  96, 24, 64,  80 }, 40,  0 },
	{ "NCCL 2.18",      40, 48, 240,  8, { true,  2,  96, 24, 64,  80 }, 40,  0 },
	{ "NCCL 2.19",      48, 64, 240,  8, { true,  2, 152, 48, 88, 104 }, 40,  0 },
	{ "NCCL 2.20",      64, 80, 272,  8, { true,  2, 144, 48, 88,  96 },  4,  0 },
	{ "NCCL 2.21",      64, 80, 368,  8, { true,  2, 152, 48, 96, 104 },  4,  0 },
	{ "RCCL 2.13",      40,  0, 160, 16, { false, 3, 112, 24, 64,  80 },  4, 48 },
	{ "RCCL 2.15-2.16", 40,  0, 176, 16, { false, 3, 112, 24, 64,  80 },  4, 48 },
	{ "RCCL 2.17",      40,  0, 224,  8, { false, 3, 112, 24, 64,  80 },  4, 48 },
	{ "RCCL 2.18",      40,  0, 256,  8, { true,  3, 112, 24, 64,  80 },  4, 48 },
	{ "RCCL 2.20",      64,  0, 288,  8, { true,  3, 160, 48, 88,  96 },  3, 24 },
	{ "RCCL 2.21",      64,  0, 384, 16, { true,  3, 168, 48, 96, 104 },  4, 24 },
};
static const struct nccl_layout
	four_protocols = { "RCCL with four protocols", .channel_id_before = 16, { true, 3, 184, 64, 112, 120 } },
	batched_nccl = { "NCCL 2.22 or later", .channel_id_before = 16, { true, 2, 152, 48, 96, 104 } },
	batched_rccl = { "RCCL 2.22 or later", .channel_id_before = 16, { true, 3, 168, 48, 96, 104 } };
/* clang-format on */

/* Each number is -1 if unknown. */
struct running_work {
	int64_t function, work_count, count, root, op_count;
};

static void add_transfer(struct nccl_channel *channel, bool receives, uint32_t peer, uint64_t bytes)
{
	if (peer >= channel->communicator->rank_count || !PLAUSIBLE_COUNT(bytes))
		return;
	channel_add_peer(channel, peer);
	FACT(&channel->state->facts, "nccl_transfers", KERNEL_COLUMNS(channel->dispatch),
	     FACT_INT("channel", channel->id),
	     FACT_TEXT("direction", receives ? "receive" : "send"), FACT_INT("peer", peer),
	     FACT_INT("bytes", bytes));
}

static void set_layout(struct nccl_channel *channel, const struct nccl_layout *layout)
{
	channel->layout = layout;
	channel->id = U32(channel->lds, channel->communicator_at - layout->channel_id_before);
}

static void read_elements(struct nccl_channel *channel, struct nccl_bytes elements,
			  struct running_work *work)
{
	const struct nccl_layout *layout = channel->layout;
	uint64_t count = U64(elements, WORK_COUNT);

	if (channel->is_send_recv) {
		/* RCCL fills two, and NCCL as many as its larger work has room for. */
		for (size_t i = 0; i < (layout->op_count ? 2 : 16); i++) {
			struct nccl_bytes transfer = bytes_from(elements, i * TRANSFER_SIZE);
			unsigned direction = U8(transfer, 4) & 0xf;

			if (direction == 2 - i % 2)
				add_transfer(channel, direction == 2, U32(transfer, 0) & 0xfffffff,
					     (uint64_t)U32(transfer, 16) << 32 | U32(transfer, 20));
		}
		return;
	}
	if (layout->op_count)
		work->op_count =
			(int64_t)(layout->op_count == WORK_COUNT ? count >> 39 :
								   U64(elements, layout->op_count));
	if (layout->op_count == WORK_COUNT)
		count &= low_bits(39);
	work->count = PLAUSIBLE_COUNT(count) ? (int64_t)count : -1;
	work->root = U32(elements, layout->root) & 0xfffffff;
}

/* A channel holds only pointers and small numbers, so the first word whose top byte is a kind of
 * work is the work's header. */
static void read_single_work(struct nccl_channel *channel, struct running_work *work)
{
	enum { COLLECTIVE = 1, SEND_RECV, REGISTERED_COLLECTIVE };
	struct nccl_bytes bytes = channel_bytes(channel);
	unsigned size = 16, kind;

	while ((kind = U8(bytes, size + 7)) < COLLECTIVE || kind > REGISTERED_COLLECTIVE)
		if ((size += 16) > CHANNEL_SIZE_LIMIT)
			return;
	channel->size = size;
	channel->is_send_recv = kind == SEND_RECV;
	work->function = U16(bytes, size + 4);
	for (const struct nccl_layout *each = layouts; each < layouts + COUNT_OF(layouts); each++) {
		if (each->channels_member == channel->communicator->channels_member &&
		    each->channel_size == size &&
		    (!each->communicator_size ||
		     each->communicator_size == channel->communicator->size)) {
			set_layout(channel, each);
			read_elements(channel, bytes_from(bytes, size + HEADER_SIZE), work);
			return;
		}
	}
}

/* What LDS and the arguments say of the running batch. */
struct batch_state {
	unsigned arguments_size, work_size;
	uint32_t index;
	bool is_registered;
};

/* The counts of a collective's first, middle and last channels are followed by their chunk sizes,
 * 21 bits each. Releases add members before them, so they are found by that pattern. */
static bool are_part_counts(struct nccl_bytes counts, unsigned middle_channels)
{
	uint64_t chunks = U64(counts, 24);

	for (unsigned part = 0; part < 3; part++) {
		uint64_t count = U64(counts, 8UL * part);

		if (!PLAUSIBLE_COUNT(count) ||
		    (count ? !(chunks >> 21 * part & low_bits(21)) : part == 0))
			return false;
	}
	return U64(counts, 8) || !middle_channels;
}

static void read_batched_collective(struct nccl_channel *channel, struct nccl_bytes bytes,
				    const struct batch_state *batch, struct running_work *work)
{
	/* A build with more than 128 channels has a longer mask in its arguments, and wider ids. */
	size_t id_size = batch->arguments_size > 48 ? 2 : 1;
	uint64_t first = number_in(bytes, 0, id_size), last = number_in(bytes, id_size, id_size);
	unsigned middle_channels = last > first ? (unsigned)(last - first - 1) : 0;
	size_t size = bytes.size - (batch->is_registered ? MIN(bytes.size, REGISTRATION_SIZE) : 0);

	if (first > last || (id_size == 1 && (channel->id < first || channel->id > last)))
		return;
	work->root = U32(bytes, 4 * id_size) & 0xfffffff;
	for (size_t end = size; end >= 64; end -= 8) {
		struct nccl_bytes counts = bytes_from(bytes, end - 40);

		if (!are_part_counts(counts, middle_channels))
			continue;
		work->count = (int64_t)(U64(counts, 0) + U64(counts, 8) * middle_channels +
					U64(counts, 16));
		if (channel->layout == &batched_rccl && end < size)
			work->op_count = (int64_t)U64(counts, 40);
		return;
	}
}

static bool read_batched_work(struct nccl_channel *channel, const struct batch_state *batch,
			      uint32_t offset, void *out)
{
	struct nccl_bytes arguments =
		bytes_from(channel->lds, channel->communicator_at - 16 - batch->arguments_size);
	/* After the communicator and the mask of channels. */
	size_t storage = batch->arguments_size - (batch->arguments_size == 32 ? 16 : 24);
	bool is_in_arguments = U8(arguments, storage) == 0;

	return read_and_keep(channel,
			     is_in_arguments ? channel->dispatch->kernarg + offset :
					       U64(arguments, storage + 8) +
						       (offset & U32(arguments, storage + 4)),
			     out, batch->work_size);
}

/* A batch has flags, the offset of its first work, and a mask of the works from there. */
static void read_batch(struct nccl_channel *channel, const struct batch_state *state,
		       struct nccl_bytes batch, struct running_work *work)
{
	uint8_t data[BATCHED_WORK_SIZE_LIMIT];
	struct nccl_bytes bytes = { data, state->work_size };

	each_lane(number, U64(batch, 8)) {
		if (!read_batched_work(channel, state,
				       U32(batch, 4) + (uint32_t)number * state->work_size, data))
			return;
		if (!channel->is_send_recv) {
			read_batched_collective(channel, bytes, state, work);
			return;
		}
		/* The send's size, peer and count of channels, each followed by the receive's. */
		for (size_t receives = 0; receives < 2; receives++)
			if (U8(bytes, (channel->layout == &batched_nccl ? 42 : 58) + receives))
				add_transfer(channel, receives, U32(bytes, 32 + 4 * receives),
					     U64(bytes, 16 + 8 * receives));
	}
}

/* Batches that extend one another are loaded together, and LDS names the last. */
static void read_batches(struct nccl_channel *channel, const struct batch_state *state,
			 struct running_work *work)
{
	enum { EXTENDS = 1 << 14 };
	size_t size = (state->index + 1UL) * BATCH_SIZE, index = state->index;
	AUTO_FREE uint8_t *data = xmalloc(size);
	struct nccl_bytes batches = { data, size };

	if (!read_and_keep(channel, channel->dispatch->kernarg + state->arguments_size, data, size))
		return;
	read_batch(channel, state, bytes_from(batches, index * BATCH_SIZE), work);
	for (size_t i = index, links = 0; i-- && links < CHAIN_LIMIT;) {
		if (U16(batches, i * BATCH_SIZE) % (2 * EXTENDS) == (EXTENDS | (index - i))) {
			read_batch(channel, state, bytes_from(batches, i * BATCH_SIZE), work);
			index = i;
			links++;
		}
	}
}

/* The batch's number, the next one's, the kind of work, the function, and the works' count and
 * size. */
static bool is_batch_state(struct nccl_bytes bytes)
{
	uint32_t index = U32(bytes, 0), work_count = U32(bytes, 12), work_size = U32(bytes, 16);

	return index < BATCH_BYTES_LIMIT / BATCH_SIZE && U32(bytes, 4) > index &&
	       U8(bytes, 8) <= 2 && work_size >= 48 && work_size <= BATCHED_WORK_SIZE_LIMIT &&
	       work_size % 16 == 0 && work_count && work_count <= BATCH_BYTES_LIMIT / work_size;
}

/* From 2.22, LDS starts with a copy of the arguments' header. 0 if it does not. */
static unsigned find_arguments_size(const struct nccl_channel *channel)
{
	static const unsigned sizes[] = { 32, 48, 96 };

	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		if (U64(channel->lds, channel->communicator_at - 16 - sizes[i]) ==
		    channel->communicator->address)
			return sizes[i];
	return 0;
}

static void read_running_batch(struct nccl_channel *channel, unsigned arguments_size,
			       struct running_work *work)
{
	unsigned offset = SMALLEST_BATCHED_CHANNEL;
	struct nccl_bytes bytes;

	while (!is_batch_state(bytes = bytes_from(channel_bytes(channel), offset)))
		if ((offset += 16) > BATCH_STATE_SEARCH_SIZE)
			return;

	struct batch_state batch = { arguments_size, U32(bytes, 16), U32(bytes, 0),
				     U8(bytes, 8) == 2 };

	set_layout(channel, arguments_size == 32 ? &batched_nccl : &batched_rccl);
	channel->size = SMALLEST_BATCHED_CHANNEL;
	channel->is_send_recv = U8(bytes, 8) == 0;
	work->function = U16(bytes, 10);
	work->work_count = U32(bytes, 12);
	read_batches(channel, &batch, work);
}

/* Only 2.13 has a fixed numbering of its functions. This is the name that its symbol would give. */
static char *function_name(const struct nccl_channel *channel, int64_t function)
{
	static const char *const operations[] = { "Broadcast", "Reduce", "AllGather",
						  "ReduceScatter", "AllReduce" };
	static const char *const reductions[] = { "Sum", "Prod",      "Max",
						  "Min", "PreMulSum", "SumPostDiv" };
	static const char *const types[] = { "int8_t",	"uint8_t",	"int32_t", "uint32_t",
					     "int64_t", "uint64_t",	"half",	   "float",
					     "double",	"rccl_bfloat16" };
	static const char *const algorithms[] = { "TREE", "RING", "COLLNET" };
	static const char *const protocols[] = { "LL", "LL128", "SIMPLE" };

	if (!channel->layout || strcmp(channel->layout->name, "RCCL 2.13") != 0 || function >= 2700)
		return NULL;
	return xasprintf("ncclFunction_%s_%s_%s_%s_%s", operations[function / 540],
			 algorithms[function / 3 % 3], protocols[function % 3],
			 reductions[function / 90 % 6], types[function / 9 % 10]);
}

void nccl_read_work(struct nccl_channel *channel)
{
	struct running_work work = { -1, -1, -1, -1, -1 };
	struct nccl_bytes bytes = channel_bytes(channel);
	unsigned arguments_size = find_arguments_size(channel);
	uint32_t ranks = channel->communicator->rank_count, previous = U32(bytes, 8),
		 next = U32(bytes, 12);
	/* The tree follows the ring, to which later versions add a second pointer. */
	uint32_t parent = U32(bytes, looks_like_pointer(U64(bytes, 24)) ? 44 : 36);

	if (arguments_size)
		read_running_batch(channel, arguments_size, &work);
	else
		read_single_work(channel, &work);
	if (previous >= ranks || next >= ranks || channel->id > UINT16_MAX)
		channel->layout = NULL;
	for (size_t at = TOPOLOGY_START; at < channel->size && !channel->is_send_recv; at += 4)
		channel_add_peer(channel, U32(bytes, at));
	/* Only its connections tell RCCL with a fourth protocol from the versions before it. */
	while (channel->layout && !nccl_read_connections(channel))
		channel->layout = channel->layout == &batched_rccl ? &four_protocols : NULL;
	if (!channel->layout)
		work.count = work.root = work.op_count = -1;

	AUTO_FREE char *name = function_name(channel, work.function);

	FACT(&channel->state->facts, "nccl_channels", KERNEL_COLUMNS(channel->dispatch),
	     FACT_INT_IF(channel->layout, "channel", channel->id),
	     FACT_INT_IF(previous < ranks, "ring_previous", previous),
	     FACT_INT_IF(next < ranks, "ring_next", next),
	     FACT_INT_IF(channel->layout && parent < ranks, "tree_parent", parent),
	     FACT_INT_IF(work.function >= 0, "is_send_recv", channel->is_send_recv),
	     FACT_INT_IF(work.function >= 0, "function_id", work.function),
	     FACT_TEXT("function", name),
	     FACT_INT_IF(work.work_count >= 0, "work_count", work.work_count),
	     FACT_INT_IF(work.count >= 0, "elements", work.count),
	     FACT_INT_IF(work.root >= 0 && work.root < ranks, "root", work.root),
	     FACT_INT_IF(work.op_count >= 0, "sequence", work.op_count));
}
