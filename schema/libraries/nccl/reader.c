/* Finds the kernels. The first argument of each points to a device communicator, and every
 * workgroup copies that to LDS, with its channel and its work after it. */
#include "schema/libraries/nccl/reader.h"

#include "schema/base/bits.h"
#include "schema/gpu/wave.h"
#include "schema/libraries/nccl/parts.h"

enum {
	COMMUNICATOR_SIZE_LIMIT = 256,
	FIRST_CHANNELS_MEMBER = 40,
	LAST_CHANNELS_MEMBER = 96,
	SMALLEST_BUFFER = 1024,
	LDS_SEARCH_SIZE = 64 << 10,
	CHANNEL_LIMIT = 512, /* workgroups of one kernel */
	QUEUED_LIMIT = 1024, /* packets of a process that have not started */
};

/* The channels lie just past the communicator, which points to them. So that pointer both proves
 * that BYTES are the communicator at ADDRESS, and gives its size. */
static bool parse_communicator(struct nccl_bytes bytes, uint64_t address,
			       struct device_communicator *found)
{
	*found = (struct device_communicator){ address, .rank = U32(bytes, 0),
					       .rank_count = U32(bytes, 4) };
	if (found->rank >= found->rank_count || found->rank_count > NCCL_RANK_LIMIT)
		return false;

	bool has_nodes = U32(bytes, 8) < U32(bytes, 12) && U32(bytes, 12) <= found->rank_count;

	for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
		found->buffer_sizes[i] = U32(bytes, (has_nodes ? 16 : 8) + 4 * i);
		if (found->buffer_sizes[i] < SMALLEST_BUFFER || found->buffer_sizes[i] > INT32_MAX)
			return false;
	}
	for (unsigned member = FIRST_CHANNELS_MEMBER; member <= LAST_CHANNELS_MEMBER; member += 8) {
		uint64_t size = U64(bytes, member) - address;

		if (size > member && size <= COMMUNICATOR_SIZE_LIMIT && size % 16 == 0) {
			found->channels_member = member;
			found->size = (unsigned)size;
			return true;
		}
	}
	return false;
}

struct kernel_search {
	const struct library_process *process;
	struct library_state *state;
	uint8_t *lds;
	/* By dispatch: how many of its workgroups were channels, or -1 if one was not. */
	int *channel_counts;
};

static uint64_t first_argument(const struct kernel_search *search,
			       const struct gpu_dispatch *dispatch)
{
	uint64_t pointer;

	return dispatch->packet_type == PACKET_DISPATCH &&
			       memory_read(search->process->memory, dispatch->kernarg, &pointer,
					   sizeof(pointer)) &&
			       looks_like_pointer(pointer) ?
		       pointer :
		       0;
}

static void add_kernel(struct kernel_search *search, const struct gpu_dispatch *dispatch,
		       const struct device_communicator *communicator,
		       const struct nccl_channel *first)
{
	FACT(&search->state->facts, "nccl_kernels", KERNEL_COLUMNS(dispatch),
	     FACT_INT("communicator", communicator->address), FACT_INT("rank", communicator->rank),
	     FACT_INT("rank_count", communicator->rank_count),
	     FACT_INT("is_running", first != NULL),
	     FACT_TEXT("layout", first && first->layout ? first->layout->name : NULL));
	if (first && !first->layout)
		FACT(&search->state->facts, "problems", FACT_TEXT("part", "nccl"),
		     FACT_TEXT("message",
			       "this version of RCCL or NCCL has an unknown layout, so its "
			       "counts and connections were not read"));
}

/* False if the workgroup is not a channel of DISPATCH. */
static bool read_channel(struct kernel_search *search, const struct gpu_workgroup *workgroup,
			 const struct gpu_dispatch *dispatch)
{
	struct memory *memory = search->process->memory;
	uint64_t address = first_argument(search, dispatch);
	struct device_communicator communicator;
	struct nccl_channel channel = { search->process, search->state, dispatch,
					.communicator = &communicator };

	if (!address)
		return false;
	channel.lds =
		(struct nccl_bytes){ search->lds,
				     memory->read(memory, workgroup->lds.start, search->lds,
						  MIN(workgroup->lds.size, LDS_SEARCH_SIZE)) };
	while (!parse_communicator(bytes_from(channel.lds, channel.communicator_at), address,
				   &communicator))
		if ((channel.communicator_at += 16) >= channel.lds.size)
			return false;
	nccl_read_work(&channel);
	if (!search->channel_counts[dispatch - search->process->gpu->dispatches.items]++)
		add_kernel(search, dispatch, &communicator, &channel);
	free(channel.peers.items);
	return true;
}

/* Some GPUs do not record a wave's dispatch, but only the first packets of a queue can have waves.
 */
static void read_workgroup(struct kernel_search *search, const struct gpu_workgroup *workgroup)
{
	const struct gpu_state *gpu = search->process->gpu;
	const struct gpu_queue *queue = workgroup->queue;
	struct wave wave;

	if (!workgroup->wave_count || !workgroup->lds.size || !queue->dispatch_count ||
	    !wave_read(gpu, &gpu->waves.items[workgroup->first_wave], search->process->memory,
		       &wave))
		return;

	const struct gpu_dispatch *dispatch =
		wave.dispatch ?: &gpu->dispatches.items[queue->first_dispatch];
	int *count = &search->channel_counts[dispatch - gpu->dispatches.items];

	if (*count >= 0 && *count < CHANNEL_LIMIT && !read_channel(search, workgroup, dispatch) &&
	    !*count)
		*count = -1;
}

/* A kernel that has not started has no LDS, so its communicator is read where it lies. */
static void read_queued_kernels(struct kernel_search *search)
{
	const struct gpu_state *gpu = search->process->gpu;
	struct memory *memory = search->process->memory;

	for (size_t i = 0; i < MIN(gpu->dispatches.count, QUEUED_LIMIT); i++) {
		const struct gpu_dispatch *dispatch = &gpu->dispatches.items[i];
		uint64_t address = search->channel_counts[i] ? 0 : first_argument(search, dispatch);
		uint8_t data[LAST_CHANNELS_MEMBER + 8];
		struct nccl_bytes bytes = {
			data, address ? memory->read(memory, address, data, sizeof(data)) : 0
		};
		struct device_communicator communicator;

		if (!parse_communicator(bytes, address, &communicator))
			continue;
		ranges_add(&search->state->keep,
			   (struct address_range){ address, communicator.channels_member + 8 });
		add_kernel(search, dispatch, &communicator, NULL);
	}
}

void nccl_read_gpu(const struct library_process *process, struct library_state *state)
{
	if (!process->gpu || !process->gpu->dispatches.count)
		return;

	AUTO_FREE uint8_t *lds = xmalloc(LDS_SEARCH_SIZE);
	AUTO_FREE int *channel_counts = xcalloc(process->gpu->dispatches.count, sizeof(int));
	struct kernel_search search = { process, state, lds, channel_counts };

	vec_each(workgroup, &process->gpu->workgroups)
		read_workgroup(&search, workgroup);
	read_queued_kernels(&search);
}

const struct library_reader nccl_reader = {
	.name = "nccl",
	.create = nccl_host_create,
	.destroy = nccl_host_destroy,
	.search = nccl_host_search,
	.read = nccl_host_read,
	.read_gpu = nccl_read_gpu,
};
