#include "tests/support/core_builder.h"
#include "tests/support/held_dump.h"

#include <elf.h>
#include <inttypes.h>

#include "schema/amdgpu/state.h"
#include "schema/base/bits.h"

enum { GPU_ID = 0x1234, SPACING = 1 << 16 };

static void must(struct error *error)
{
	if (error) {
		error_print(error);
		abort();
	}
}

static void put_u64(uint8_t *at, uint64_t value)
{
	memcpy(at, &value, sizeof(value));
}

static void put_u32(uint8_t *at, uint32_t value)
{
	memcpy(at, &value, sizeof(value));
}

static void *own(struct core_builder *builder, void *buffer)
{
	return *vec_push(&builder->buffers, buffer);
}

static uint64_t reserve(struct core_builder *builder, uint64_t size)
{
	uint64_t address = builder->next_address;

	builder->next_address += align_up(size + 1, SPACING);
	return address;
}

void *core_builder_add_memory(struct core_builder *builder, uint64_t address, const void *data,
			      size_t size)
{
	void *copy = own(builder, data ? xmemdup(data, size) : xcalloc(size, 1));

	vec_push(&builder->contents.ranges, { .start = address, .size = size, .data = copy });
	return copy;
}

void *core_builder_memory_at(struct core_builder *builder, uint64_t address)
{
	vec_each(range, &builder->contents.ranges)
		if (range->data && address - range->start < range->size)
			return (uint8_t *)range->data + (address - range->start);
	abort();
}

static uint8_t *add_structure(struct core_builder *builder, size_t size, uint64_t *address)
{
	*address = reserve(builder, size);
	return core_builder_add_memory(builder, *address, NULL, size);
}

static void add_device(struct core_builder *builder)
{
	const struct built_gpu *gpu = &builder->gpu;

	vec_push(&builder->note.devices,
		 { .lds_base = UINT64_C(1) << 48,
		   .lds_limit = (UINT64_C(1) << 48) + UINT32_MAX,
		   .scratch_base = UINT64_C(2) << 48,
		   .scratch_limit = (UINT64_C(2) << 48) + UINT32_MAX,
		   .gpu_id = GPU_ID,
		   .gfx_target_version = gpu->gfx_target_version,
		   .simd_count = 152 * gpu->xcc_count,
		   .max_waves_per_simd = 8,
		   .array_count = CORE_BUILDER_ENGINES,
		   .simd_arrays_per_engine = 1,
		   .num_xcc = gpu->xcc_count,
		   .capability = KFD_CAPABILITY_DEBUG | KFD_CAPABILITY_DEBUG_FIRMWARE,
		   .debug_prop = gpu->lacks_identity ? 0 : KFD_DEBUG_PROP_IDENTITY });
}

struct core_builder *core_builder_create(struct built_gpu gpu)
{
	struct core_builder *builder = xcalloc(1, sizeof(*builder));

	gpu.gfx_target_version = gpu.gfx_target_version ?: 90402;
	gpu.xcc_count = gpu.xcc_count ?: 1;
	gpu.runtime_version = gpu.runtime_version ?: 10;
	gpu.pid = gpu.pid ?: 4242;
	*builder = (struct core_builder){
		.gpu = gpu,
		.contents = { .machine = EM_X86_64, .facts = &builder->facts },
		.note = { .version = { KFD_MAJOR, 16 },
			  .runtime.runtime_state = KFD_RUNTIME_ENABLED },
		.next_address = CORE_BUILDER_BASE,
	};

	uint8_t *r_debug = add_structure(builder, 40, &builder->note.runtime.r_debug);

	put_u32(r_debug, gpu.runtime_version);
	builder->list_tail = r_debug + 8;
	add_device(builder);
	return builder;
}

void core_builder_destroy(struct core_builder *builder)
{
	if (!builder)
		return;
	vec_free_all(&builder->buffers);
	facts_deinit(&builder->facts);
	dump_contents_deinit(&builder->contents);
	gpu_note_deinit(&builder->note);
	free(builder);
}

void core_builder_list_code(struct core_builder *builder, const char *uri, uint64_t load_bias)
{
	uint64_t node_address, uri_address;
	size_t size = strlen(uri) + 1;
	uint8_t *node = add_structure(builder, 40, &node_address);

	memcpy(add_structure(builder, size, &uri_address), uri, size);
	vec_push(&builder->contents.ranges,
		 { .start = uri_address, .size = align_up(size, 64), .is_padding = true });
	put_u64(node, load_bias);
	put_u64(node + 8, uri_address);
	put_u64(builder->list_tail, node_address);
	builder->list_tail = node + 24;
}

struct scratch {
	uint64_t base, wave_bytes;
	uint32_t slots; /* of each engine */
};

static unsigned lanes_of(const struct core_builder *builder, const struct saved_workgroup *group)
{
	return builder->gpu.gfx_target_version >= 120500 ? 32 : group->lane_count ?: 64;
}

static struct scratch reserve_scratch(struct core_builder *builder, const struct built_queue *queue,
				      uint8_t *fields)
{
	uint32_t xcc_count = builder->gpu.xcc_count;
	size_t largest = 0;

	if (!queue->private_size)
		return (struct scratch){ 0 };
	for (size_t xcc = 0; xcc < xcc_count; xcc++) {
		size_t waves = 0;

		for (size_t i = xcc; i < queue->workgroup_count; i += xcc_count)
			waves += queue->workgroups[i].wave_count;
		largest = MAX(largest, waves);
	}

	struct scratch scratch = { .wave_bytes = align_up(queue->private_size * UINT64_C(64), 1024),
				   .slots = (uint32_t)largest / CORE_BUILDER_ENGINES + 1 };
	uint64_t xcc_bytes = scratch.wave_bytes * scratch.slots * CORE_BUILDER_ENGINES;
	uint32_t bytes = (uint32_t)scratch.wave_bytes;

	scratch.base = reserve(builder, xcc_bytes * xcc_count);
	put_u32(fields + 140, builder->gpu.gfx_target_version >= 110000 ?
				      bytes / 256 << 12 | scratch.slots :
				      bytes / 1024 << 12 | scratch.slots * CORE_BUILDER_ENGINES);
	put_u64(fields + 160, scratch.base);
	put_u64(fields + 168, xcc_bytes);
	return scratch;
}

static void fill_scratch(const struct built_queue *queue, size_t wave, unsigned lanes,
			 uint32_t *out)
{
	size_t count = align_up(queue->private_size, 4) / 4;
	AUTO_FREE uint32_t *words = xmalloc(count * 4);

	for (unsigned lane = 0; queue->fill_private && lane < lanes; lane++) {
		memset(words, 0, count * 4);
		queue->fill_private(queue->context, wave, lane, words, queue->private_size);
		for (size_t i = 0; i < count; i++)
			out[i * lanes + lane] = words[i];
	}
}

struct xcc {
	VEC(struct saved_workgroup) workgroups;
	uint32_t wave_count;
};

static void deal_workgroups(struct core_builder *builder, const struct built_queue *queue,
			    struct scratch scratch, struct xcc *xccs)
{
	for (size_t i = 0, number = 0; i < queue->workgroup_count; i++) {
		size_t index = i % builder->gpu.xcc_count;
		struct saved_workgroup *group =
			vec_push(&xccs[index].workgroups, queue->workgroups[i]);
		struct saved_wave *waves =
			own(builder, xmemdup(group->waves, group->wave_count * sizeof(*waves)));

		group->waves = waves;
		for (struct saved_wave *wave = waves; wave < waves + group->wave_count; wave++) {
			wave->ring_slot = queue->packet_id % CORE_BUILDER_RING_SLOTS;
			if (!scratch.base)
				continue;
			wave->has_scratch = true;
			wave->engine = xccs[index].wave_count % CORE_BUILDER_ENGINES;
			wave->scratch_slot = xccs[index].wave_count++ / CORE_BUILDER_ENGINES;

			uint64_t engine = index * CORE_BUILDER_ENGINES + wave->engine;

			wave->flat_scratch =
				scratch.base +
				(engine * scratch.slots + wave->scratch_slot) * scratch.wave_bytes;
			fill_scratch(queue, number++, lanes_of(builder, group),
				     core_builder_add_memory(builder, wave->flat_scratch, NULL,
							     scratch.wave_bytes));
		}
	}
}

static struct save_area_plan plan_for(const struct core_builder *builder, const struct xcc *xcc)
{
	struct save_area_plan plan = { .gfx_target_version = builder->gpu.gfx_target_version,
				       .records_identity = !builder->gpu.lacks_identity,
				       .junk_seed = builder->gpu.junk_seed + builder->buffers.count,
				       .workgroups = xcc->workgroups.items,
				       .workgroup_count = xcc->workgroups.count };

	plan.control_stack_size = save_area_control_bytes(&plan);
	return plan;
}

static void add_save_areas(struct core_builder *builder, const struct xcc *xccs,
			   struct kfd_queue_entry *entry)
{
	for (size_t i = 0; i < builder->gpu.xcc_count; i++) {
		struct save_area_plan plan = plan_for(builder, &xccs[i]);
		uint64_t size =
			align_up(plan.control_stack_size + save_area_wave_bytes(&plan), 4096);

		entry->save_area_size = MAX(entry->save_area_size, (uint32_t)size);
	}
	entry->save_area =
		reserve(builder, (uint64_t)entry->save_area_size * builder->gpu.xcc_count);
	for (size_t i = 0; i < builder->gpu.xcc_count; i++) {
		struct save_area_plan plan = plan_for(builder, &xccs[i]);
		uint64_t start = entry->save_area + i * entry->save_area_size;
		uint64_t control = plan.control_stack_size, waves = save_area_wave_bytes(&plan);
		uint8_t *area = core_builder_add_memory(builder, start, NULL, control + waves);

		must(save_area_encode(&plan, area, control + waves));
		/* A capture keeps the two apart. */
		builder->contents.ranges.items[builder->contents.ranges.count - 1].size = control;
		vec_push(&builder->contents.ranges,
			 { .start = start + control, .size = waves, .data = area + control });
	}
}

static void add_packet(struct core_builder *builder, const struct built_queue *queue, uint8_t *ring)
{
	uint8_t *packet = ring + queue->packet_id % CORE_BUILDER_RING_SLOTS * PACKET_SIZE;
	uint64_t descriptor = queue->kernel_descriptor;

	if (!descriptor) {
		uint8_t *fields = add_structure(builder, 64, &descriptor);

		put_u32(fields + 8, queue->kernarg_size);
		put_u64(fields + 16, queue->kernel_entry - descriptor);
	}
	put_u32(packet, PACKET_DISPATCH | 3 << 16);
	for (size_t i = 0; i < 3; i++) {
		put_u32(packet + 4 + 2 * i, queue->workgroup_size[i] ?: 1);
		put_u32(packet + 12 + 4 * i, queue->grid_size[i] ?: 1);
	}
	put_u32(packet + 24, queue->private_size);
	put_u32(packet + 28, queue->workgroup_count ? queue->workgroups[0].lds_size : 0);
	put_u64(packet + 32, descriptor);
	put_u64(packet + 40, queue->kernarg);
}

void core_builder_add_queue(struct core_builder *builder, const struct built_queue *queue)
{
	struct kfd_queue_entry entry = { .queue_id = (uint32_t)builder->note.queues.count,
					 .gpu_id = GPU_ID,
					 .ring_size = CORE_BUILDER_RING_SLOTS * PACKET_SIZE,
					 .type = KFD_QUEUE_AQL };
	AUTO_FREE struct xcc *xccs = xcalloc(builder->gpu.xcc_count, sizeof(*xccs));
	uint64_t address;
	uint8_t *fields = add_structure(builder, 256, &address);

	add_packet(builder, queue, add_structure(builder, entry.ring_size, &entry.ring_base));
	entry.write_index_address = address + 56;
	entry.read_index_address = address + 128;
	put_u64(fields + 8, entry.ring_base);
	put_u32(fields + 24, CORE_BUILDER_RING_SLOTS);
	put_u64(fields + 56, queue->packet_id + 1);
	put_u64(fields + 128, queue->packet_id);
	deal_workgroups(builder, queue, reserve_scratch(builder, queue, fields), xccs);
	add_save_areas(builder, xccs, &entry);
	vec_push(&builder->note.queues, entry);
	for (size_t i = 0; i < builder->gpu.xcc_count; i++)
		free(xccs[i].workgroups.items);
}

static struct error *core_builder_write(struct core_builder *builder, struct sink *sink)
{
	size_t size;
	AUTO_FREE void *note = gpu_note_build(&builder->note, &size);

	vec_push(&builder->contents.notes, { GPU_NOTE_OWNER, GPU_NOTE_TYPE, note, size });

	struct error *error = dump_write(&builder->contents, sink, NULL);

	builder->contents.notes.count--;
	return error;
}

struct error *core_builder_save(struct core_builder *builder, const char *path)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };
	struct file_sink sink = file_sink_over(&file);

	TRY(outfile_open(path, 0600, true, &file));
	TRY(core_builder_write(builder, &sink.sink));
	return outfile_publish(&file);
}

struct dump *core_builder_open(struct core_builder *builder)
{
	struct buffer_sink sink = buffer_sink_empty();
	struct dump *dump;

	must(core_builder_write(builder, &sink.sink));
	must(dump_open_bytes("built", sink.bytes.items, sink.bytes.count, &dump));
	return dump;
}
