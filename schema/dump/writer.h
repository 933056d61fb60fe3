/* Writes a dump: an ELF core in independent zstd frames. */
#pragma once

#include "schema/base/memory.h"
#include "schema/base/outfile.h"
#include "schema/base/progress.h"
#include "schema/dump/facts.h"
#include "schema/dump/frame_cache.h"

/* Ranges may come in any order and overlap. Images win, then copied bytes, then streamed ones. */
struct dump_range {
	uint64_t start, size;
	const void *data; /* NULL to stream it from the contents' source */
	bool is_padding;  /* zeros for other readers; unknown to ours. It has no data */
	uint32_t flags;	  /* PF_R, PF_W and PF_X; 0 means PF_R | PF_W */
};

/* The source image of a code object. Equal images are stored once. */
struct dump_image_source {
	const char *uri;
	const void *data;
	size_t size;
	uint64_t address; /* of a memory:// image, which becomes a segment; otherwise 0 */
	uint64_t file_id; /* equal only for the same bytes of an unchanged file; 0 if unknown */
};

/* It borrows all that it points to. */
struct dump_contents {
	uint16_t machine;	     /* the host's EM_ value */
	VEC(struct dump_note) notes; /* the host's and AMD's, in this order */
	const struct facts *facts;   /* NULL omits all the project's notes */
	VEC(struct dump_image_source) images;
	VEC(struct dump_range) ranges;
	/* Several threads read it at once. A page that it cannot give reads back as unknown. */
	struct memory *source;
	bool source_is_whole; /* such a page is an error instead, and ranges are packed closely */
	/* May be NULL. Called once all of the source has been read, to add the last facts: less
	 * than DUMP_LATE_FACTS_SIZE bytes of them. */
	void (*finish)(void *context, struct facts *late_facts);
	void *context;
	/* May be NULL. The same process a moment before, with facts and with nothing to stream. */
	const struct dump_contents *earlier_look;
	struct frame_cache *frame_cache; /* may be NULL */
	bool plain;			 /* leave the core uncompressed, and use one thread */
	struct progress *progress; /* may be NULL; gets its total, then counts the core's bytes */
};

struct dump_totals {
	uint64_t written_bytes, unreadable_bytes;
};

/* Stops at the sink's first error. TOTALS may be NULL. */
MUST_CHECK struct error *dump_write(const struct dump_contents *contents, struct sink *sink,
				    struct dump_totals *totals);
/* Frees the three lists. */
void dump_contents_deinit(struct dump_contents *contents);

struct file_sink {
	struct sink sink;
	struct outfile *file;
};
struct file_sink file_sink_over(struct outfile *file);
