/* Writing dumps, and reading them and other programs' cores. */
#include <elf.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include "schema/base/map.h"
#include "tests/support/sample_dump.h"
#include "tests/support/test.h"

#define DUMP CLEANUP(dump_close_at) struct dump *
#define READER CLEANUP(dump_memory_destroy_at) struct dump_memory *
#define CONTENTS CLEANUP(dump_contents_deinit) struct dump_contents

static const struct facts no_facts;

static struct buffer_sink write_contents(const struct dump_contents *contents)
{
	struct buffer_sink sink = buffer_sink_empty();

	assert_ok(dump_write(contents, &sink.sink, NULL));
	return sink;
}

static void assert_known(struct memory *memory, uint64_t address, size_t asked, size_t known)
{
	AUTO_FREE uint8_t *bytes = xmalloc(asked);

	assert_int_equal(memory->read(memory, address, bytes, asked), known);
	for (size_t i = 0; i < known; i++)
		if (bytes[i] != sample_byte(address + i))
			fail_msg("wrong byte at %#zx", (size_t)address + i);
}

static void assert_damage(const struct dump *dump, const char *text)
{
	AUTO_FREE char *damage = dump_damage(dump);

	if (text ? !damage || !strstr(damage, text) : damage != NULL)
		fail_msg("wanted damage \"%s\", got \"%s\"", text ?: "", damage ?: "");
}

static void check_sample(const struct dump *dump)
{
	READER reader = dump_memory_create();
	struct memory *memory = dump_memory_use(reader, dump);
	struct cursor facts = dump->facts;
	struct fact fact;
	AUTO_FREE void *file_image = NULL, *memory_image = NULL;

	assert_int_equal(dump->header.version, 1);
	assert_int_equal(dump_host_pid(dump), 7);
	assert_true(facts_next_in(&facts, "early", &fact));
	assert_true(facts_next_in(&facts, "late", &fact));
	assert_known(memory, SAMPLE_COPIED - 1, 4, 0);
	assert_known(memory, SAMPLE_COPIED, 125, 100);
	assert_known(memory, SAMPLE_IMAGE, 65, 64);
	assert_known(memory, SAMPLE_STREAM, 8192, 4096);
	assert_known(memory, SAMPLE_HOLE + 8, 4, 0);
	assert_known(memory, SAMPLE_ZEROS, 9000, 8192);
	assert_int_equal(dump->padding.count, 1);
	assert_ok(dump_read_image(reader, dump_find_image(dump, SAMPLE_FILE_URI), &file_image));
	assert_string_equal(file_image, "an image");
	assert_int_equal(dump->images.items[0].hash, hash_bytes(0, "an image", 9));
	assert_ok(dump_read_image(reader, dump_find_image(dump, SAMPLE_MEMORY_URI), &memory_image));
	dump_verify(reader);
	assert_damage(dump, NULL);
}

TEST(a_dump_reads_the_same_in_every_form)
{
	struct buffer_sink compressed = sample_dump_write(false), plain = sample_dump_write(true);
	struct buffer_sink rewritten = buffer_sink_empty();
	AUTO_FREE void *unpacked = xmalloc(plain.bytes.count);

	assert_true(dump_has_magic(compressed.bytes.items, 4) &&
		    dump_has_magic(plain.bytes.items, 4));
	assert_false(dump_has_magic("SQLite", 6));
	assert_int_equal(ZSTD_decompress(unpacked, plain.bytes.count, compressed.bytes.items,
					 compressed.bytes.count),
			 plain.bytes.count);
	assert_memory_equal(unpacked, plain.bytes.items, plain.bytes.count);

	DUMP one_frame = open_written(compress_whole(plain.bytes.items, plain.bytes.count));
	DUMP from_plain = open_written(plain);
	DUMP dump = open_written(compressed);
	READER reader = dump_memory_create();

	dump_memory_use(reader, dump);
	assert_ok(dump_write_core(reader, &rewritten.sink));

	DUMP extracted = open_written(rewritten);

	check_sample(dump);
	check_sample(from_plain);
	check_sample(one_frame);
	check_sample(extracted);
}

TEST(overlapping_ranges_give_their_union)
{
	enum { SPAN = 600, BASE = 0x50f00 };
	uint8_t bytes[SPAN];

	sample_source.read(&sample_source, BASE, bytes, SPAN);
	for (uint64_t round = 0, seed = 0; round < 200; round++) {
		CONTENTS contents = { .facts = &no_facts, .source = &sample_source };
		bool is_known[SPAN] = { 0 };

		for (size_t i = 0; i < round % 12; i++) {
			uint64_t start = random_next(&seed) % 500, size = random_next(&seed) % 100;
			uint64_t kind = random_next(&seed) % 3;

			vec_push(&contents.ranges, { .start = BASE + start,
						     .size = size,
						     .data = kind == 0 ? bytes + start : NULL,
						     .is_padding = kind == 1 });
			if (kind != 1)
				memset(is_known + start, true, size);
		}

		DUMP dump = open_written(write_contents(&contents));
		READER reader = dump_memory_create();
		struct memory *memory = dump_memory_use(reader, dump);

		for (size_t i = 0; i < SPAN; i++)
			assert_known(memory, BASE + i, 1, is_known[i]);
	}
}

TEST(a_large_stream_reads_back_in_any_order)
{
	enum { START = 0x100123, SIZE = 5 << 20 };
	CONTENTS contents = { .facts = &no_facts, .source = &sample_source };
	uint64_t seed = 0;

	vec_push(&contents.ranges, { .start = START, .size = SIZE });

	DUMP dump = open_written(write_contents(&contents));
	READER reader = dump_memory_create();
	struct memory *memory = dump_memory_use(reader, dump);

	assert_known(memory, START, SIZE + 1, SIZE);
	for (size_t i = 0; i < 500; i++)
		assert_known(memory, START + random_next(&seed) % (SIZE - 5000), 5000, 5000);
}

TEST(more_segments_than_the_elf_header_can_count)
{
	CONTENTS contents = { .facts = &no_facts };
	uint8_t byte = 0;

	for (uint64_t i = 0; i < 70000; i++)
		vec_push(&contents.ranges, { .start = 2 * i, .size = 1, .data = "x" });

	DUMP dump = open_written(write_contents(&contents));
	READER reader = dump_memory_create();

	assert_int_equal(dump->segments.count, 70000);
	assert_true(memory_read(dump_memory_use(reader, dump), 2 * 69999, &byte, 1));
	assert_int_equal(byte, 'x');
}

/* Threads read it in parts. */
TEST(a_large_image_reads_back_whole)
{
	size_t size = 2 * HUGE_PAGE_SIZE + 100;
	AUTO_FREE uint8_t *bytes = xmalloc(size);
	struct facts facts = { 0 };
	CLEANUP(dump_contents_deinit) struct dump_contents contents = { .facts = &facts };
	struct buffer_sink sink = buffer_sink_empty();

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(i % 251);
	vec_push(&contents.images, { SAMPLE_FILE_URI, bytes, size - 1, .address = 0 });
	vec_push(&contents.images, { SAMPLE_MEMORY_URI, bytes, size, .address = SAMPLE_IMAGE });
	assert_ok(dump_write(&contents, &sink.sink, NULL));

	DUMP dump = open_written(sink);
	READER reader = dump_memory_create();

	dump_memory_use(reader, dump);
	vec_each(image, &contents.images) {
		AUTO_FREE void *copy = NULL;

		assert_ok(dump_read_image(reader, dump_find_image(dump, image->uri), &copy));
		assert_int_equal(memcmp(copy, bytes, image->size), 0);
	}
}

static struct error *refuse_to_write(void *context, struct sink *sink)
{
	(void)context;
	(void)sink;
	return error_new("it was not in the cache");
}

static struct error *die_while_writing(void *context, struct sink *sink)
{
	(void)context;
	_exit(sink->write(sink, "half", 4) != NULL);
}

TEST(a_large_image_is_compressed_once_for_all_processes)
{
	enum { SIZE = 1000003 };
	AUTO_FREE uint8_t *image = xmalloc(SIZE);
	struct frame_cache *cache = frame_cache_create();
	CONTENTS contents = { .machine = EM_X86_64, .facts = &no_facts, .frame_cache = cache };

	for (size_t i = 0; i < SIZE; i++)
		image[i] = sample_byte(i);
	vec_push(&contents.images, { "file:///large", image, SIZE, .file_id = 5 });

	uint64_t hash = hash_bytes(0, image, SIZE);

	if (fork() == 0)
		frame_cache_get(cache, hash, die_while_writing, NULL);
	wait(NULL);
	assert_true(frame_cache_get(cache, hash, refuse_to_write, NULL).failed);
	if (fork() == 0)
		_exit(!write_contents(&contents).bytes.count);
	wait(NULL);
	assert_false(frame_cache_get(cache, hash, refuse_to_write, NULL).failed);

	struct cursor kept_hash = frame_cache_get(cache, 5, refuse_to_write, NULL);

	assert_int_equal(cursor_u64(&kept_hash), hash);

	/* It lies elsewhere in this dump, and as a segment. */
	contents.images.items[0].address = 0x70001;
	vec_push(&contents.ranges, { 0x1000, 77, image, false, 0 });

	struct buffer_sink cached = write_contents(&contents);

	contents.frame_cache = NULL;

	struct buffer_sink fresh = write_contents(&contents);

	assert_int_equal(cached.bytes.count, fresh.bytes.count);
	assert_memory_equal(cached.bytes.items, fresh.bytes.items, fresh.bytes.count);
	free(fresh.bytes.items);

	DUMP dump = open_written(cached);
	READER reader = dump_memory_create();

	assert_int_equal(dump->segments.count, 2);
	dump_memory_use(reader, dump);

	AUTO_FREE void *read_back = NULL;

	assert_ok(dump_read_image(reader, &dump->images.items[0], &read_back));
	assert_memory_equal(read_back, image, SIZE);
	frame_cache_destroy(cache);
}

TEST(equal_images_are_stored_once)
{
	static const uint8_t image[10000] = { 1 };
	CONTENTS contents = { .facts = &no_facts, .plain = true };

	vec_push(&contents.images, { "file:///a", image, sizeof(image), .address = 0 });
	vec_push(&contents.images, { "file:///b", image, sizeof(image), .address = 0 });

	DUMP dump = open_written(write_contents(&contents));

	assert_int_equal(dump->images.count, 2);
	assert_int_equal(dump->images.items[0].offset, dump->images.items[1].offset);
	assert_in_range(dump->file_size, sizeof(image), sizeof(image) + 1000);
}

static struct error *fail_third_write(struct sink *sink, const void *data, size_t size)
{
	static int count;

	(void)sink, (void)data, (void)size;
	assert_in_range(++count, 1, 3);
	return count == 3 ? error_new("the disk is full") : NULL;
}

TEST(writing_stops_at_the_first_failure)
{
	CONTENTS contents = { .facts = &no_facts, .source = &sample_source };
	struct buffer_sink sink = buffer_sink_empty();

	vec_push(&contents.ranges, { .start = 1 << 20, .size = 1 << 30 });
	assert_fails_with(dump_write(&contents, &(struct sink){ fail_third_write }, NULL), "full");

	/* Without the project's notes there is no way to mark a hole. */
	contents.facts = NULL;
	contents.ranges.items[0] = (struct dump_range){ .start = SAMPLE_STREAM, .size = 8192 };
	assert_fails_with(dump_write(&contents, &sink.sink, NULL), "4096 bytes could not be read");
	free(sink.bytes.items);
}

static struct buffer_sink foreign_core(uint16_t machine, const char *owner, const char *text)
{
	CONTENTS contents = { .machine = machine, .plain = true };

	vec_push(&contents.notes, { owner, 33, "note", 4 });
	vec_push(&contents.ranges, { .start = 0x1000, .size = strlen(text), .data = text });
	vec_push(&contents.ranges, { .start = 0x2000 + machine, .size = 1, .data = text });
	return write_contents(&contents);
}

static Elf64_Phdr *headers_of(const struct buffer_sink *core)
{
	return (Elf64_Phdr *)(void *)(core->bytes.items + sizeof(Elf64_Ehdr));
}

TEST(a_host_core_joins_its_gpu_half)
{
	struct buffer_sink host_core = foreign_core(EM_X86_64, "CORE", "hhhhhh");
	struct buffer_sink gpu_core = foreign_core(EM_AMDGPU, "AMDGPU", "ggg");
	struct buffer_sink merged_core = buffer_sink_empty();
	char text[8] = "";

	headers_of(&host_core)[1].p_memsz = 4096;
	/* As the runtime writes them, with the last one lost to a limit on size. */
	headers_of(&gpu_core)[0].p_align = 2;
	headers_of(&gpu_core)[1].p_flags = 3;
	headers_of(&gpu_core)[2] = (Elf64_Phdr){ 0 };

	DUMP dump = open_written(host_core);
	READER reader = dump_memory_create();

	assert_fails_with(dump_join(dump, open_written(sample_dump_write(true))), "not a GPU-only");
	assert_ok(dump_join(dump, open_written(gpu_core)));
	assert_damage(dump, "its GPU half: it is cut short, perhaps by the limit");
	dump_memory_use(reader, dump);
	assert_ok(dump_write_core(reader, &merged_core.sink));

	DUMP merged = open_written(merged_core);
	struct memory *memory = dump_memory_use(reader, merged);

	assert_int_equal(merged->header.version, 0);
	assert_int_equal(merged->segments.items[0].flags, PF_R | PF_W);
	assert_true(dump_find_note(merged, "CORE", 33) && dump_find_note(merged, "AMDGPU", 33));
	assert_int_equal(memory->read(memory, 0x1000, text, 7), 6);
	assert_string_equal(text, "ggghhh");
}

static void assert_refused(struct buffer_sink file, const char *text)
{
	struct dump *dump;

	assert_fails_with(dump_open_bytes("x", file.bytes.items, file.bytes.count, &dump), text);
}

TEST(other_files_are_refused_clearly)
{
	struct buffer_sink file = sample_dump_write(true);
	struct dump *dump;

	file.bytes.items[headers_of(&file)->p_offset + 24] = 2;
	assert_refused(file, "x: it has dump format 2, and this version reads up to 1");
	file = sample_dump_write(true);
	file.bytes.items[offsetof(Elf64_Ehdr, e_type)] = ET_DYN;
	assert_refused(file, "but not a core");
	file = sample_dump_write(true);
	headers_of(&file)[1].p_filesz = headers_of(&file)[2].p_filesz = file.bytes.count;
	assert_refused(file, "claim more bytes than it has");
	assert_refused(compress_whole("some text", 9), "holds no core");
	assert_refused(buffer_sink_empty(), "empty");
	assert_fails_with(dump_open(SOURCE_DIR "/LICENSE", &dump), "LICENSE: not a dump");
	assert_fails_with(dump_open(SOURCE_DIR, &dump), "not a regular file");
}

/* A core whose one segment is ZERO_FRAMES of 16 MiB of zeros, and then "end". */
static struct buffer_sink huge_foreign_core(size_t zero_frames)
{
	enum { SIZE = 16 << 20 };
	AUTO_FREE void *zeros = xcalloc(SIZE, 1);
	struct buffer_sink core = foreign_core(EM_X86_64, "CORE", "x");

	headers_of(&core)[2].p_offset = core.bytes.count;
	headers_of(&core)[2].p_filesz = zero_frames * SIZE + 4;

	struct buffer_sink file = compress_whole(core.bytes.items, core.bytes.count);
	struct buffer_sink frame = compress_whole(zeros, SIZE), end = compress_whole("end", 4);

	for (size_t i = 0; i < zero_frames; i++)
		assert_ok(file.sink.write(&file.sink, frame.bytes.items, frame.bytes.count));
	assert_ok(file.sink.write(&file.sink, end.bytes.items, end.bytes.count));
	free(core.bytes.items);
	free(frame.bytes.items);
	free(end.bytes.items);
	return file;
}

TEST(a_large_foreign_core_is_read_and_a_bomb_is_not)
{
	DUMP dump = open_written(huge_foreign_core(6));
	READER reader = dump_memory_create();
	char text[5] = "....";

	assert_true(memory_read(dump_memory_use(reader, dump), 0x2000 + EM_X86_64 + (96 << 20) - 1,
				text, 5));
	assert_memory_equal(text, "\0end", 5);
	assert_refused(huge_foreign_core(100), "expands past the limit");
}

static void save(const char *path, struct buffer_sink contents)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };

	assert_ok(outfile_open(path, 0600, true, &file));
	assert_ok(outfile_write(&file, contents.bytes.items, contents.bytes.count));
	assert_ok(outfile_publish(&file));
	free(contents.bytes.items);
}

TEST(open_dumps_hold_no_descriptor_and_notice_a_changed_file)
{
	char folder[] = P_tmpdir "/test_dump.XXXXXX";
	AUTO_FREE char *path = xasprintf("%s/dump", mkdtemp(folder));
	READER reader = dump_memory_create();
	struct dump *dumps[100];
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ COUNT_OF(dumps) / 2, limit.rlim_max });
	for (int plain = 0; plain < 2; plain++) {
		save(path, sample_dump_write(plain));
		for (size_t i = 0; i < COUNT_OF(dumps); i++) {
			assert_ok(dump_open(path, &dumps[i]));
			assert_known(dump_memory_use(reader, dumps[i]), SAMPLE_COPIED, 100, 100);
		}
		check_sample(dumps[0]);
		save(path, sample_dump_write(!plain));
		assert_known(dump_memory_use(reader, dumps[1]), SAMPLE_COPIED, 100, 0);
		assert_damage(dumps[1], "it changed while it was open");
		for (size_t i = 0; i < COUNT_OF(dumps); i++)
			dump_close(dumps[i]);
	}
	setrlimit(RLIMIT_NOFILE, &limit);
	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_fails_with(dump_open(path, dumps), "not a regular file");
	unlink(path);
	rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_reads_the_same_in_every_form),
		cmocka_unit_test(overlapping_ranges_give_their_union),
		cmocka_unit_test(a_large_stream_reads_back_in_any_order),
		cmocka_unit_test(more_segments_than_the_elf_header_can_count),
		cmocka_unit_test(a_large_image_reads_back_whole),
		cmocka_unit_test(a_large_image_is_compressed_once_for_all_processes),
		cmocka_unit_test(equal_images_are_stored_once),
		cmocka_unit_test(writing_stops_at_the_first_failure),
		cmocka_unit_test(a_host_core_joins_its_gpu_half),
		cmocka_unit_test(other_files_are_refused_clearly),
		cmocka_unit_test(a_large_foreign_core_is_read_and_a_bomb_is_not),
		cmocka_unit_test(open_dumps_hold_no_descriptor_and_notice_a_changed_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
