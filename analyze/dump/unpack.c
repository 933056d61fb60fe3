/* Another program's zstd file can only be read from its start. So it is read once and kept in
 * memory: its start as it is, and the rest in small frames like a dump's. */
#include <elf.h>
#include <string.h>

#include "analyze/dump/core_file.h"
#include "schema/base/bits.h"

enum {
	/* Each pair of limits is a number of bytes plus a multiple of the file's size. First, what
	 * is kept uncompressed. */
	PLAIN_LIMIT = 64 << 20,
	PLAIN_RATIO = 2,
	/* The size of the core. */
	FREE_EXPANSION = 1 << 30,
	EXPANSION_RATIO = 4096,
	/* All that is kept in memory. */
	FREE_KEPT = 2 * PLAIN_LIMIT,
	KEPT_RATIO = 16,
};

struct unpacker {
	struct core_file *file;
	int fd;
	ZSTD_DCtx *decompressor;
	ZSTD_CCtx *compressor;
	ZSTD_inBuffer input;
	uint64_t read_to;
	bool is_mid_frame;
	VEC(uint8_t) kept;
	struct frame zeros; /* the first full frame of them, which the others share */
	uint8_t stored[FRAME_SIZE], piece[FRAME_SIZE];
};

static void unpacker_destroy(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->decompressor);
	ZSTD_freeCCtx(unpacker->compressor);
	free(unpacker->kept.items);
	free(unpacker);
}
DEFINE_CLEANUP(struct unpacker, unpacker_destroy)

static struct error *refill_input(struct unpacker *unpacker)
{
	size_t size =
		MIN(sizeof(unpacker->stored), unpacker->file->stored_size - unpacker->read_to);

	if (!core_file_read_stored(unpacker->file, unpacker->fd, unpacker->read_to,
				   unpacker->stored, size))
		return error_errno("cannot read it");
	unpacker->input = (ZSTD_inBuffer){ unpacker->stored, size, 0 };
	unpacker->read_to += size;
	return NULL;
}

/* Leaves OUTPUT short only at the end of the file. */
static struct error *fill_piece(struct unpacker *unpacker, ZSTD_outBuffer *output)
{
	while (output->pos < output->size) {
		if (unpacker->input.pos == unpacker->input.size)
			TRY(refill_input(unpacker));

		size_t before = output->pos;
		size_t result =
			ZSTD_decompressStream(unpacker->decompressor, output, &unpacker->input);

		/* The checksum covers the whole frame, so none of the output can be trusted. */
		if (ZSTD_isError(result))
			return error_new("cannot decompress it: %s", ZSTD_getErrorName(result));
		if (!unpacker->input.size && output->pos == before)
			break;
		unpacker->is_mid_frame = result != 0;
	}
	return NULL;
}

static void keep_compressed(struct unpacker *unpacker, size_t size)
{
	const uint8_t *piece = unpacker->piece;
	bool is_zeros = size == FRAME_SIZE && !piece[0] && memcmp(piece, piece + 1, size - 1) == 0;
	struct frame frame = unpacker->zeros;

	if (!is_zeros || !frame.size) {
		if (!unpacker->compressor)
			unpacker->compressor = must_exist(ZSTD_createCCtx());
		frame = (struct frame){ .stored_at = unpacker->kept.count, .size = (uint32_t)size };

		size_t stored = ZSTD_compressCCtx(unpacker->compressor,
						  vec_extend(&unpacker->kept, STORED_FRAME_SIZE),
						  STORED_FRAME_SIZE, piece, size, -1);

		/* With room for the worst case, only memory can run out. */
		must_exist(ZSTD_isError(stored) ? NULL : unpacker);
		frame.stored_size = (uint32_t)stored;
		unpacker->kept.count = frame.stored_at + stored;
	}
	if (is_zeros)
		unpacker->zeros = frame;
	frame.offset = unpacker->file->core_size;
	vec_push(&unpacker->file->frames, frame);
}

static struct error *keep_piece(struct unpacker *unpacker, size_t size)
{
	struct core_file *file = unpacker->file;

	if (!file->core_size && size >= SELFMAG && memcmp(unpacker->piece, ELFMAG, SELFMAG) != 0)
		return error_new("it is compressed, but holds no core");
	if (file->core_size > FREE_EXPANSION + file->file_size * EXPANSION_RATIO ||
	    unpacker->kept.count > FREE_KEPT + file->file_size * KEPT_RATIO)
		return error_new("it expands past the limit for a file of its size; "
				 "if you trust it, decompress it with zstd -d first");
	if (file->core_size < PLAIN_LIMIT + file->file_size * PLAIN_RATIO) {
		memcpy(vec_extend(&unpacker->kept, size), unpacker->piece, size);
		file->plain_size += size;
	} else if (size) {
		keep_compressed(unpacker, size);
	}
	file->core_size += size;
	return NULL;
}

struct error *core_file_unpack(struct core_file *file, int fd)
{
	CLEANUP(unpacker_destroy_at) struct unpacker *unpacker = xcalloc(1, sizeof(*unpacker));
	ZSTD_outBuffer output;

	unpacker->file = file;
	unpacker->fd = fd;
	unpacker->decompressor = must_exist(ZSTD_createDCtx());
	do {
		output = (ZSTD_outBuffer){ unpacker->piece, sizeof(unpacker->piece), 0 };
		TRY(fill_piece(unpacker, &output));
		TRY(keep_piece(unpacker, output.pos));
	} while (output.pos == output.size);
	if (unpacker->is_mid_frame)
		core_file_add_damage(file, "it is cut short, so its checksum cannot be tested");
	free(TAKE(file->path));
	file->bytes = file->owned_bytes = TAKE(unpacker->kept.items);
	file->stored_size = unpacker->kept.count;
	return NULL;
}
