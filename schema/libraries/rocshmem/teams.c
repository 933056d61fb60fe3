/* Teams, and the sync arrays through which their collectives signal. */
#include "schema/base/bits.h"
#include "schema/libraries/rocshmem/library.h"

enum { SYNC_SLOT_LIMIT = 1 << 12, SYNC_ROW_LIMIT = 1 << 16 };

static const struct {
	const char *member, *kind;
	bool has_root; /* the other members signal at member 0 */
} sync_kinds[SYNC_KINDS] = {
	[SYNC_BARRIER] = { "barrier_pSync", "barrier", true },
	[SYNC_REDUCE] = { "reduce_pSync", "reduce", false },
	[SYNC_BROADCAST] = { "bcast_pSync", "broadcast", true },
	[SYNC_ALLTOALL] = { "alltoall_pSync", "alltoall", false },
};

struct sync_array {
	const char *name, *kind;
	uint64_t team_id, address, slot_count;
	struct number owner_pe;
	bool is_peer;
};

struct team_reader {
	struct library *library;
	struct object peer_pools; /* where IPC maps each PE's pools; absent otherwise */
	uint64_t slot_counts[SYNC_KINDS];
	uint64_t team_count, array_count, row_count;
};

/* False if the slots are unknown, or too many are set to list. */
static bool read_slots(struct team_reader *reader, const struct sync_array *array)
{
	struct walk *walk = &reader->library->walk;
	AUTO_FREE uint64_t *slots = xcalloc(array->slot_count, SYNC_SLOT_SIZE);
	uint64_t used = 0;

	if (!walk_bytes(walk, array->address, slots, array->slot_count * SYNC_SLOT_SIZE))
		return false;
	for (uint64_t i = 0; i < array->slot_count; i++)
		used += slots[i] != 0;
	if (used > SYNC_ROW_LIMIT - reader->row_count)
		return false;
	reader->row_count += used;
	for (uint64_t i = 0; i < array->slot_count; i++)
		if (slots[i])
			FACT(reader->library->facts, "sync_slots",
			     FACT_INT("array_id", reader->array_count), FACT_INT("slot", i),
			     FACT_INT("value", slots[i]));
	return true;
}

static void add_array(struct team_reader *reader, const struct sync_array *array)
{
	struct rocshmem_region region = { { array->address, array->slot_count * SYNC_SLOT_SIZE },
					  "sync",
					  SYNC_SLOT_SIZE,
					  array->owner_pe,
					  .array_id = number_of(reader->array_count) };
	bool readable = read_slots(reader, array);

	FACT(reader->library->facts, "sync_arrays", FACT_INT("array_id", reader->array_count),
	     FACT_TEXT("name", array->name), FACT_TEXT("kind", array->kind),
	     FACT_INT("team_id", array->team_id), FACT_NUMBER("owner_pe", array->owner_pe),
	     FACT_INT("is_peer", array->is_peer), FACT_INT("address", array->address),
	     FACT_INT("slot_count", array->slot_count), FACT_INT("slot_size", SYNC_SLOT_SIZE),
	     FACT_INT("readable", readable));
	library_add_region(reader->library, region, "%s", array->name);
	reader->array_count++;
}

static uint64_t pools_of(struct team_reader *reader, struct number pe)
{
	if (!pe.known || pe.value >= reader->library->pe_count.value)
		return 0;
	return walk_number(&reader->library->walk, object_element(reader->peer_pools, pe.value))
		.value;
}

/* The root's copy shows who has arrived, even if the root has no dump. */
static void add_root_copy(struct team_reader *reader, struct sync_array array, struct number root)
{
	uint64_t own_pools = pools_of(reader, array.owner_pe), root_pools = pools_of(reader, root);

	if (!own_pools || !root_pools || root_pools == own_pools)
		return;

	AUTO_FREE char *name = xasprintf("%s@pe%ju", array.name, root.value);

	array.name = name;
	array.address += root_pools - own_pools;
	array.owner_pe = root;
	array.is_peer = true;
	add_array(reader, &array);
}

static void add_team(struct team_reader *reader, const struct team *team)
{
	uint64_t id = reader->team_count++;

	FACT(reader->library->facts, "teams", FACT_INT("team_id", id),
	     FACT_TEXT("name", team->name), FACT_INT_IF(team->address, "address", team->address),
	     FACT_NUMBER("pe_start", team->start), FACT_NUMBER("stride", team->stride),
	     FACT_NUMBER("size", team->size), FACT_NUMBER("member", team->member),
	     FACT_NUMBER("pool_index", team->pool_index),
	     FACT_NUMBER("alltoall_sequence", team->alltoall_sequence));
	for (size_t i = 0; i < SYNC_KINDS; i++) {
		AUTO_FREE char *name = xasprintf("%s.%s", team->name, sync_kinds[i].member);
		struct sync_array array = { name,
					    sync_kinds[i].kind,
					    id,
					    team->arrays[i],
					    reader->slot_counts[i],
					    .owner_pe = reader->library->pe };

		if (!array.address)
			continue;
		add_array(reader, &array);
		if (sync_kinds[i].has_root)
			add_root_copy(reader, array, team->start);
	}
}

static struct team read_team(struct library *library, uint64_t address)
{
	struct walk *walk = &library->walk;
	struct object object = library_object(library, "Team", address);
	struct team team = { .address = address };

	if (!object_member(object, "pool_index_").type && read_bare_team(library, address, &team))
		return team;
	walk_load(walk, object, 1);

	struct object info = walk_follow(walk, object_member(object, "tinfo_wrt_world"));

	walk_load(walk, info, 1);
	team.start = walk_member(walk, info, "pe_start");
	team.stride = walk_member(walk, info, "stride");
	team.size = walk_member(walk, object, "num_pes");
	team.member = walk_member(walk, object, "my_pe");
	team.pool_index = walk_member(walk, object, "pool_index_");
	team.alltoall_sequence = walk_member(walk, object, "alltoall_sequence_number");
	for (size_t i = 0; i < SYNC_KINDS; i++)
		team.arrays[i] = walk_member(walk, object, sync_kinds[i].member).value;
	return team;
}

/* The world team is always all the PEs, and has the first array of each pool. */
static void add_world_team(struct team_reader *reader)
{
	struct library *library = reader->library;
	struct number address =
		walk_member(&library->walk, library->backend, "team_tracker.team_world_");
	struct team team = read_team(library, address.value);

	strcpy(team.name, "world");
	team.start = number_of(0);
	team.stride = number_of(1);
	team.size = library->pe_count;
	team.member = library->pe;
	team.pool_index = number_if(team.pool_index.known || library->sync.pools[0], 0);
	for (size_t i = 0; i < SYNC_KINDS; i++)
		if (!team.arrays[i])
			team.arrays[i] = library->sync.pools[i];
	add_team(reader, &team);
}

/* Without a NAME, it is named by its index in the pools, which is the same in all members. */
static void add_other_team(struct team_reader *reader, uint64_t address, const char *name)
{
	if (!address)
		return;

	struct team team = read_team(reader->library, address);

	if (name)
		snprintf(team.name, sizeof(team.name), "%s", name);
	else
		snprintf(team.name, sizeof(team.name), "team%ju",
			 team.pool_index.known ? team.pool_index.value : reader->team_count);
	add_team(reader, &team);
}

static void add_other_teams(struct team_reader *reader)
{
	struct library *library = reader->library;
	struct walk *walk = &library->walk;
	struct number shared = walk_member(walk, library->backend, "team_tracker.team_shared_");
	uint64_t count = walk_bounded(walk, library->team_list_count, TEAM_LIMIT, "teams");

	add_other_team(reader, shared.value, "shared");
	for (uint64_t i = 0; i < count; i++)
		add_other_team(reader, walk_word(walk, library->team_list + 8 * i, 8).value, NULL);
}

/* Each pool ends where the next begins, which gives the size of its arrays. */
static uint64_t slots_in_pool(const struct sync_pools *sync, size_t kind)
{
	uint64_t end = kind + 1 < SYNC_KINDS ? sync->pools[kind + 1] : sync->work;
	uint64_t size = end - sync->pools[kind], unit = sync->team_count * SYNC_SLOT_SIZE;

	if (!unit || size % unit || size / unit < SYNC_SLOTS || size / unit > SYNC_SLOT_LIMIT)
		return SYNC_SLOTS;
	return size / unit;
}

static void add_pools(struct team_reader *reader)
{
	struct library *library = reader->library;

	for (size_t i = 0; i < SYNC_KINDS; i++) {
		uint64_t slots = reader->slot_counts[i] = slots_in_pool(&library->sync, i);
		struct rocshmem_region pool = { { library->sync.pools[i], library->sync.team_count *
										  slots *
										  SYNC_SLOT_SIZE },
						"sync",
						SYNC_SLOT_SIZE,
						.owner_pe = library->pe };

		walk_keep(&library->walk, pool.range.start, pool.range.size);
		library_add_region(library, pool, "%s_pool", sync_kinds[i].member);
	}
}

/* The library clears only one slot for each PE, so the others may hold anything. */
static void add_barrier_all(struct team_reader *reader)
{
	struct library *library = reader->library;
	struct sync_array array = { "barrier_sync", "barrier_all",
				    .address = library->sync.barrier_all,
				    .slot_count = MIN(library->pe_count.value, SYNC_SLOTS),
				    .owner_pe = library->pe };

	if (!array.address)
		return;
	walk_keep(&library->walk, array.address, SYNC_SLOTS * SYNC_SLOT_SIZE);
	add_array(reader, &array);
	add_root_copy(reader, array, number_of(0));
}

void read_teams(struct library *library)
{
	struct team_reader reader = { .library = library };
	struct object bases =
		object_member(library->backend, "wrk_sync_pool_bases_|Wrk_Sync_buffer_bases_");

	if (!library->pe_count.known)
		return;
	if (library->kind == BACKEND_IPC)
		reader.peer_pools = walk_follow(&library->walk, bases);
	add_pools(&reader);
	add_barrier_all(&reader);
	add_world_team(&reader);
	add_other_teams(&reader);
}
