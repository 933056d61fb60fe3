/* The reverse-offload backend's rings, in which the GPU leaves commands for a host thread. */
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/text.h"
#include "schema/libraries/rocshmem/library.h"

enum { RING_SIZE_LIMIT = 1 << 16, COMMAND_LIMIT = 1 << 18 };

/* Which members of an entry a command sets. The others are left over from earlier ones. */
enum { HAS_TARGET = 1, HAS_DESTINATION = 2, HAS_SOURCE = 4, HAS_SIZE = 8, NEVER_BLOCKS = 16 };
enum { HAS_BUFFERS = HAS_DESTINATION | HAS_SOURCE | HAS_SIZE };

static const struct {
	const char *name;
	unsigned traits;
} commands[] = {
	{ "PUT", HAS_TARGET | HAS_BUFFERS },
	{ "GET", HAS_TARGET | HAS_BUFFERS },
	{ "PUT_NBI", HAS_TARGET | HAS_BUFFERS | NEVER_BLOCKS },
	{ "GET_NBI", HAS_TARGET | HAS_BUFFERS | NEVER_BLOCKS },
	{ "P", HAS_TARGET | HAS_DESTINATION | HAS_SIZE },
	{ "AMO_FOP", HAS_TARGET | HAS_DESTINATION },
	{ "AMO_FCAS", HAS_TARGET | HAS_DESTINATION },
	{ "TO_ALL", HAS_BUFFERS },
	{ "BROADCAST", HAS_BUFFERS },
	{ "TEAM_REDUCE", HAS_BUFFERS },
	{ "TEAM_REDUCE_SCATTER", HAS_BUFFERS },
	{ "TEAM_BROADCAST", HAS_BUFFERS },
	{ "ALLTOALL", HAS_BUFFERS },
	{ "FCOLLECT", HAS_BUFFERS },
};

struct ring {
	struct library *library;
	uint64_t id, entries_seen;
	struct object handle, entries;
	struct number size, written, taken;
	struct map status_bytes; /* those that a later command has used */
};

static unsigned traits_of(const char *command)
{
	for (size_t i = 0; command && i < COUNT_OF(commands); i++)
		if (strcmp(commands[i].name, command) == 0)
			return commands[i].traits;
	return 0;
}

static void add_region(const struct ring *ring, struct address_range range, const char *kind,
		       const char *name)
{
	struct rocshmem_region region = { range, kind, .owner_pe = ring->library->pe,
					  .ring_id = number_of(ring->id) };

	library_add_region(ring->library, region, "ring[%ju]%s", ring->id, name);
}

static void add_object_region(const struct ring *ring, struct object object, const char *kind,
			      const char *name)
{
	if (object.type)
		add_region(ring, (struct address_range){ object.address, object.type->size }, kind,
			   name);
}

/* Old versions give the caller's index in the ring's status bytes. 0 if unknown. */
static uint64_t status_address(const struct ring *ring, struct object entry)
{
	struct walk *walk = &ring->library->walk;
	struct number index = walk_member(walk, entry, "threadId");

	if (!index.known)
		return walk_member(walk, entry, "status").value;

	uint64_t bytes = walk_member(walk, ring->handle, "status").value;

	return bytes ? bytes + index.value : 0;
}

static struct number member_if(const struct ring *ring, bool is_set, struct object entry,
			       const char *name)
{
	return is_set ? walk_member(&ring->library->walk, entry, name) : (struct number){ 0 };
}

static void add_command(struct ring *ring, uint64_t position)
{
	struct walk *walk = &ring->library->walk;
	struct object entry = object_element(ring->entries, position % ring->size.value);
	const char *name = walk_enumerator(walk, object_member(entry, "type"));

	if (name && text_starts_with(name, "RO_NET_"))
		name += strlen("RO_NET_");

	unsigned traits = traits_of(name);
	bool is_queued = position >= ring->taken.value;
	uint64_t status = traits & NEVER_BLOCKS ? 0 : status_address(ring, entry);
	bool is_last_user = status && !map_get(&ring->status_bytes, status);

	/* An entry that is not yet valid is still being written. */
	if (is_queued ? !walk_member(walk, entry, "notify_cpu.valid").value : !is_last_user)
		return;
	if (is_last_user) {
		map_put(&ring->status_bytes, status, 1);
		add_region(ring, (struct address_range){ status, 1 }, "ring", ".status");
	}
	if (!is_queued && walk_word(walk, status, 1).value)
		return;

	struct number target = member_if(ring, traits & HAS_TARGET, entry, "PE");
	struct number destination = member_if(ring, traits & HAS_DESTINATION, entry, "dst");
	struct number source = member_if(ring, traits & HAS_SOURCE, entry, "src");
	struct number size = member_if(ring, traits & HAS_SIZE, entry, "ol1.size");

	FACT(ring->library->facts, "ro_commands", FACT_INT("ring_id", ring->id),
	     FACT_INT("position", position), FACT_TEXT("stage", is_queued ? "queued" : "taken"),
	     FACT_TEXT("command", name), FACT_NUMBER("target_pe", target),
	     FACT_NUMBER("destination", destination), FACT_NUMBER("source", source),
	     FACT_NUMBER("size", size), FACT_INT_IF(status, "status_address", status));
}

/* Newest first, as far back as the ring still holds them. */
static void add_commands(struct ring *ring)
{
	struct walk *walk = &ring->library->walk;
	uint64_t count = MIN(ring->written.value, ring->size.value);

	if (!ring->taken.known || !ring->entries.type || ring->entries_seen >= COMMAND_LIMIT)
		return;
	walk_load(walk, ring->entries, count);
	map_clear(&ring->status_bytes);
	for (uint64_t i = 1; i <= count; i++)
		add_command(ring, ring->written.value - i);
	ring->entries_seen += count;
	if (ring->entries_seen >= COMMAND_LIMIT)
		walk_problem(walk, "its rings hold too many commands, and some were not read");
}

static void add_ring(struct ring *ring)
{
	struct walk *walk = &ring->library->walk;
	struct object lock = object_member(ring->handle, "lock");

	walk_load(walk, ring->handle, 1);

	struct number held = walk_number(walk, lock);
	struct object read_index =
		walk_follow(walk, object_member(ring->handle, "host_read_index"));

	ring->written = walk_member(walk, ring->handle, "write_index");
	if (ring->written.known && !ring->written.value && !held.value)
		return;
	ring->size =
		number_within(walk_member(walk, ring->handle, "queue_size"), 1, RING_SIZE_LIMIT);
	ring->taken = walk_number(walk, read_index);
	ring->entries = walk_follow(walk, object_member(ring->handle, "queue"));
	FACT(ring->library->facts, "ro_rings", FACT_INT("ring_id", ring->id),
	     FACT_INT("address", ring->handle.address), FACT_NUMBER("size", ring->size),
	     FACT_NUMBER("write_index", ring->written), FACT_NUMBER("read_index", ring->taken),
	     FACT_INT_IF(lock.type, "lock_address", lock.address),
	     FACT_INT_IF(held.known, "locked", held.value != 0));
	add_object_region(ring, ring->handle, "ring", "");
	add_object_region(ring, lock, "lock", ".lock");
	add_object_region(ring, read_index, "ring", ".read_index");
	add_commands(ring);
}

void read_rings(struct library *library)
{
	struct walk *walk = &library->walk;
	struct ring ring = { .library = library };

	if (library->kind != BACKEND_RO)
		return;

	uint64_t count = library_load_contexts(library);
	struct object pool = object_member(library->backend, "block_handle_proxy_.proxy_.ptr_");

	walk_load(walk, walk_follow(walk, pool), library->context_pool_size.value);
	for (; ring.id < count; ring.id++) {
		struct object context = library_context(library, ring.id);

		ring.handle = walk_follow(walk, object_member(context, "block_handle"));
		if (ring.handle.type)
			add_ring(&ring);
	}
	map_deinit(&ring.status_bytes);
}
