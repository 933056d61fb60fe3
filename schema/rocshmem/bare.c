/* A library without debug info. No offset in it is trusted alone: a value is taken only where
 * other memory confirms it, and only if one place fits. */
#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/rocshmem/library.h"

/* Every backend fits in this many words, counters included. */
enum { BACKEND_WORDS = 2048 };
enum { HEAP_ALIGNMENT = 4096, ADDRESS_BITS = 48, POOL_TEAM_LIMIT = 1 << 12 };
enum { SYNC_ARRAY_SIZE = SYNC_SLOTS * SYNC_SLOT_SIZE };

/* Every constmem of 48 bytes or more starts so. The heap's members came later, and not always. */
struct constmem {
	int32_t backend_type, gda_provider;
	uint64_t alltoall_wg_algo;
	int32_t my_pe, num_pes, ipc[3];
	uint64_t heap_base, heap_size;
};

enum { SMALLEST_CONSTMEM = 48 };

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

/* A Context starts with copies of the Backend's num_pes and my_pe, which are neighbours too. */
static void find_identity(struct library *library, const struct backend_words *backend)
{
	uint64_t context = walk_word(&library->walk, library->symbols->context, 8).value;
	uint32_t pair[2];

	if (!walk_bytes(&library->walk, context, pair, sizeof(pair)))
		return;
	for (size_t at = 0; at + sizeof(pair) <= backend->count * 8; at += sizeof(pair[0])) {
		if (memcmp((const uint8_t *)backend->words + at, pair, sizeof(pair)) == 0) {
			walk_keep(&library->walk, backend->address + at, sizeof(pair));
			library_adopt_identity(library, pair[1], pair[0], "symbols");
			return;
		}
	}
}

/* barrier_sync, and then the four pools, which follow it in memory and are of one size. */
static bool are_sync_pools(struct library *library, const uint64_t *words)
{
	uint64_t pool_size = words[2] - words[1];

	(void)library;
	return words[0] && words[1] == words[0] + SYNC_ARRAY_SIZE && pool_size &&
	       pool_size % SYNC_ARRAY_SIZE == 0 && pool_size / SYNC_ARRAY_SIZE <= POOL_TEAM_LIMIT &&
	       words[3] == words[2] + pool_size && words[4] == words[3] + pool_size;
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
	if ((words = find_words(library, backend, 1 + SYNC_KINDS, are_sync_pools))) {
		library->sync.barrier_all = words[0];
		memcpy(library->sync.pools, &words[1], sizeof(library->sync.pools));
		library->sync.team_count = (words[2] - words[1]) / SYNC_ARRAY_SIZE;
	}
}
