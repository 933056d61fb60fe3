/* What the parts of the reader have learnt about one copy of the library. */
#pragma once

#include "schema/libraries/rocshmem/walk.h"

enum { PE_LIMIT = 1 << 20, CONTEXT_LIMIT = 1 << 16, TEAM_LIMIT = 1 << 12 };

/* Where a host module or a code object has the library's variables; 0 for one that it lacks. */
struct library_symbols {
	uint64_t backend;   /* points at the Backend */
	uint64_t context;   /* starts with a pointer to a default Context */
	uint64_t pool_size; /* envvar::max_num_contexts */
	struct address_range constmem;
	struct types *types; /* NULL without debug info */
	bool is_device;
};

enum backend_kind { BACKEND_UNKNOWN, BACKEND_IPC, BACKEND_RO, BACKEND_GDA, BACKEND_GPU_IB };
enum nic_kind { NIC_UNKNOWN, NIC_IONIC, NIC_BNXT, NIC_MLX5, NIC_KINDS };

/* In the order of their pools. */
enum sync_kind { SYNC_BARRIER, SYNC_REDUCE, SYNC_BROADCAST, SYNC_ALLTOALL, SYNC_KINDS };

/* No version has fewer slots in an array. */
enum { SYNC_SLOTS = 256, SYNC_SLOT_SIZE = 8 };

struct sync_pools {
	uint64_t barrier_all, pools[SYNC_KINDS]; /* 0 if unknown */
	uint64_t work;				 /* what follows the last pool; 0 if unknown */
	uint64_t team_count;			 /* the arrays in each pool; 0 if unknown */
};

struct team {
	char name[32];
	uint64_t address; /* 0 if unknown */
	struct number start, stride, size, member, pool_index, alltoall_sequence;
	uint64_t arrays[SYNC_KINDS];
};

struct library {
	struct walk walk;
	struct facts *facts;
	const struct library_symbols *symbols; /* those that lead to the backend; may be NULL */
	const struct types *types;
	struct object backend; /* it has only an address without debug info */
	const char *source;    /* as in `runtimes` */

	struct number initialized, pe, pe_count;
	enum backend_kind kind;
	bool is_unusable; /* the backend is still being built, or has been destroyed */
	enum nic_kind nic;
	struct address_range heap;
	struct sync_pools sync;
	uint64_t team_list, team_list_count; /* pointers to the teams that the user made */

	struct object default_context, context_pool;
	struct number context_pool_size;
};

struct rocshmem_region {
	struct address_range range;
	const char *kind;
	uint64_t element_size; /* or 0 */
	struct number owner_pe, array_id, pair_id, ring_id;
};

/* Does nothing if the region has no address or size. */
void library_add_region(struct library *library, struct rocshmem_region region,
			const char *name_format, ...) __attribute__((format(printf, 3, 4)));
/* The address as one of this backend's classes: "Team" gives IPCTeam, GDATeam or ROTeam. */
struct object library_object(const struct library *library, const char *base, uint64_t address);
/* Number 0 is the default context, and the pool's follow. */
struct object library_context(const struct library *library, uint64_t number);
/* Loads them all, and returns how many there are. */
uint64_t library_load_contexts(struct library *library);

/* The start of a backend's class names, such as "IPC"; NULL if unknown. */
const char *backend_prefix(enum backend_kind kind);
/* Such as "ipc" and "mlx5"; NULL if unknown. */
const char *backend_name(enum backend_kind kind);
const char *nic_name(enum nic_kind nic);

/* Each of these learns what is still unknown, or adds its rows. They run in this order. */
void read_backend(struct library *library);
void read_constmem(struct library *library, const struct library_symbols *symbols);
void read_bare_backend(struct library *library);
void read_heaps(struct library *library);
void read_teams(struct library *library);
/* Returns `runtimes.counters`. */
const char *read_counters(struct library *library);
void read_queue_pairs(struct library *library);
void read_rings(struct library *library);

/* The backend's class, from its run-time type information; false if that cannot be read. */
bool bare_backend_kind(struct library *library, enum backend_kind *kind);
/* False unless the memory at ADDRESS proves to be a team of this PE. */
bool read_bare_team(struct library *library, uint64_t address, struct team *team);
void read_bare_constmem(struct library *library, struct address_range symbol);
/* Takes these as the PE and the PE count, unless they make no sense or another PE is known. */
bool library_adopt_identity(struct library *library, uint64_t pe, uint64_t pe_count,
			    const char *source);
