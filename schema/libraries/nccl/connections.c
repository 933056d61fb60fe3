/* A channel's connections to its peers. The sender raises `tail` or writes flagged lines, and the
 * receiver raises `head`. Both ends map the same words, unless a proxy thread relays them. */
#include "schema/libraries/nccl/parts.h"

enum { RECORD_SIZE_LIMIT = 2048, SEND_RECV_CONNECTION = 1, LL_FLAG = 4 };

struct peer_connection {
	bool receives, has_proxy;
	uint32_t peer;
	uint64_t buffers[PROTOCOL_COUNT], tail, head, step;
};

typedef VEC(struct peer_connection) connection_list;

/* Whether the first line of the running operation has its flag; -1 if unknown. An LL128 line ends
 * in its flag, and is of 64 or 128 bytes. */
static int has_first_line(const struct nccl_channel *channel,
			  const struct peer_connection *connection)
{
	static const struct {
		enum nccl_protocol protocol;
		unsigned offset;
	} flags[] = { { PROTOCOL_LL, LL_FLAG }, { PROTOCOL_LL128, 56 }, { PROTOCOL_LL128, 120 } };
	int found = 0;

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		uint64_t buffer = connection->buffers[flags[i].protocol];
		uint64_t step_size =
			channel->communicator->buffer_sizes[flags[i].protocol] / NCCL_FIFO_STEPS;
		uint32_t flag;

		if (!buffer)
			continue;
		if (!read_and_keep(channel,
				   buffer + connection->step % NCCL_FIFO_STEPS * step_size +
					   flags[i].offset,
				   &flag, sizeof(flag)))
			return -1;
		found |= flag == (uint32_t)(connection->step + 1);
	}
	return found;
}

/* The names are the same on every rank, so that waits for different peers group together. */
static void name_word(const struct nccl_channel *channel, uint64_t address, uint64_t size,
		      const char *what)
{
	AUTO_FREE char *name = xasprintf("channel%u.%s", channel->id, what);

	if (address)
		FACT(&channel->state->facts, "regions", FACT_INT("address", address),
		     FACT_INT("size", size), FACT_TEXT("kind", "nccl"), FACT_TEXT("name", name));
}

static void add_connection(const struct nccl_channel *channel,
			   const struct peer_connection *connection)
{
	const uint32_t *sizes = channel->communicator->buffer_sizes;
	const uint64_t *buffers = connection->buffers;
	bool receives = connection->receives;
	uint64_t tail = 0, head = 0;
	bool has_tail = read_and_keep(channel, connection->tail, &tail, sizeof(tail));
	bool has_head = read_and_keep(channel, connection->head, &head, sizeof(head));
	int has_line = has_first_line(channel, connection);

	FACT(&channel->state->facts, "nccl_connections", KERNEL_COLUMNS(channel->dispatch),
	     FACT_INT("channel", channel->id),
	     FACT_TEXT("direction", receives ? "receive" : "send"),
	     FACT_INT("peer", connection->peer), FACT_INT("has_proxy", connection->has_proxy),
	     FACT_INT("first_step", connection->step), FACT_INT_IF(has_tail, "tail", tail),
	     FACT_INT_IF(has_head, "head", head),
	     FACT_INT_IF(has_line >= 0, "has_first_line", has_line),
	     FACT_INT("counter_address", receives ? connection->tail : connection->head),
	     FACT_INT_IF(receives && buffers[PROTOCOL_LL], "ll_address", buffers[PROTOCOL_LL]),
	     FACT_INT("ll_size", sizes[PROTOCOL_LL]),
	     FACT_INT_IF(receives && buffers[PROTOCOL_LL128], "ll128_address",
			 buffers[PROTOCOL_LL128]),
	     FACT_INT("ll128_size", sizes[PROTOCOL_LL128]));
	name_word(channel, receives ? connection->tail : connection->head, sizeof(tail),
		  receives ? "recv.tail" : "send.head");
	if (receives) {
		name_word(channel, buffers[PROTOCOL_LL], sizes[PROTOCOL_LL], "recv.LL");
		name_word(channel, buffers[PROTOCOL_LL128], sizes[PROTOCOL_LL128], "recv.LL128");
	}
}

/* False if it does not fit the layout. */
static bool parse_connection(struct nccl_bytes bytes, const struct connection_layout *layout,
			     struct peer_connection *connection)
{
	uint64_t proxy_fifo = U64(bytes, layout->proxy_fifo);

	connection->tail = U64(bytes, layout->tail);
	connection->head = U64(bytes, layout->tail + 8U);
	connection->step = U64(bytes, layout->step);
	connection->has_proxy = proxy_fifo;
	for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
		connection->buffers[i] = U64(bytes, 8 * i);
		if (connection->buffers[i] && !looks_like_pointer(connection->buffers[i]))
			return false;
	}
	return (U64(bytes, 0) | U64(bytes, 8) | U64(bytes, 16)) &&
	       looks_like_pointer(connection->tail) && looks_like_pointer(connection->head) &&
	       (!proxy_fifo || looks_like_pointer(proxy_fifo)) && connection->step >> 40 == 0;
}

static bool is_unused(struct nccl_bytes bytes)
{
	for (size_t at = 0; at < bytes.size; at += 8)
		if (U64(bytes, at))
			return false;
	return true;
}

/* Adds the connections with PEER that the channel's work uses. Returns how many do not fit. */
static size_t read_peer(const struct nccl_channel *channel, uint32_t peer, connection_list *found)
{
	const struct connection_layout *layout = &channel->layout->connections;
	uint8_t record[RECORD_SIZE_LIMIT];
	size_t size = 2UL * layout->count * layout->size;
	uint64_t peers = U64(channel_bytes(channel), 0), address = peers + peer * size;
	size_t misfits = 0;

	if ((layout->has_peer_pointers &&
	     !read_and_keep(channel, peers + 8UL * peer, &address, sizeof(address))) ||
	    !read_and_keep(channel, address, record, size))
		return 0;
	for (size_t i = 0; i < 2UL * layout->count; i++) {
		struct nccl_bytes bytes = { record + i * layout->size, layout->size };
		struct peer_connection connection = { .receives = i >= layout->count,
						      .peer = peer };
		/* RCCL's third connection, through the network, serves both kinds of work. */
		bool is_for_other_work = (connection.receives ? i - layout->count : i) ==
					 (channel->is_send_recv ? 0 : SEND_RECV_CONNECTION);

		if (is_for_other_work || is_unused(bytes))
			continue;
		if (parse_connection(bytes, layout, &connection))
			vec_push(found, connection);
		else
			misfits++;
	}
	return misfits;
}

bool nccl_read_connections(const struct nccl_channel *channel)
{
	connection_list found = { 0 };
	size_t misfits = 0;

	vec_each(peer, &channel->peers)
		misfits += read_peer(channel, *peer, &found);

	bool fits = !misfits || found.count > misfits;

	for (size_t i = 0; fits && i < found.count; i++)
		add_connection(channel, &found.items[i]);
	free(found.items);
	return fits;
}
