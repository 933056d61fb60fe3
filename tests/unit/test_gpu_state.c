/* Queues, packets, code objects and notes, sound and damaged. */
#include "schema/gpu/uri.h"
#include "tests/support/decoded_gpu.h"
#include "tests/support/sample_gpu.h"
#include "tests/support/test.h"

#define BUILDER CLEANUP(core_builder_destroy_at) struct core_builder *
#define DECODED CLEANUP(decoded_gpu_deinit) struct decoded_gpu

static void assert_problem(const struct gpu_state *state, const char *text)
{
	assert_int_equal(state->problems.count, 1);
	if (!strstr(state->problems.items[0], text))
		fail_msg("wanted \"%s\", got: %s", text, state->problems.items[0]);
}

static bool is_kept(const struct gpu_state *state, enum gpu_range_kind kind, uint64_t start,
		    uint64_t size)
{
	vec_each(kept, &state->ranges)
		if (kept->kind == kind && kept->range.start == start && kept->range.size == size)
			return true;
	return false;
}

static struct kfd_save_area_header *first_header(struct core_builder *builder)
{
	return core_builder_memory_at(builder, builder->note.queues.items[0].save_area);
}

/* Two leading words, an event and a state word come before the first wave. */
static uint32_t *first_wave_word(struct core_builder *builder)
{
	struct kfd_save_area_header *header = first_header(builder);

	return (uint32_t *)header + header->control_stack_offset / 4 + 4;
}

static struct core_builder *two_xccs(void)
{
	return sample_build((struct sample){ .gpu.xcc_count = 2 });
}

static void check_first_xcc_is_lost(struct core_builder *builder, const char *problem)
{
	DECODED gpu = decoded_gpu_from(builder);

	assert_problem(&gpu.state, problem);
	assert_false(gpu.state.queues.items[0].waves_known);
	assert_int_equal(gpu.state.workgroups.count, 1);
	assert_int_equal(gpu.state.waves.count, 2);
	assert_int_equal(decoded_gpu_wave(&gpu, 0).pc, SAMPLE_ENTRY + 8);
	core_builder_destroy(builder);
}

/* Some builds of ROCr wrote the bytes in use, and the shader arrays of all XCCs. */
TEST(a_note_that_misstates_sizes_is_mended)
{
	BUILDER builder = two_xccs();
	DECODED sound = decoded_gpu_from(builder);
	BUILDER misstating = two_xccs();
	struct kfd_queue_entry *queue = &misstating->note.queues.items[0];
	struct kfd_save_area_header *header = first_header(misstating);

	header->debugger_offset = 2 * queue->save_area_size;
	queue->save_area_size = header->control_stack_size + header->wave_state_size;
	misstating->note.devices.items[0].array_count *= 2;

	DECODED mended = decoded_gpu_from(misstating);

	assert_int_equal(mended.state.problems.count, 0);
	assert_int_equal(mended.state.waves.count, sound.state.waves.count);
	for (size_t i = 0; i < sound.state.waves.count; i++) {
		assert_int_not_equal(sound.state.waves.items[i].scratch.size, 0);
		assert_int_equal(mended.state.waves.items[i].scratch.start,
				 sound.state.waves.items[i].scratch.start);
		assert_int_equal(decoded_gpu_wave(&mended, i).pc, decoded_gpu_wave(&sound, i).pc);
	}
}

/* As on gfx1036. */
TEST(junk_that_the_driver_calls_cleared_stops_no_wave)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		BUILDER builder =
			sample_build((struct sample){ .gpu = { .gfx_target_version = 100306,
							       .lacks_identity = true,
							       .junk_seed = seed * 1000 },
						      .lane_count = 32 });

		builder->note.runtime.ttmp_setup = true;

		DECODED gpu = decoded_gpu_from(builder);

		for (size_t i = 0; i < SAMPLE_WAVES; i++)
			assert_int_equal(decoded_gpu_wave(&gpu, i).stop, WAVE_NOT_STOPPED);
	}
}

TEST(a_bad_xcc_spoils_no_other)
{
	struct core_builder *builder = two_xccs();

	first_header(builder)->wave_state_end = UINT32_MAX;
	check_first_xcc_is_lost(builder, "XCC 0: the save area's header points outside it");
	builder = two_xccs();
	first_header(builder)->control_stack_offset -= 4;
	check_first_xcc_is_lost(builder, "header is inconsistent");
	builder = two_xccs();
	first_wave_word(builder)[-1] += 8;
	check_first_xcc_is_lost(builder, "lists more than was saved");
	builder = two_xccs();
	first_wave_word(builder)[1] |= 1 << 30;
	check_first_xcc_is_lost(builder, "lists less than was saved");
	builder = two_xccs();
	first_wave_word(builder)[-1] |= 1 << 30;
	check_first_xcc_is_lost(builder, "no valid register counts");
}

TEST(a_missing_last_flag_keeps_the_waves)
{
	BUILDER builder = two_xccs();

	first_wave_word(builder)[1] &= ~(1U << 16);

	DECODED gpu = decoded_gpu_from(builder);

	assert_problem(&gpu.state, "not properly marked");
	assert_int_equal(gpu.state.workgroups.count, SAMPLE_WORKGROUPS);
	assert_int_equal(gpu.state.waves.count, SAMPLE_WAVES);
}

TEST(scratch_that_the_wave_disowns_is_unknown)
{
	BUILDER builder = two_xccs();
	uint32_t word;

	first_wave_word(builder)[0] ^= 1 << 9;

	DECODED gpu = decoded_gpu_from(builder);
	struct wave wrong = decoded_gpu_wave(&gpu, 0), right = decoded_gpu_wave(&gpu, 1);

	assert_false(wave_read_private(&wrong, gpu.memory, 0, 0, &word, sizeof(word)));
	assert_true(wave_read_private(&right, gpu.memory, 0, 0, &word, sizeof(word)));
}

TEST(odd_queues_spoil_no_other)
{
	BUILDER builder = two_xccs();
	struct kfd_queue_entry copy = { .gpu_id = builder->note.devices.items[0].gpu_id,
					.type = KFD_QUEUE_SDMA };

	core_builder_add_queue(builder, &(struct built_queue){ 0 });
	vec_push(&builder->note.queues, copy);
	vec_push(&builder->note.queues, { .queue_id = 9, .gpu_id = 1, .type = KFD_QUEUE_AQL });

	DECODED gpu = decoded_gpu_from(builder);

	assert_problem(&gpu.state, "queue 9: its device is not listed");
	assert_int_equal(gpu.state.queues.count, 3);
	assert_int_equal(gpu.state.waves.count, SAMPLE_WAVES);
	assert_true(gpu.state.queues.items[1].waves_known);
	assert_false(gpu.state.queues.items[2].indices_known);
}

TEST(an_unknown_gpu_is_still_kept)
{
	BUILDER builder = sample_build((struct sample){ 0 });
	const struct kfd_save_area_header *header = first_header(builder);
	uint64_t area = builder->note.queues.items[0].save_area;

	builder->note.devices.items[0].gfx_target_version = 130010;

	DECODED gpu = decoded_gpu_from(builder);

	assert_problem(&gpu.state, "on gfx130a, XCC 0: this version cannot decode");
	assert_int_equal(gpu.state.waves.count, 0);
	assert_int_equal(gpu.state.dispatches.count, 1);
	assert_true(is_kept(&gpu.state, GPU_RANGE_CONTROL, area + header->control_stack_offset,
			    header->control_stack_size));
	assert_true(is_kept(&gpu.state, GPU_RANGE_WAVES,
			    area + header->wave_state_end - header->wave_state_size,
			    header->wave_state_size));
}

TEST(the_kept_ranges_are_enough)
{
	BUILDER builder = sample_build((struct sample){ .gpu.xcc_count = 8 });
	DECODED whole = decoded_gpu_from(builder);
	BUILDER least = core_builder_create(builder->gpu);

	least->contents.ranges.count = 0;
	least->note.runtime = builder->note.runtime;
	vec_push(&least->note.queues, builder->note.queues.items[0]);
	vec_each(kept, &whole.state.ranges) {
		struct address_range range = kept->range;
		AUTO_FREE void *bytes = xmalloc(range.size);

		if (memory_read(whole.memory, range.start, bytes, range.size))
			core_builder_add_memory(least, range.start, bytes, range.size);
	}

	DECODED gpu = decoded_gpu_from(least);
	struct wave wave = decoded_gpu_wave(&gpu, SAMPLE_WAVES - 1);
	uint32_t word;

	assert_int_equal(gpu.state.problems.count, 0);
	assert_int_equal(gpu.state.code_objects.count, 1);
	assert_int_equal(wave.dispatch->kernel_entry, SAMPLE_ENTRY);
	assert_true(wave_read_private(&wave, gpu.memory, 63, 8, &word, sizeof(word)));
	assert_true(is_kept(&gpu.state, GPU_RANGE_QUEUE, 0x5000, 24));
}

static uint64_t *add_packet(struct core_builder *builder, enum packet_type type)
{
	const struct kfd_queue_entry *queue = &builder->note.queues.items[0];
	uint64_t *write_index = core_builder_memory_at(builder, queue->write_index_address);
	uint64_t slot = (*write_index)++ % CORE_BUILDER_RING_SLOTS;
	uint64_t *packet = core_builder_memory_at(builder, queue->ring_base + slot * PACKET_SIZE);

	packet[0] = type | 1 << 8;
	return packet;
}

TEST(a_full_ring_that_has_wrapped_is_read)
{
	BUILDER builder = two_xccs();
	const struct kfd_queue_entry *queue = &builder->note.queues.items[0];

	for (size_t i = 1; i < CORE_BUILDER_RING_SLOTS; i++)
		add_packet(builder, PACKET_BARRIER_AND)[2] = 0x9000 + 64 * i;
	*(uint64_t *)core_builder_memory_at(builder, queue->write_index_address) += 3;

	DECODED gpu = decoded_gpu_from(builder);
	const struct gpu_dispatch *last = &gpu.state.dispatches.items[CORE_BUILDER_RING_SLOTS - 1];

	assert_int_equal(gpu.state.problems.count, 0);
	assert_int_equal(gpu.state.dispatches.count, CORE_BUILDER_RING_SLOTS);
	assert_int_equal(decoded_gpu_wave(&gpu, 0).dispatch->packet_id, SAMPLE_PACKET_ID);
	assert_int_equal(last->dependencies[1], 0x9000 + 64 * 63);
	assert_true(is_kept(&gpu.state, GPU_RANGE_QUEUE, last->dependencies[1], 64));
}

TEST(an_extended_dispatch_is_a_kernel_whose_grid_is_in_clusters)
{
	for (int type = PACKET_VENDOR; type <= PACKET_INVALID; type++) {
		BUILDER builder = sample_build(
			(struct sample){ .gpu.gfx_target_version = 120500, .lane_count = 32 });
		DECODED plain = decoded_gpu_from(builder);
		struct wave before = decoded_gpu_wave(&plain, 0);
		uint8_t *packet = core_builder_memory_at(builder, before.dispatch->address);
		uint32_t *hwregs = core_builder_memory_at(builder, before.slot->hwregs);

		memcpy(packet, (uint8_t[]){ (uint8_t)type, 0, 3, 3 }, 4);
		/* 5 by 3 by 6 clusters, each of 4 by 1 by 2 workgroups. */
		memcpy(packet + 12, (uint8_t[]){ 5, 0, 0, 0, 3, 0, 6, 0, 4, 1, 2, 0 }, 12);
		hwregs[-16 + 6] = 0x00103103; /* ttmp6: workgroup (3, 0, 1) of its cluster */

		DECODED gpu = decoded_gpu_from(builder);
		struct wave wave = decoded_gpu_wave(&gpu, 0);

		assert_int_not_equal(wave.dispatch->packet_type, PACKET_VENDOR);
		assert_int_equal(wave.dispatch->kernel_entry, SAMPLE_ENTRY);
		assert_true(is_kept(&gpu.state, GPU_RANGE_QUEUE, 0x5000, 24));
		assert_memory_equal(wave.dispatch->grid_size, ((uint64_t[]){ 5 * 4 * 64, 3, 12 }),
				    24);
		assert_memory_equal(wave.workgroup, ((uint32_t[]){ 2 * 4 + 3, 0, 1 }), 12);
	}
}

TEST(a_wave_without_identity_gets_a_dispatch_only_if_there_is_one_choice)
{
	BUILDER builder = sample_build(
		(struct sample){ .gpu = { .gfx_target_version = 90010, .lacks_identity = true } });

	add_packet(builder, PACKET_BARRIER_AND);

	DECODED one = decoded_gpu_from(builder);

	assert_int_equal(decoded_gpu_wave(&one, 0).dispatch->packet_id, SAMPLE_PACKET_ID);
	assert_int_equal(decoded_gpu_wave(&one, 0).existing_lanes, UINT64_MAX);
	add_packet(builder, PACKET_DISPATCH);

	DECODED two = decoded_gpu_from(builder);

	assert_null(decoded_gpu_wave(&two, 0).dispatch);
}

TEST(a_cyclic_list_of_code_objects_ends)
{
	BUILDER builder = core_builder_create((struct built_gpu){ 0 });
	const uint64_t *r_debug = core_builder_memory_at(builder, builder->note.runtime.r_debug);

	core_builder_list_code(builder, "file:///a", 0x1000);
	core_builder_list_code(builder, "file:///b", 0x2000);
	memcpy(builder->list_tail, &r_debug[1], sizeof(uint64_t));

	DECODED gpu = decoded_gpu_from(builder);
	uint64_t uri = ((uint64_t *)core_builder_memory_at(builder, r_debug[1]))[1];

	assert_problem(&gpu.state, "loops");
	assert_int_equal(gpu.state.code_objects.count, 2);
	assert_string_equal(gpu.state.code_objects.items[1].uri, "file:///b");
	assert_int_equal(gpu.state.code_objects.items[1].load_bias, 0x2000);
	assert_true(is_kept(&gpu.state, GPU_RANGE_HOST, uri, 10));
	assert_true(is_kept(&gpu.state, GPU_RANGE_PADDING, uri + 10, 54));
}

TEST(notes_of_other_sizes_and_versions)
{
	BUILDER builder = two_xccs();
	CLEANUP(gpu_note_deinit) struct gpu_note note = { 0 };
	size_t size;
	AUTO_FREE uint8_t *bytes = gpu_note_build(&builder->note, &size);

	for (size_t cut = 0; cut < size; cut++)
		assert_fails_with(gpu_note_parse(bytes, cut, &note), "cut short");
	bytes[28] = KFD_OLD_DEVICE_ENTRY_SIZE;
	assert_fails_with(gpu_note_parse(bytes, size, &note), "longer than its entries");
	memmove(bytes + size - 72, bytes + size - 64, 64);
	assert_ok(gpu_note_parse(bytes, size - 8, &note));
	assert_memory_equal(note.devices.items, builder->note.devices.items, 128);
	assert_memory_equal(note.queues.items, builder->note.queues.items, 64);
	bytes[35] = 1;
	assert_fails_with(gpu_note_parse(bytes, size, &note), "the limits are");
	bytes[0] = 2;
	assert_fails_with(gpu_note_parse(bytes, size, &note), "version 2");
}

static void check_uri(const char *text, const char *path, uint64_t offset, uint64_t size)
{
	struct code_uri uri;

	assert_ok(code_uri_parse(text, &uri));
	assert_string_equal(uri.path ?: "(memory)", path);
	assert_int_equal(uri.offset, offset);
	assert_int_equal(uri.size, size);
	free(uri.path);
}

TEST(uris)
{
	static const char *const bad[] = {
		"http://host/a",       "file://",
		"file:///a%00b",       "file:///a#size=0",
		"file:///a#offset=-1", "file:///a#offset=1x",
		"file:///a#offset=",   "file:///a#offset=0xffffffffffffffff&size=2",
		"memory://77",	       "memory://x#offset=1&size=1",
	};
	struct code_uri uri;

	check_uri("file:///a/b", "/a/b", 0, 0);
	check_uri("file://lib%20x%2a%2B.so#offset=4096&size=10", "lib x*+.so", 4096, 10);
	check_uri("FILE:///100%%g%4?size=0x10&colour=red&offset=010", "/100%%g%4", 8, 16);
	check_uri("memory://77#offset=0x7f00&size=12", "(memory)", 0x7f00, 12);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_fails_with(code_uri_parse(bad[i], &uri), bad[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_note_that_misstates_sizes_is_mended),
		cmocka_unit_test(junk_that_the_driver_calls_cleared_stops_no_wave),
		cmocka_unit_test(a_bad_xcc_spoils_no_other),
		cmocka_unit_test(a_missing_last_flag_keeps_the_waves),
		cmocka_unit_test(scratch_that_the_wave_disowns_is_unknown),
		cmocka_unit_test(odd_queues_spoil_no_other),
		cmocka_unit_test(an_unknown_gpu_is_still_kept),
		cmocka_unit_test(the_kept_ranges_are_enough),
		cmocka_unit_test(a_full_ring_that_has_wrapped_is_read),
		cmocka_unit_test(
			a_wave_without_identity_gets_a_dispatch_only_if_there_is_one_choice),
		cmocka_unit_test(an_extended_dispatch_is_a_kernel_whose_grid_is_in_clusters),
		cmocka_unit_test(a_cyclic_list_of_code_objects_ends),
		cmocka_unit_test(notes_of_other_sizes_and_versions),
		cmocka_unit_test(uris),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
