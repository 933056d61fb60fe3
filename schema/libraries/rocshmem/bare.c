/* A library without debug info. Members are found by pattern: a value is taken only if other memory
 * confirms it, and exactly one offset fits. */
#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/libraries/rocshmem/library.h"

/* Every backend fits in this many words, counters included. */
enum { BACKEND_WORDS = 2048 };
enum { HEAP_ALIGNMENT = 4096, ADDRESS_BITS = 48 };
enum { SYNC_ARRAY_SIZE = SYNC_SLOTS * SYNC_SLOT_SIZE, POOL_DISTANCE_LIMIT = 4 << 20 };

/* The start of every constmem of 48 bytes or more. Only some later versions have the heap's
 * members. */
struct constmem {
	int32_t backend_type, gda_provider;
	uint64_t alltoall_wg_algo;
	int32_t my_pe, num_pes, ipc[3];
	uint64_t heap_base, heap_size;
};

enum { SMALLEST_CONSTMEM = 48 };

enum { TEAM_WORDS = 12 };

/* How every version's Team and TeamInfo start. */
struct team_start {
	uint64_t vtable;
	uint32_t world_size, my_pe_in_world;
	uint64_t tinfo_wrt_world, tinfo_wrt_parent;
	uint32_t num_pes, my_pe;
	uint64_t rest[TEAM_WORDS];
};

struct team_info {
	uint64_t parent_team;
	int32_t pe_start, stride;
};

struct backend_words {
	uint64_t address, words[BACKEND_WORDS];
	size_t count;
};

/* The C++ ABI puts a pointer to the type_info before a vtable, and the name second in that. */
bool bare_backend_kind(struct library *library, enum backend_kind *kind)
{
	struct walk *walk = &library->walk;
	uint64_t vtable = walk_word(walk, library->backend.address, 8).value;
	uint64_t type_info = vtable ? walk_word(walk, vtable - 8, 8).value : 0;
	uint64_t name_address = type_info ? walk_word(walk, type_info + 8, 8).value : 0;
	char name[32] = "";

	name[walk_peek(walk, name_address, name, sizeof(name) - 1)] = '\0';
	if (!text_starts_with(name, "N8rocshmem"))
		return false;
	library->is_unusable = strcmp(name, "N8rocshmem7BackendE") == 0;
	for (*kind = BACKEND_GPU_IB; *kind != BACKEND_UNKNOWN; --*kind) {
		AUTO_FREE char *ending = xasprintf("%sBackendE", backend_prefix(*kind));

		if (text_ends_with(name, ending))
			break;
	}
	return true;
}

static bool is_heap(struct library *library, struct address_range range)
{
	uint8_t byte;

	return range.start && range.size && (range.start | range.size) % HEAP_ALIGNMENT == 0 &&
	       (range.start | range.size) >> ADDRESS_BITS == 0 &&
	       walk_peek(&library->walk, range.start, &byte, 1) &&
	       walk_peek(&library->walk, range.start + range.size - 1, &byte, 1);
}

void read_bare_constmem(struct library *library, struct address_range symbol)
{
	static const enum backend_kind kinds[] = { BACKEND_GDA, BACKEND_RO, BACKEND_IPC };
	static const enum nic_kind nics[] = { NIC_UNKNOWN, NIC_IONIC, NIC_BNXT, NIC_MLX5 };
	struct constmem constmem = { 0 };

	if (symbol.size < SMALLEST_CONSTMEM ||
	    !walk_bytes(&library->walk, symbol.start, &constmem,
			MIN(symbol.size, sizeof(constmem))) ||
	    (uint32_t)constmem.backend_type >= COUNT_OF(kinds) ||
	    (uint32_t)constmem.gda_provider >= COUNT_OF(nics) ||
	    (library->kind && library->kind != kinds[constmem.backend_type]) ||
	    !library_adopt_identity(library, (uint64_t)constmem.my_pe, (uint64_t)constmem.num_pes,
				    "constmem"))
		return;

	struct address_range heap = { constmem.heap_base, constmem.heap_size };

	library->kind = kinds[constmem.backend_type];
	if (!library->nic)
		library->nic = nics[constmem.gda_provider];
	if (!library->heap.size && is_heap(library, heap))
		library->heap = heap;
}

/* A Context's first members are copies of the Backend's num_pes and my_pe. Newer versions have a
 * vtable pointer before them, which a GPU-only core could not follow. */
static void find_identity(struct library *library, const struct backend_words *backend)
{
	uint64_t context = walk_word(&library->walk, library->symbols->context, 8).value;
	uint32_t pair[2];

	if (!walk_bytes(&library->walk, context, pair, sizeof(pair)))
		return;

	bool is_pointer = pair[0] > PE_LIMIT || pair[1] >= pair[0];

	if (is_pointer && !walk_bytes(&library->walk, context + 8, pair, sizeof(pair)))
		return;
	for (size_t at = 0; at + sizeof(pair) <= backend->count * 8; at += sizeof(pair[0])) {
		if (memcmp((const uint8_t *)backend->words + at, pair, sizeof(pair)) == 0) {
			walk_keep(&library->walk, backend->address + at, sizeof(pair));
			library_adopt_identity(library, pair[1], pair[0], "symbols");
			return;
		}
	}
}

/* Whether WORDS are barrier_sync and the four pools, which closely follow it in memory. The first
 * three pools have equal sizes. The fourth may too, so reject a run that starts one word late, at
 * the first pool. */
static bool are_sync_pools(struct library *library, const uint64_t *words)
{
	uint64_t distance = words[1] - words[0], pool_size = words[2] - words[1];

	(void)library;
	return words[0] && distance >= SYNC_ARRAY_SIZE && distance <= POOL_DISTANCE_LIMIT &&
	       distance != pool_size && pool_size && pool_size % SYNC_ARRAY_SIZE == 0 &&
	       pool_size / SYNC_ARRAY_SIZE <= TEAM_LIMIT && words[3] == words[2] + pool_size &&
	       words[4] == words[3] + pool_size;
}

/* A std::vector of pointers, and then as many teams as the pools have room for. */
static bool is_team_tracker(struct library *library, const uint64_t *words)
{
	uint64_t limit = library->sync.team_count;

	return (uint32_t)words[3] == limit && words[0] < words[1] && words[1] <= words[2] &&
	       (words[1] - words[0]) % 8 == 0 && words[2] - words[0] <= 2 * limit * 8;
}

/* An owning pointer, the size, and a plain copy of the pointer. */
static bool are_heap_members(struct library *library, const uint64_t *words)
{
	return words[0] == words[2] && words[1] != words[0] &&
	       is_heap(library, (struct address_range){ words[0], words[1] });
}

/* The one run of COUNT words that FITS; NULL if none or several do. */
static const uint64_t *find_words(struct library *library, const struct backend_words *backend,
				  size_t count, bool (*fits)(struct library *, const uint64_t *))
{
	const uint64_t *found = NULL;

	for (size_t i = 0; i + count <= backend->count; i++) {
		if (!fits(library, &backend->words[i]))
			continue;
		if (found)
			return NULL;
		found = &backend->words[i];
	}
	if (found)
		walk_keep(&library->walk, backend->address + 8 * (size_t)(found - backend->words),
			  8 * count);
	return found;
}

void read_bare_backend(struct library *library)
{
	AUTO_FREE struct backend_words *backend = xmalloc(sizeof(*backend));
	const uint64_t *words;

	/* What lies past the object's end is not the library's, so it is not kept. */
	backend->address = library->backend.address;
	backend->count = walk_peek(&library->walk, backend->address, backend->words,
				   sizeof(backend->words)) /
			 8;
	if (!library->pe.known)
		find_identity(library, backend);
	if (!library->heap.size && (words = find_words(library, backend, 3, are_heap_members)))
		library->heap = (struct address_range){ words[0], words[1] };
	if (!(words = find_words(library, backend, 1 + SYNC_KINDS, are_sync_pools)))
		return;
	library->sync.barrier_all = words[0];
	memcpy(library->sync.pools, &words[1], sizeof(library->sync.pools));
	library->sync.team_count = (words[2] - words[1]) / SYNC_ARRAY_SIZE;
	if ((words = find_words(library, backend, 4, is_team_tracker))) {
		library->team_list = words[0];
		library->team_list_count = (words[1] - words[0]) / 8;
	}
}

/* A team's four arrays lie side by side, each at the same place in its pool. */
static const uint64_t *find_team_arrays(const struct sync_pools *sync,
					const struct team_start *team)
{
	for (const uint64_t *at = team->rest; at + SYNC_KINDS <= team->rest + TEAM_WORDS; at++) {
		uint64_t offset = at[0] - sync->pools[0];

		if (offset % SYNC_ARRAY_SIZE == 0 && offset / SYNC_ARRAY_SIZE < sync->team_count &&
		    at[1] == sync->pools[1] + offset && at[2] == sync->pools[2] + offset)
			return at;
	}
	return NULL;
}

bool read_bare_team(struct library *library, uint64_t address, struct team *team)
{
	struct walk *walk = &library->walk;
	struct team_start start = { 0 };
	struct team_info info;

	walk_peek(walk, address, &start, sizeof(start));

	const uint64_t *arrays = find_team_arrays(&library->sync, &start);

	if (!arrays || start.world_size != library->pe_count.value ||
	    start.my_pe_in_world != library->pe.value ||
	    !walk_bytes(walk, start.tinfo_wrt_world, &info, sizeof(info)) ||
	    info.pe_start + (int64_t)start.my_pe * info.stride != start.my_pe_in_world)
		return false;
	walk_keep(walk, address, (size_t)((const char *)(arrays + SYNC_KINDS) - (char *)&start));
	team->start = number_of((uint64_t)info.pe_start);
	team->stride = number_of((uint64_t)info.stride);
	team->size = number_of(start.num_pes);
	team->member = number_of(start.my_pe);
	team->pool_index = number_of((arrays[0] - library->sync.pools[0]) / SYNC_ARRAY_SIZE);
	memcpy(team->arrays, arrays, sizeof(team->arrays));
	return true;
}
