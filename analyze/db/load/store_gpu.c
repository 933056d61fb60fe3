#include "analyze/db/batch.h"
#include "analyze/db/load/store.h"
#include "schema/base/bits.h"
#include "schema/gpu/vendor.h"

struct queue_use {
	size_t waves;
	bool has_strays; /* waves whose dispatch is unknown */
};

struct dispatch_use {
	size_t workgroups, waves;
	const struct wave_slot *example;
	bool has_last;
	uint64_t last_workgroup;
};

/* The GPU may mark a packet invalid once it has launched it. */
static bool is_kernel(const struct gpu_dispatch *dispatch, const struct dispatch_use *use)
{
	return dispatch->packet_type == PACKET_DISPATCH || use->waves;
}

static const char *packet_type_name(uint8_t type)
{
	static const char *const names[] = {
		[PACKET_VENDOR] = "vendor",	   [PACKET_INVALID] = "invalid",
		[PACKET_DISPATCH] = "kernel",	   [PACKET_BARRIER_AND] = "barrier-and",
		[PACKET_AGENT_DISPATCH] = "agent", [PACKET_BARRIER_OR] = "barrier-or",
	};

	return type < COUNT_OF(names) ? names[type] : "invalid";
}

static uint64_t workgroups_along(const struct gpu_dispatch *dispatch, int axis)
{
	uint32_t size = dispatch->workgroup_size[axis];

	return size ? howmany(dispatch->grid_size[axis], size) : 0;
}

static void count_use(const struct gpu_state *gpu, const struct gpu_workgroup *source,
		      const struct workgroup_summary *workgroup, struct queue_use *queues,
		      struct dispatch_use *dispatches)
{
	const struct gpu_dispatch *dispatch = workgroup->dispatch;
	struct queue_use *queue = &queues[source->queue - gpu->queues.items];

	queue->waves += source->wave_count;
	queue->has_strays |= !dispatch;
	if (!dispatch)
		return;

	struct dispatch_use *use = &dispatches[dispatch - gpu->dispatches.items];

	use->workgroups++;
	for (size_t i = 0; i < source->wave_count; i++)
		use->waves += !gpu->waves.items[source->first_wave + i].is_continuation;
	use->example = &gpu->waves.items[source->first_wave];
	if (workgroup->identity) {
		const uint32_t *at = workgroup->identity->workgroup;
		uint64_t row = at[2] * workgroups_along(dispatch, 1) + at[1];

		use->has_last = true;
		use->last_workgroup =
			MAX(use->last_workgroup, row * workgroups_along(dispatch, 0) + at[0]);
	}
}

static void store_dispatch(struct db *db, const struct snapshot *snapshot, int64_t id,
			   int64_t snapshot_id, const struct gpu_dispatch *dispatch,
			   const struct launch *launch, const struct dispatch_use *use,
			   bool all_counted)
{
	const uint64_t *grid = dispatch->grid_size;
	const uint32_t *size = dispatch->workgroup_size;
	bool kernel = is_kernel(dispatch, use);
	uint64_t waves = 0;
	struct residency limit = { 0 };

	if (use->example) {
		waves = howmany((uint64_t)size[0] * size[1] * size[2], use->example->lane_count);
		limit = snapshot->gpu_reader->residency(&snapshot->gpu, dispatch, use->example,
							waves);
	}
	db_insert(db, "dispatches", SQL_INT(id), SQL_INT(snapshot_id),
		  SQL_INT(dispatch->queue->queue_id), SQL_INT(dispatch->packet_id),
		  SQL_TEXT(packet_type_name(kernel ? PACKET_DISPATCH : dispatch->packet_type)),
		  SQL_TEXT(launch->kernel),
		  SQL_INT_IF(dispatch->kernel_entry, dispatch->kernel_entry),
		  SQL_INT_IF(kernel, dispatch->kernarg), SQL_INT_IF(kernel, grid[0]),
		  SQL_INT_IF(kernel, grid[1]), SQL_INT_IF(kernel, grid[2]),
		  SQL_INT_IF(kernel, size[0]), SQL_INT_IF(kernel, size[1]),
		  SQL_INT_IF(kernel, size[2]), SQL_INT_IF(kernel, dispatch->lds_size),
		  SQL_INT_IF(kernel, dispatch->private_size),
		  SQL_INT_IF(kernel, workgroups_along(dispatch, 0) * workgroups_along(dispatch, 1) *
					     workgroups_along(dispatch, 2)),
		  SQL_INT_IF(all_counted, use->workgroups), SQL_INT_IF(all_counted, use->waves),
		  SQL_INT_IF(use->has_last, use->last_workgroup), SQL_INT_IF(waves, waves),
		  SQL_INT_IF(limit.limited_by, limit.workgroups), SQL_TEXT(limit.limited_by),
		  SQL_INT_IF(dispatch->completion_signal, dispatch->completion_signal),
		  SQL_INT_IF(launch->completion.is_known, launch->completion.value));
}

static void store_launch(struct db *db, int64_t id, const struct gpu_dispatch *dispatch,
			 const struct launch *launch)
{
	for (size_t i = 0; i < PACKET_DEPENDENCIES; i++)
		if (dispatch->dependencies[i])
			db_insert(db, "dispatch_signals", SQL_INT(id),
				  SQL_INT(dispatch->dependencies[i]),
				  SQL_INT_IF(launch->dependencies[i].is_known,
					     launch->dependencies[i].value));
	vec_each(argument, &launch->arguments)
		db_insert(db, "kernel_arguments", SQL_INT(id),
			  SQL_INT(argument - launch->arguments.items), SQL_TEXT(argument->name),
			  SQL_TEXT(argument->declared->kind), SQL_INT(argument->declared->offset),
			  SQL_INT(argument->declared->size),
			  SQL_INT_IF(argument->is_known, argument->value));
}

static void store_queue(struct db *db, int64_t snapshot_id, const struct gpu_queue *queue,
			const struct queue_use *use)
{
	db_insert(db, "queues", SQL_INT(snapshot_id), SQL_INT(queue->queue_id),
		  SQL_INT_IF(queue->device, queue->device ? queue->device->gpu_id : 0),
		  SQL_TEXT(queue->type), SQL_INT_IF(queue->ring.size, queue->ring.start),
		  SQL_INT_IF(queue->ring.size, queue->ring.size),
		  SQL_INT_IF(queue->indices_known, queue->read_index),
		  SQL_INT_IF(queue->indices_known, queue->write_index),
		  SQL_INT(queue->exception_status), SQL_INT(use->waves),
		  SQL_INT(queue->waves_known));
}

static void store_code_objects(struct db *db, int64_t snapshot_id, const struct snapshot *snapshot)
{
	const struct found_image *found = snapshot->images;

	vec_each(object, &snapshot->gpu.code_objects) {
		size_t size = 0;

		if (found->image)
			code_image_file(found->image, &size);
		db_insert(db, "code_objects", SQL_INT(snapshot_id), SQL_TEXT(object->uri),
			  SQL_INT(object->load_bias), SQL_INT_IF(found->image, found->hash),
			  SQL_INT_IF(found->image, size), SQL_TEXT(found->origin),
			  SQL_INT_IF(found->image,
				     found->image && code_image_has_debug_info(found->image)));
		found++;
	}
}

void store_gpu(struct db *db, const int64_t first[ID_KINDS], const struct snapshot *snapshot,
	       const struct wave_grouping *grouping, const struct launch *launches)
{
	const struct gpu_state *gpu = &snapshot->gpu;
	int64_t snapshot_id = first[ID_SNAPSHOT];
	AUTO_FREE struct queue_use *queues = xcalloc(gpu->queues.count + 1, sizeof(*queues));
	AUTO_FREE struct dispatch_use *uses = xcalloc(gpu->dispatches.count + 1, sizeof(*uses));

	for (size_t i = 0; i < gpu->workgroups.count; i++)
		count_use(gpu, &gpu->workgroups.items[i], &grouping->workgroups.items[i], queues,
			  uses);
	vec_each(device, &gpu->devices)
		db_insert(db, "devices", SQL_INT(snapshot_id), SQL_INT(device->gpu_id),
			  SQL_TEXT(device->target), SQL_INT(device->is_decoded),
			  SQL_INT(device->can_replay),
			  SQL_INT_IF(device->xcc_count, device->xcc_count),
			  SQL_INT(device->simd_count), SQL_INT(device->max_waves_per_simd),
			  SQL_INT(device->records_identity), SQL_TEXT(device->vendor->name));
	for (size_t i = 0; i < gpu->queues.count; i++)
		store_queue(db, snapshot_id, &gpu->queues.items[i], &queues[i]);
	for (size_t i = 0; i < gpu->dispatches.count; i++) {
		const struct gpu_dispatch *dispatch = &gpu->dispatches.items[i];
		const struct gpu_queue *queue = dispatch->queue;
		int64_t id = first[ID_DISPATCH] + (int64_t)i;

		store_dispatch(db, snapshot, id, snapshot_id, dispatch, &launches[i], &uses[i],
			       queue->waves_known && !queues[queue - gpu->queues.items].has_strays);
		store_launch(db, id, dispatch, &launches[i]);
	}
	store_code_objects(db, snapshot_id, snapshot);
}
