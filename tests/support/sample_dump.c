#include "tests/support/sample_dump.h"

#include <elf.h>
#include <zstd.h>

#include "tests/support/test.h"

uint8_t sample_byte(uint64_t address)
{
	return address / 4096 == SAMPLE_ZEROS / 4096 ?
		       0 :
		       (uint8_t)(1 + address % 7 + address / 4096 % 200);
}

static size_t read_source(struct memory *memory, uint64_t address, void *out, size_t size)
{
	(void)memory;
	for (size_t i = 0; i < size; i++) {
		if (address + i >= SAMPLE_HOLE + 100 && address + i < SAMPLE_ZEROS)
			return i;
		((uint8_t *)out)[i] = sample_byte(address + i);
	}
	return size;
}

struct memory sample_source = { read_source };

static void add_late_fact(void *context, struct facts *facts)
{
	(void)context;
	FACT(facts, "late", FACT_INT("pause", 5));
}

struct buffer_sink sample_dump_write(bool plain)
{
	static const uint32_t process[34] = { [6] = 7 };
	uint8_t copied[100], image[64];
	struct buffer_sink sink = buffer_sink_empty();
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	CLEANUP(dump_contents_deinit)
	struct dump_contents contents = { .machine = EM_X86_64,
					  .facts = &facts,
					  .source = &sample_source,
					  .finish = add_late_fact,
					  .plain = plain };

	read_source(NULL, SAMPLE_COPIED, copied, sizeof(copied));
	read_source(NULL, SAMPLE_IMAGE, image, sizeof(image));
	FACT(&facts, "early", FACT_TEXT("host", "node1"));
	vec_push(&contents.notes, { "CORE", NT_PRPSINFO, process, sizeof(process) });
	vec_push(&contents.images, { SAMPLE_FILE_URI, "an image", 9, .address = 0 });
	vec_push(&contents.images,
		 { SAMPLE_MEMORY_URI, image, sizeof(image), .address = SAMPLE_IMAGE });
	vec_push(&contents.ranges, { .start = SAMPLE_STREAM, .size = 4 * 4096 });
	vec_push(&contents.ranges, { .start = SAMPLE_COPIED, .size = 125, .is_padding = true });
	vec_push(&contents.ranges, { .start = SAMPLE_COPIED, .size = 100, .data = copied });
	assert_ok(dump_write(&contents, &sink.sink, NULL));
	return sink;
}

struct dump *open_written(struct buffer_sink sink)
{
	struct dump *dump = NULL;

	assert_ok(dump_open_bytes("written", sink.bytes.items, sink.bytes.count, &dump));
	return dump;
}

struct buffer_sink compress_whole(const void *data, size_t size)
{
	struct buffer_sink sink = buffer_sink_empty();
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	size_t room = ZSTD_compressBound(size);
	void *out = vec_extend(&sink.bytes, room);

	ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
	sink.bytes.count = ZSTD_compress2(compressor, out, room, data, size);
	ZSTD_freeCCtx(compressor);
	return sink;
}
