// rocSHMEM's member names as they were at four ages, with offsets of our own. AGE chooses one.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#define BEFORE_GDA 1 // and built without PROFILE
#define FIRST_GDA 2
#define TWO_COMPLETIONS 3
#define ONE_VENDOR 4

namespace rocshmem
{

enum rocshmem_stats { NUM_PUT, NUM_FENCE, NUM_WAIT_UNTIL, NUM_STATS };
enum rocshmem_host_stats { NUM_HOST_PUT, NUM_HOST_BARRIER_ALL, NUM_HOST_STATS };
enum ro_net_cmds { RO_NET_PUT, RO_NET_P, RO_NET_PUT_NBI, RO_NET_BARRIER_ALL };
enum GDAProvider { UNSET, IONIC, BNXT, MLX5 };

#if AGE == BEFORE_GDA
enum class BackendType { RO_BACKEND, GPU_IB_BACKEND, IPC_BACKEND };

template <class T, int> struct Stats {
};
#else
enum class BackendType { GDA_BACKEND, RO_BACKEND, IPC_BACKEND };

template <class T, int I> struct Stats {
	T stats[I] = {};
};
#endif

template <class T> struct Proxy {
	struct {
		T *ptr_;
	} proxy_;
};

struct Queue {
	uint8_t *buf;
	uint32_t *dbrec;
	uint64_t *db;
	uint32_t depth, lock;
};

struct Mlx5Queue : Queue {
	uint64_t post;
#if AGE == TWO_COMPLETIONS
	uint16_t tail;
#endif
};

struct BnxtQueue : Queue {
	uint32_t tail, psn;
};

#if AGE == ONE_VENDOR
struct QueuePairMLX5 {
	Mlx5Queue sq;
	Queue cq;
};

using QueuePair = QueuePairMLX5;
#elif AGE == TWO_COMPLETIONS
struct QueuePair {
	Mlx5Queue mlx5_sq;
	Queue mlx5_cq;
};
#else
struct QueuePair {
	BnxtQueue bnxt_sq;
	Queue bnxt_cq;

	uint8_t *sq_buf, *cq_buf;
	uint32_t *dbrec, cq_cnt;
	uint16_t sq_wqe_cnt;
	uint64_t sq_posted, quiet_completed, outstanding_wqes[4096];

	uint8_t *ionic_sq_buf, *ionic_cq_buf;
	uint64_t sq_mask, cq_mask;
	uint32_t sq_lock = 0x1234, cq_lock = 0x1234, cq_pos, sq_dbprod, sq_prod, sq_msn;
};
#endif

struct queue_element {
	struct {
		volatile char valid;
	} notify_cpu;
	ro_net_cmds type;
	int PE, threadId;
	uintptr_t src, dst;
	union {
		size_t size;
	} ol1;
};

struct BlockHandle {
	queue_element *queue;
	uint64_t queue_size;
	volatile uint64_t write_index, *host_read_index, lock;
	volatile char *status;
};

struct Context {
#if AGE == ONE_VENDOR
	virtual ~Context() = default;
#endif
	int num_pes, my_pe;
	Stats<unsigned long long, NUM_STATS> ctxStats;
	Stats<std::atomic_ullong, NUM_HOST_STATS> ctxHostStats;
};

struct ROContext : Context {
	BlockHandle *block_handle;
};

struct GDAContext : Context {
	QueuePair *qps;
	uintptr_t *base_heap;
#if AGE > FIRST_GDA
	uint32_t num_qps;
#endif
};

struct TeamInfo {
	void *parent_team;
	int pe_start, stride;
	double log_stride;
	int size;
};

struct Team {
	virtual ~Team() = default;
	int world_size, my_pe_in_world;
	TeamInfo *tinfo_wrt_world, *tinfo_wrt_parent;
	int num_pes, my_pe;
};

struct IPCTeam : Team {
	long *barrier_pSync, *reduce_pSync, *bcast_pSync, *alltoall_pSync;
	int pool_index_;
#if AGE > BEFORE_GDA
	uint64_t alltoall_sequence_number = 9;
#endif
};

struct HeapMemory {
	virtual ~HeapMemory() = default;
};

template <class T> struct HeapMemoryType : HeapMemory {
	T *up_;
	size_t size_;
	T *ptr_;
};

struct Backend {
	virtual ~Backend() = default;
	Stats<unsigned long long, NUM_STATS> globalStats;
	int num_pes, my_pe;
	struct {
		struct {
#if AGE == BEFORE_GDA
			HeapMemoryType<char> heap_mem_;
#else
			HeapMemory *heap_mem_;
#endif
		} single_heap_;
	} heap;
	struct {
		int shm_size;
		char **ipc_bases;
#if AGE > BEFORE_GDA
		int *pes_with_ipc_avail;
#endif
	} ipcImpl;
	struct {
		std::vector<Team *> teams_;
		int max_num_teams_ = 8;
		Team *team_world_;
#if AGE == ONE_VENDOR
		Team *team_shared_;
#endif
	} team_tracker;
	BackendType type;
	std::vector<Context *> list_of_ctxs;
};

template <class C> struct WithContexts : Backend {
	std::unique_ptr<Context> default_host_ctx;
	Proxy<C> default_context_proxy_;
	C *ctx_array;
#if AGE <= FIRST_GDA
	size_t maximum_num_contexts_ = 2;
#endif
};

struct IPCBackend : WithContexts<Context> {
	long *barrier_sync;
	long *barrier_pSync_pool, *reduce_pSync_pool, *bcast_pSync_pool, *alltoall_pSync_pool;
	void *pWrk_pool;
#if AGE == BEFORE_GDA
#define POOL_BASES Wrk_Sync_buffer_bases_
#else
#define POOL_BASES wrk_sync_pool_bases_
#endif
	long **POOL_BASES;
};

struct ROBackend : WithContexts<ROContext> {
};

struct GDABackend : WithContexts<GDAContext> {
	int gda_provider;
};

extern Backend *backend;
extern void *ROCSHMEM_HOST_CTX_DEFAULT;

namespace envvar
{
template <class T> struct var {
	T default_value, value;
};

extern const var<size_t> max_num_contexts;
} // namespace envvar

} // namespace rocshmem
