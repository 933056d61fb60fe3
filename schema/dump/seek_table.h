/* The frames of a dump, and the table that ends it, in zstd's seekable format. */
#pragma once

#include <stdint.h>
#include <zstd.h>

enum {
	FRAME_SIZE = 128 * 1024,
	STORED_FRAME_SIZE = ZSTD_COMPRESSBOUND(FRAME_SIZE),
	/* The ELF header has a frame to itself, which marks a dump whose table was cut off. */
	FIRST_FRAME_SIZE = 64,
	FRAME_COUNT_LIMIT = 1 << 27,
	TOTAL_FRAME_MAGIC = 0x184d2a53,
	SEEK_FRAME_MAGIC = 0x184d2a5e,
};

#define SEEK_FOOTER_MAGIC UINT32_C(0x8f92eab1)

struct skippable_header {
	uint32_t magic, size;
};

/* Comes before the table, which has no checksum of its own, and is its last entry. */
struct total_frame {
	struct skippable_header header;
	uint64_t core_size;
};

struct seek_entry {
	uint32_t stored_size, size;
};

struct __attribute__((packed)) seek_footer {
	uint32_t entry_count;
	uint8_t descriptor;
	uint32_t magic;
};
