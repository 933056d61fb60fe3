/* What the parts of the reader share. */
#pragma once

#include <string.h>

#include "schema/gpu/state.h"
#include "schema/libraries/reader.h"

enum { NCCL_RANK_LIMIT = 1 << 20, NCCL_FIFO_STEPS = 8 };
enum nccl_protocol { PROTOCOL_LL, PROTOCOL_LL128, PROTOCOL_SIMPLE, PROTOCOL_COUNT };

/* A copy of some memory. Reads past its end give zeros, which no check accepts. */
struct nccl_bytes {
	const uint8_t *data;
	size_t size;
};

static inline uint64_t number_in(struct nccl_bytes bytes, size_t offset, size_t size)
{
	uint64_t value = 0;

	if (offset <= bytes.size && size <= bytes.size - offset)
		memcpy(&value, bytes.data + offset, size);
	return value;
}

#define U8(bytes, offset) ((uint8_t)number_in(bytes, offset, 1))
#define U16(bytes, offset) ((uint16_t)number_in(bytes, offset, 2))
#define U32(bytes, offset) ((uint32_t)number_in(bytes, offset, 4))
#define U64(bytes, offset) number_in(bytes, offset, 8)

static inline struct nccl_bytes bytes_from(struct nccl_bytes bytes, size_t offset)
{
	return offset < bytes.size ?
		       (struct nccl_bytes){ bytes.data + offset, bytes.size - offset } :
		       (struct nccl_bytes){ 0 };
}

static inline bool looks_like_pointer(uint64_t word)
{
	return word >= 1 << 16 && word >> 57 == 0 && word % 4 == 0;
}

/* A peer's record is an array of send connections, and then one of receive connections. */
struct connection_layout {
	bool has_peer_pointers; /* `peers` is an array of pointers to the records, not of records */
	uint8_t count, size;
	uint8_t tail, proxy_fifo, step; /* `head` follows `tail` */
};

/* What differs between versions and cannot be worked out from the bytes. */
struct nccl_layout {
	const char *name;
	/* These identify it. A size of 0 matches any. */
	uint16_t channels_member, communicator_size, channel_size;
	uint8_t channel_id_before; /* its distance in LDS from the communicator */
	struct connection_layout connections;
	/* In a collective's work, up to 2.21. An opCount at the count's offset shares its word. */
	uint8_t root, op_count;
};

/* The start of a device communicator, `ncclDevComm`. */
struct device_communicator {
	uint64_t address;
	uint32_t rank, rank_count, buffer_sizes[PROTOCOL_COUNT];
	unsigned channels_member, size;
};

/* One workgroup of a running kernel. */
struct nccl_channel {
	const struct library_process *process;
	struct library_state *state;
	const struct gpu_dispatch *dispatch;
	const struct device_communicator *communicator;
	const struct nccl_layout *layout; /* NULL if unknown */
	struct nccl_bytes lds;
	size_t communicator_at; /* the copy in LDS, which the channel's copy follows */
	unsigned size;		/* of that copy */
	uint32_t id;
	bool is_send_recv;
	VEC(uint32_t) peers; /* the ranks that its work may talk to */
};

static inline struct nccl_bytes channel_bytes(const struct nccl_channel *channel)
{
	return bytes_from(channel->lds, channel->communicator_at + channel->communicator->size);
}

/* Reads, and asks a capture to keep, SIZE bytes. */
static inline bool read_and_keep(const struct nccl_channel *channel, uint64_t address, void *out,
				 size_t size)
{
	if (!address || !memory_read(channel->process->memory, address, out, size))
		return false;
	ranges_add(&channel->state->keep, (struct address_range){ address, size });
	return true;
}

static inline void channel_add_peer(struct nccl_channel *channel, uint32_t peer)
{
	if (peer >= channel->communicator->rank_count || peer == channel->communicator->rank)
		return;
	vec_each(known, &channel->peers)
		if (*known == peer)
			return;
	vec_push(&channel->peers, peer);
}

/* The columns that name a channel's kernel. */
#define KERNEL_COLUMNS(dispatch)                           \
	FACT_INT("queue_id", (dispatch)->queue->queue_id), \
		FACT_INT("packet_id", (dispatch)->packet_id)

/* reader.c */
void nccl_read_gpu(const struct library_process *process, struct library_state *state);
/* work.c: finds the layout and the channel's id, and adds all the channel's rows. */
void nccl_read_work(struct nccl_channel *channel);
/* connections.c: false, having added nothing, unless most connections in use fit the layout. */
bool nccl_read_connections(const struct nccl_channel *channel);

/* host.c: the reader's hooks for the host's communicators. */
void *nccl_host_create(struct host_modules *modules);
void nccl_host_destroy(void *context);
void nccl_host_search(void *context, const struct library_process *process, pid_t pid);
void nccl_host_read(const void *context, const struct library_process *process,
		    struct library_state *state);
