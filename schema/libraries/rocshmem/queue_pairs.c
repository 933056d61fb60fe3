/* GDA's queue pairs. The GPU uses each context's copies, never the backend's originals. */
#include "schema/base/bits.h"
#include "schema/libraries/rocshmem/nic.h"

enum { PAIR_LIMIT = 1 << 18 };
/* In early versions a queue pair is half a megabyte, so it is read member by member. */
enum { SMALL_PAIR_SIZE = 4096 };

struct pair_reader {
	struct library *library;
	struct pair_layout layout;
	uint64_t context, pair_id;
	struct object peer_heaps; /* each PE's heap, at its own address */
};

static void add_field(const struct pair_reader *reader, struct rocshmem_region region,
		      uint64_t pair, enum pair_field field, const char *name)
{
	struct object object = nic_field(&reader->layout, pair, field);

	if (!object.type)
		return;
	region.range = (struct address_range){ object.address, object.type->size };
	if (field == PAIR_LOCK || field == PAIR_COMPLETION_LOCK)
		region.kind = "lock";
	library_add_region(reader->library, region, "qp[%ju].%s", reader->pair_id, name);
}

static void add_regions(const struct pair_reader *reader, struct object pair,
			const struct pair_state *state)
{
	struct rocshmem_region region = { { pair.address, pair.type->size },
					  "queue_pair",
					  .owner_pe = reader->library->pe,
					  .pair_id = number_of(reader->pair_id) };

	library_add_region(reader->library, region, "qp[%ju]", reader->pair_id);
	add_field(reader, region, pair.address, PAIR_LOCK, "sq.lock");
	add_field(reader, region, pair.address, PAIR_POSTED, "sq.posted");
	add_field(reader, region, pair.address, PAIR_COMPLETED, "sq.completed");
	add_field(reader, region, pair.address, PAIR_COMPLETION_LOCK, "cq.lock");
	region.range = state->completions;
	library_add_region(reader->library, region, "qp[%ju].cq", reader->pair_id);
}

static struct number remote_offset(struct pair_reader *reader, struct number peer,
				   struct number address)
{
	struct library *library = reader->library;

	if (!peer.known || !address.known)
		return (struct number){ 0 };

	uint64_t base =
		walk_number(&library->walk, object_element(reader->peer_heaps, peer.value)).value;

	return number_if(base && address.value - base < library->heap.size, address.value - base);
}

static void add_pair(struct pair_reader *reader, struct object pair, struct number peer)
{
	struct library *library = reader->library;
	struct object lock = nic_field(&reader->layout, pair.address, PAIR_LOCK);
	struct pair_state state;

	if (!nic_read_pair(&library->walk, &reader->layout, pair.address, &state))
		return;

	struct number offset = remote_offset(reader, peer, state.remote_address);

	FACT(library->facts, "queue_pairs", FACT_INT("pair_id", reader->pair_id),
	     FACT_INT("context", reader->context), FACT_NUMBER("peer", peer),
	     FACT_TEXT("nic", nic_name(library->nic)), FACT_INT("address", pair.address),
	     FACT_NUMBER("depth", state.depth), FACT_NUMBER("posted", state.posted),
	     FACT_NUMBER("doorbell", state.doorbell), FACT_NUMBER("completed", state.completed),
	     FACT_NUMBER("outstanding", state.outstanding),
	     FACT_INT_IF(lock.type, "lock_address", lock.address),
	     FACT_NUMBER("locked", state.locked), FACT_TEXT("operation", state.operation),
	     FACT_NUMBER("remote_address", state.remote_address),
	     FACT_NUMBER("remote_offset", offset), FACT_NUMBER("failed", state.failed),
	     FACT_NUMBER("error_code", state.error_code), FACT_TEXT("error", state.error));
	/* Name only busy pairs: no wave waits on an idle one, and a large job has a million. */
	if (!state.outstanding.known || state.outstanding.value || state.locked.value ||
	    state.failed.value)
		add_regions(reader, pair, &state);
}

/* False once there are too many. A context that keeps no count has one pair for each PE. */
static bool add_context(struct pair_reader *reader, struct object context)
{
	struct library *library = reader->library;
	struct walk *walk = &library->walk;
	struct object first = walk_follow(walk, object_member(context, "qps"));
	struct object own_count = object_member(context, "num_qps");
	struct number pe_count = library->pe_count;
	uint64_t count = (own_count.type ? walk_number(walk, own_count) : pe_count).value;

	if (!first.type || !first.type->size ||
	    !nic_layout(library->nic, first.type, &reader->layout))
		return true;

	uint64_t bounded =
		walk_bounded(walk, count, PAIR_LIMIT - reader->pair_id, "queue pairs of a context");

	reader->peer_heaps = walk_follow(walk, object_member(context, "base_heap"));
	if (first.type->size <= SMALL_PAIR_SIZE)
		walk_load(walk, first, bounded);
	for (uint64_t i = 0; i < bounded; i++, reader->pair_id++)
		add_pair(reader, object_element(first, i),
			 number_if(pe_count.known, i % MAX(pe_count.value, 1)));
	return bounded == count;
}

void read_queue_pairs(struct library *library)
{
	struct pair_reader reader = { .library = library };

	if (library->kind != BACKEND_GDA)
		return;

	uint64_t count = library_load_contexts(library);

	while (reader.context < count &&
	       add_context(&reader, library_context(library, reader.context)))
		reader.context++;
}
