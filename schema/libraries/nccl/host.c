/* The host's communicators, `ncclComm`, which tell of a rank that has no kernel. No exported
 * variable leads to them and their offsets change in every release, so the heap is searched for
 * this part, whose tables must agree with its numbers:
 *
 *     [commHash], rank, nRanks, ... 140 to 180 bytes ...,
 *     node, nNodes, localRank, localRanks, maxLocalRanks, [padding],
 *     rankToNode, rankToLocalRank, localRankToRank
 */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/host/modules.h"
#include "schema/host/proc.h"
#include "schema/libraries/nccl/parts.h"

enum {
	SEARCH_LIMIT = INT32_MAX, /* bytes, for a process */
	CANDIDATE_LIMIT = 1 << 16,
	COMMUNICATOR_LIMIT = 1024,
	BLOCK_SIZE = 256 << 10,
	LOCAL_RANK_LIMIT = 128,
	CHANNEL_COUNT_LIMIT = 512,
	/* Distances from rankToNode. */
	NEAREST_RANK = 168,
	FARTHEST_RANK = 224,
	BEFORE_TABLES = FARTHEST_RANK + 8,
	TABLES_SIZE = 24,
	DEVICE_POINTER_REACH = 32 << 10,
	/* Outside [heap], a longer run of resident pages is taken to be data, such as a tensor. */
	RESIDENT_RUN_LIMIT = 64 << 20,
	/* So is a larger chunk that glibc's malloc has mapped. */
	CHUNK_LIMIT = 16 << 20,
	IS_MAPPED_CHUNK = 2,
};

/* A larger mapping is a reservation, such as a sanitizer's shadow. */
#define MAPPING_LIMIT (UINT64_C(1) << 38)

struct host_communicator {
	uint64_t tables; /* the address of rankToNode */
	unsigned rank_before;
	uint32_t rank, rank_count;
	uint64_t hash; /* 0 if it has none */
};

struct nccl_host {
	VEC(struct host_communicator) communicators; /* by address */
	bool has_searched;
	struct memory *memory;
	size_t bytes_left, candidates_left;
};

void *nccl_host_create(struct host_modules *modules)
{
	if (modules)
		vec_each(module, &modules->list)
			if (host_module_may_name(module, "ncclCommInitRank"))
				return xcalloc(1, sizeof(struct nccl_host));
	return NULL;
}

void nccl_host_destroy(void *context)
{
	struct nccl_host *host = context;

	if (host)
		free(host->communicators.items);
	free(host);
}

static bool holds(struct memory *memory, uint64_t table, uint32_t index, uint32_t expected)
{
	uint32_t value;

	return memory_read(memory, table + 4UL * index, &value, sizeof(value)) && value == expected;
}

/* BYTES start BEFORE_TABLES bytes before the three tables, and PLACE is the offset of `node`. */
static bool parse_host_communicator(struct nccl_host *host, struct nccl_bytes bytes, size_t place,
				    struct host_communicator *found)
{
	uint32_t node = U32(bytes, place), nodes = U32(bytes, place + 4),
		 local_rank = U32(bytes, place + 8);
	uint32_t local_ranks = U32(bytes, place + 12), most_local_ranks = U32(bytes, place + 16);

	if (node >= nodes || nodes > NCCL_RANK_LIMIT || local_rank >= local_ranks ||
	    local_ranks > most_local_ranks || most_local_ranks > LOCAL_RANK_LIMIT)
		return false;
	for (found->rank_before = FARTHEST_RANK; found->rank_before >= NEAREST_RANK;
	     found->rank_before -= 8) {
		size_t at = BEFORE_TABLES - found->rank_before;

		found->rank = U32(bytes, at);
		found->rank_count = U32(bytes, at + 4);
		found->hash =
			looks_like_pointer(U64(bytes, at - 8)) && U64(bytes, at - 8) >> 48 == 0 ?
				0 :
				U64(bytes, at - 8);
		if (found->rank >= found->rank_count ||
		    found->rank_count < nodes - 1 + local_ranks ||
		    found->rank_count > nodes * most_local_ranks || !host->candidates_left)
			continue;
		host->candidates_left--;
		if (holds(host->memory, U64(bytes, BEFORE_TABLES + 16), local_rank, found->rank) &&
		    holds(host->memory, U64(bytes, BEFORE_TABLES + 8), found->rank, local_rank) &&
		    holds(host->memory, U64(bytes, BEFORE_TABLES), found->rank, node))
			return true;
	}
	return false;
}

static void search_block(struct nccl_host *host, uint64_t address, const uint64_t *words,
			 size_t count)
{
	for (size_t i = BEFORE_TABLES / 8; i + TABLES_SIZE / 8 <= count; i++) {
		/* Whatever the padding, the word at -2 is two small numbers, not both 0. */
		if (words[i - 2] & 0xfff00000fff00000 || !words[i - 2] ||
		    !looks_like_pointer(words[i]) || !looks_like_pointer(words[i + 1]) ||
		    !looks_like_pointer(words[i + 2]))
			continue;

		struct nccl_bytes bytes = { (const uint8_t *)&words[i] - BEFORE_TABLES,
					    BEFORE_TABLES + TABLES_SIZE };
		struct host_communicator found = { .tables = address + 8 * i };

		for (size_t before = 20;
		     before <= 28 && host->communicators.count < COMMUNICATOR_LIMIT; before += 4) {
			if (parse_host_communicator(host, bytes, BEFORE_TABLES - before, &found)) {
				vec_push(&host->communicators, found);
				break;
			}
		}
	}
}

/* The offset of the first chunk in BLOCK that is too large to be a communicator, or else SIZE. A
 * chunk's header is a word of 0, and then its size and flags. */
static size_t find_large_chunk(const uint64_t *block, uint64_t address, size_t size, uint64_t end)
{
	for (size_t at = -address % PAGE_BYTES; at + 16 <= size; at += PAGE_BYTES) {
		uint64_t header = block[at / 8 + 1];

		if (!block[at / 8] && header % PAGE_BYTES == IS_MAPPED_CHUNK &&
		    header > CHUNK_LIMIT && header - IS_MAPPED_CHUNK <= end - address - at)
			return at;
	}
	return size;
}

/* Blocks overlap by just enough that each offset is tried once. */
static void search_range(struct nccl_host *host, uint64_t start, uint64_t end, uint64_t *block)
{
	for (uint64_t at = start; at < end && host->bytes_left >= BLOCK_SIZE;) {
		size_t size =
			host->memory->read(host->memory, at, block, MIN(BLOCK_SIZE, end - at));
		size_t chunk = find_large_chunk(block, at, size, end);

		host->bytes_left -= size;
		search_block(host, at, block, chunk / 8);
		if (chunk < size)
			at += chunk + block[chunk / 8 + 1] - IS_MAPPED_CHUNK;
		else if (size == BLOCK_SIZE)
			at += BLOCK_SIZE - BEFORE_TABLES - TABLES_SIZE + 8;
		else
			return;
	}
}

/* A large allocation has a mapping of its own, which the kernel may have merged with any other.
 * Only resident pages are read: the rest are untouched, or are managed memory that a read would
 * move off the GPU. */
static void search_resident(struct nccl_host *host, int pagemap, const struct mapping *mapping,
			    uint64_t *block)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), entries[512];
	uint64_t run_start = mapping->start, at = mapping->start;

	while (at <= mapping->end && host->bytes_left >= BLOCK_SIZE &&
	       pread(pagemap, entries, sizeof(entries), (off_t)(at / page_size * 8)) ==
		       sizeof(entries)) {
		host->bytes_left -= sizeof(entries);
		for (size_t i = 0; i < COUNT_OF(entries) && at <= mapping->end;
		     i++, at += page_size) {
			if (entries[i] >> 63 && at < mapping->end)
				continue;
			if (at - run_start <= RESIDENT_RUN_LIMIT)
				search_range(host, run_start, at, block);
			run_start = at + page_size;
		}
	}
}

void nccl_host_search(void *context, const struct library_process *process, pid_t pid)
{
	struct nccl_host *host = context;

	if (!host || host->has_searched)
		return;

	AUTO_FREE uint64_t *block = xmalloc(BLOCK_SIZE);
	AUTO_CLOSE int pagemap = proc_open(pid, "pagemap", O_RDONLY);

	host->has_searched = true;
	host->memory = process->memory;
	host->bytes_left = SEARCH_LIMIT;
	host->candidates_left = CANDIDATE_LIMIT;
	vec_each(mapping, &process->maps->list) {
		if (strcmp(mapping->path, "[heap]") == 0)
			search_range(host, mapping->start, mapping->end, block);
		else if (mapping->kind == MAPPING_ANONYMOUS && mapping->flags & PF_W &&
			 !mapping->is_shared && mapping->end - mapping->start < MAPPING_LIMIT)
			search_resident(host, pagemap, mapping, block);
	}
	host->memory = NULL;
}

static bool are_channel_counts(uint64_t word)
{
	return (uint32_t)word - 1 < CHANNEL_COUNT_LIMIT && (word >> 32) - 1 < CHANNEL_COUNT_LIMIT;
}

/* opCount is at one of three distances from the tables, just before the counts of channels. */
static bool find_op_count(struct nccl_bytes bytes, uint64_t *op_count)
{
	static const size_t offsets[] = { 40, 64, 80 };

	for (size_t i = 0; i < COUNT_OF(offsets); i++) {
		*op_count = U64(bytes, offsets[i]);
		if (*op_count >> 32 == 0 && (are_channel_counts(U64(bytes, offsets[i] + 8)) ||
					     are_channel_counts(U64(bytes, offsets[i] + 16))))
			return true;
	}
	return false;
}

/* The first pointer in BYTES that is some kernel's first argument; 0 if there is none. */
static uint64_t find_device_communicator(struct nccl_bytes bytes, const struct map *arguments)
{
	for (size_t at = 0; at < bytes.size; at += 8)
		if (map_get(arguments, U64(bytes, at)))
			return U64(bytes, at);
	return 0;
}

static void list_first_arguments(const struct library_process *process, struct map *arguments)
{
	CLEANUP(library_state_deinit) struct library_state kernels = LIBRARY_STATE_EMPTY;
	struct fact fact;
	int64_t address;

	nccl_read_gpu(process, &kernels);
	for (struct cursor facts = facts_cursor(&kernels.facts);
	     facts_next_in(&facts, "nccl_kernels", &fact);)
		if (fact_integer(&fact, "communicator", &address))
			map_put(arguments, (uint64_t)address, true);
}

void nccl_host_read(const void *context, const struct library_process *process,
		    struct library_state *state)
{
	const struct nccl_host *host = context;
	CLEANUP(map_deinit) struct map arguments = { 0 };

	if (!host || !host->communicators.count)
		return;

	AUTO_FREE uint8_t *data = xmalloc(DEVICE_POINTER_REACH);

	list_first_arguments(process, &arguments);
	vec_each(each, &host->communicators) {
		bool is_last = each + 1 == host->communicators.items + host->communicators.count;
		size_t reach = MIN(DEVICE_POINTER_REACH,
				   is_last ? SIZE_MAX : each[1].tables - each->tables);
		struct nccl_bytes bytes = {
			data, process->memory->read(process->memory, each->tables, data, reach)
		};
		uint64_t op_count, device = find_device_communicator(bytes, &arguments);
		bool has_op_count = find_op_count(bytes, &op_count);

		/* The library poisons the rank of a communicator that it destroys. */
		if (holds(process->memory, each->tables - each->rank_before, 0, each->rank))
			FACT(&state->facts, "nccl_host_communicators", FACT_INT("rank", each->rank),
			     FACT_INT("rank_count", each->rank_count),
			     FACT_INT_IF(each->hash, "hash", each->hash),
			     FACT_INT_IF(device, "communicator", device),
			     FACT_INT_IF(has_op_count, "launches", op_count));
	}
}
