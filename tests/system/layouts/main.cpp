// Builds PE 2 of 4 in one of the states that test_rocshmem_layouts.py expects, and waits.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "library.hpp"

using namespace rocshmem;

Backend *rocshmem::backend;
void *rocshmem::ROCSHMEM_HOST_CTX_DEFAULT;
// As the real one, it is set at start-up, and so lies in memory that cores hold.
const envvar::var<size_t> envvar::max_num_contexts{ 32, strtoul(getenv("CONTEXTS") ?: "2", nullptr,
								10) };

enum { PE = 2, PES = 4, HEAP_SIZE = 1 << 16, TEAMS = 8, SLOTS = 256 };
enum { ALLTOALL_SLOTS = AGE == BEFORE_GDA ? 256 : 513 };
constexpr int POOL_WORDS = SLOTS + PES + TEAMS * (3 * SLOTS + ALLTOALL_SLOTS), DEPTH = 8;

static uintptr_t peer_heaps[PES] = { 0x10000000, 0x20000000, 0x30000000, 0x40000000 };

template <class T> static T *pages(size_t count = 1)
{
	return static_cast<T *>(mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void add_heaps(Backend &b)
{
#if AGE == BEFORE_GDA
	auto *heap = &b.heap.single_heap_.heap_mem_;
#else
	auto *heap = new HeapMemoryType<char>;

	b.heap.single_heap_.heap_mem_ = heap;
	b.ipcImpl.pes_with_ipc_avail = new int[PES]{ 3, 1, PE, 0 };
#endif
	heap->up_ = heap->ptr_ = pages<char>(heap->size_ = HEAP_SIZE);
	b.ipcImpl.shm_size = PES;
	b.ipcImpl.ipc_bases = new char *[PES];
	for (int i = 0; i < PES; i++)
		b.ipcImpl.ipc_bases[i] = i == PE ? heap->ptr_ : pages<char>(HEAP_SIZE);
	printf("%p %p ", static_cast<void *>(heap->ptr_),
	       static_cast<void *>(b.ipcImpl.ipc_bases[0]));
}

static void add_counts([[maybe_unused]] Backend &b, [[maybe_unused]] Context &device,
		       [[maybe_unused]] Context &pooled, [[maybe_unused]] Context &host)
{
#if AGE > BEFORE_GDA
	b.globalStats.stats[NUM_PUT] = 1000;
	device.ctxStats.stats[rocshmem_stats(NUM_WAIT_UNTIL)] = 64;
	pooled.ctxStats.stats[NUM_WAIT_UNTIL] = 3;
	pooled.ctxStats.stats[NUM_PUT] = 5;
	host.ctxHostStats.stats[rocshmem_host_stats(NUM_HOST_BARRIER_ALL)] = 2;
	b.list_of_ctxs.push_back(new Context{});
	b.list_of_ctxs[0]->ctxHostStats.stats[NUM_HOST_BARRIER_ALL] = 10;
#endif
}

template <class B, class C> static B &create(BackendType type)
{
	B &b = *new (pages<B>()) B{};

	backend = &b;
	b.type = type;
	b.my_pe = PE;
	b.num_pes = PES;
	b.default_context_proxy_.proxy_.ptr_ = new C{};
	b.ctx_array = new C[2]{};
	b.default_host_ctx.reset(new Context{});
	b.default_host_ctx->num_pes = PES;
	b.default_host_ctx->my_pe = PE;
	ROCSHMEM_HOST_CTX_DEFAULT = b.default_host_ctx.get();
	add_heaps(b);
	add_counts(b, *b.default_context_proxy_.proxy_.ptr_, b.ctx_array[1], *b.default_host_ctx);
	return b;
}

static IPCTeam *create_team(IPCBackend &b, int index, int start, int stride, int size)
{
	auto *team = new IPCTeam{};

	team->tinfo_wrt_world = new TeamInfo{ nullptr, start, stride, 0, size };
	team->world_size = PES;
	team->my_pe_in_world = PE;
	team->num_pes = size;
	team->my_pe = (PE - start) / stride;
	team->pool_index_ = index;
	team->barrier_pSync = b.barrier_pSync_pool + index * SLOTS;
	team->reduce_pSync = b.reduce_pSync_pool + index * SLOTS;
	team->bcast_pSync = b.bcast_pSync_pool + index * SLOTS;
	team->alltoall_pSync = b.alltoall_pSync_pool + index * ALLTOALL_SLOTS;
	return team;
}

static IPCBackend &create_ipc()
{
	auto &b = create<IPCBackend, Context>(BackendType::IPC_BACKEND);

	b.POOL_BASES = new long *[PES];
	for (int pe = 0; pe < PES; pe++)
		b.POOL_BASES[pe] = pages<long>(POOL_WORDS);
	b.barrier_sync = b.POOL_BASES[PE];
	b.barrier_pSync_pool = b.barrier_sync + SLOTS + PES;
	b.reduce_pSync_pool = b.barrier_pSync_pool + TEAMS * SLOTS;
	b.bcast_pSync_pool = b.reduce_pSync_pool + TEAMS * SLOTS;
	b.alltoall_pSync_pool = b.bcast_pSync_pool + TEAMS * SLOTS;
	b.pWrk_pool = b.alltoall_pSync_pool + TEAMS * ALLTOALL_SLOTS;

	IPCTeam *world = create_team(b, 0, 0, 1, PES), *pair = create_team(b, 3, PE, 1, 2);

	b.team_tracker.team_world_ = world;
	b.team_tracker.teams_.push_back(pair);
#if AGE == ONE_VENDOR
	b.team_tracker.team_shared_ = create_team(b, 1, 0, 2, 2);
#endif
	b.POOL_BASES[0][3] = 1;
	b.barrier_sync[PES] = 0xbad; // the library never clears it
	world->reduce_pSync[1] = 1;
	pair->alltoall_pSync[ALLTOALL_SLOTS - 1] = -2;
	return b;
}

static void create_ro()
{
	auto &b = create<ROBackend, ROContext>(BackendType::RO_BACKEND);
	auto *ring = new queue_element[4]{
		{ { 1 }, RO_NET_P, 3, 2, 0x77, 0x5000, { 8 } }, // position 4
		{ { 0 }, RO_NET_PUT, 0, 1, 0x10, 0x20, { 1 } }, // 1, whose status byte 3 uses again
		{ { 0 }, RO_NET_PUT, 0, 0, 0x10, 0x20, { 1 } }, // 2, which has finished
		{ { 0 }, RO_NET_BARRIER_ALL, 1, 1, 0x10, 0x20, { 1 } },
	};

	b.default_context_proxy_.proxy_.ptr_->block_handle = new BlockHandle{};
	b.ctx_array[1].block_handle =
		new BlockHandle{ ring, 4, 5, new uint64_t{ 4 }, 1, new char[3]{ 1, 0, 0 } };
}

static void put_big_endian(void *at, uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		static_cast<uint8_t *>(at)[i] = static_cast<uint8_t>(value >> 8 * (size - 1 - i));
}

static void mlx5_complete(uint8_t *entry, int counter, int op_own, int syndrome = 0)
{
	entry[55] = static_cast<uint8_t>(syndrome);
	put_big_endian(entry + 60, counter, 2);
	entry[63] = static_cast<uint8_t>(op_own);
}

// Of 65,539 operations the NIC was told of all but one, and has finished all but three.
static void use_mlx5(QueuePair &qp, bool fails)
{
	uint8_t *work = pages<uint8_t>(DEPTH * 64), *completions = pages<uint8_t>(4 * 64);
	auto *record = new uint32_t;
	int last = fails ? 13 << 4 : 0, syndrome = fails ? 0x15 : 0;

	put_big_endian(record, 2, 4);
	for (int i = 0; i < DEPTH; i++) {
		work[64 * i + 3] = i ? 0x12 : 0x08;
		put_big_endian(work + 64 * i + 16, peer_heaps[1] + 8 * i, 8);
	}
#if AGE == ONE_VENDOR
	qp = { { { work, record, nullptr, DEPTH, 1 }, 65539 },
	       { completions, nullptr, nullptr, 1, 0 } };
	mlx5_complete(completions, 65535, last, syndrome);
#elif AGE == TWO_COMPLETIONS
	qp = { { { work, record, nullptr, DEPTH, 1 }, 65539, 3 },
	       { completions, nullptr, nullptr, 2, 0 } };
	mlx5_complete(completions, 65534, 0);
	mlx5_complete(completions + 64, 65535, last, syndrome);
#else
	qp.sq_buf = work, qp.cq_buf = completions, qp.dbrec = record;
	qp.sq_wqe_cnt = DEPTH, qp.cq_cnt = 4, qp.sq_posted = 65539, qp.quiet_completed = 65534;
	mlx5_complete(completions, 65532, 1); // from the turn before, by its owner bit
	mlx5_complete(completions + 2 * 64, 65534, 1);
	mlx5_complete(completions + 3 * 64, 65535, last | 1, syndrome);
#endif
}

#if AGE == FIRST_GDA
// The tail has wrapped to 0, and the last operation is unfinished or has failed.
static void use_bnxt(QueuePair &qp, bool fails)
{
	uint8_t *work = pages<uint8_t>(DEPTH * 48), *completion = pages<uint8_t>(32);
	uintptr_t target = peer_heaps[1] + 0x28;

	qp.bnxt_sq = { { work, nullptr, nullptr, DEPTH * 3, 0 }, 0, DEPTH };
	qp.bnxt_cq.buf = completion;
	completion[8] = fails ? DEPTH : DEPTH - 1;
	completion[25] = fails ? 7 : 0;
	work[(DEPTH - 1) * 48] = fails ? 0x0b : 0x04;
	memcpy(work + (DEPTH - 1) * 48 + (fails ? 8 : 16), &target, sizeof(target));
}

// The library has seen one completion of four, and the ring holds a second.
static void use_ionic(QueuePair &qp, bool fails)
{
	uint8_t *work = pages<uint8_t>(DEPTH * 64), *completions = pages<uint8_t>(4 * 32);

	qp.ionic_sq_buf = work, qp.ionic_cq_buf = completions, qp.sq_mask = DEPTH - 1,
	qp.cq_mask = 3;
	qp.sq_lock = 0xabcd, qp.sq_prod = 4, qp.sq_dbprod = 3, qp.sq_msn = 1, qp.cq_pos = 1;
	put_big_endian(completions + 32 + 4, 2, 4);
	put_big_endian(completions + 32 + 24, fails ? 11 : 0, 4);
	completions[32 + 31] = fails ? 3 : 1;
	work[2 * 64 + 8] = 0x02;
	put_big_endian(work + 2 * 64 + 16, peer_heaps[1] + HEAP_SIZE, 8);
}
#endif

#if AGE > BEFORE_GDA
// The default context's pair to PE 1 is busy, and that of the pool's second has failed.
static void create_gda(GDAProvider provider, void (*use)(QueuePair &, bool))
{
	auto &b = create<GDABackend, GDAContext>(BackendType::GDA_BACKEND);
	GDAContext *first = b.default_context_proxy_.proxy_.ptr_;

	b.gda_provider = provider;
	for (GDAContext *context : { first, &b.ctx_array[0], &b.ctx_array[1] }) {
		context->qps = new QueuePair[2 * PES]{};
		context->base_heap = peer_heaps;
#if AGE > FIRST_GDA
		context->num_qps = context == first ? 2 * PES : PES;
#endif
	}
	use(first->qps[AGE > FIRST_GDA ? PES + 1 : 1], false);
	use(b.ctx_array[1].qps[1], true);
}
#endif

#if AGE == ONE_VENDOR
static void create_endless_ipc()
{
	auto &b = create_ipc();

	b.team_tracker.teams_.resize(100000, b.team_tracker.teams_[0]);
	b.list_of_ctxs.resize(100000, b.list_of_ctxs[0]);
}

static void create_endless_gda()
{
	create_gda(MLX5, use_mlx5);

	GDAContext *first = static_cast<GDABackend *>(backend)->default_context_proxy_.proxy_.ptr_;

	first->num_qps = 1 << 30;
	first->qps = pages<QueuePair>(1 << 20);
}
#endif

static void create(const char *state)
{
	if (!strcmp(state, "ipc"))
		create_ipc();
	else if (!strcmp(state, "ro"))
		create_ro();
	else if (!strcmp(state, "disagreeing"))
		create_ipc().default_host_ctx->my_pe = 1;
	else if (!strcmp(state, "foreign team"))
		create_ipc().team_tracker.teams_[0]->tinfo_wrt_world->pe_start = 0;
	else if (!strcmp(state, "unreadable"))
		create_ipc().ctx_array = reinterpret_cast<Context *>(64);
#if AGE > BEFORE_GDA
	else if (!strcmp(state, "mlx5"))
		create_gda(MLX5, use_mlx5);
#endif
#if AGE == ONE_VENDOR
	else if (!strcmp(state, "endless ipc"))
		create_endless_ipc();
	else if (!strcmp(state, "endless gda"))
		create_endless_gda();
#endif
#if AGE == FIRST_GDA
	else if (!strcmp(state, "bnxt"))
		create_gda(BNXT, use_bnxt);
	else if (!strcmp(state, "ionic"))
		create_gda(IONIC, use_ionic);
#endif
}

int main(int, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	create(argv[1]);
	puts("");
	fflush(stdout);
	pause();
}
