/* Reads dumps and other ELF cores, plain or compressed. An open dump holds no descriptor, and
 * any number of threads may read it, each through its own dump_memory. */
#pragma once

#include "schema/base/memory.h"
#include "schema/dump/facts.h"
#include "schema/dump/format.h"
#include "schema/dump/segments.h"

struct dump_image {
	const char *uri;
	uint64_t size;
	uint64_t hash;		  /* hash_bytes(0, ...) of its bytes, as the dump claims */
	uint64_t address, offset; /* in memory; or, if the address is 0, in the plain core */
};

enum { DUMP_FILE_LIMIT = 2 };

struct dump {
	char *name;
	uint16_t machine;	   /* a GPU's, for a GPU-only core */
	struct dump_header header; /* all zeros in a core that another program wrote */
	uint64_t file_size;
	VEC(struct dump_note) notes;
	struct dump_segments segments; /* the bytes that it holds, sorted and disjoint */
	struct dump_segments padding;  /* zeros that are there only for other readers */
	VEC(struct dump_image) images; /* by URI */
	struct cursor facts;	       /* copy it and call facts_next() */
	struct core_file
		*files[DUMP_FILE_LIMIT]; /* by the segments' layer; the second is a GPU half */
	VEC(void *) buffers;
};

/* Whether a file's first bytes are those of a core or of zstd data. */
bool dump_has_magic(const void *start, size_t size);

/* Errors name the file. Success does not mean that it is whole: see dump_damage(). Only regular
 * files are opened. */
MUST_CHECK struct error *dump_open(const char *path, struct dump **dump);
/* DATA must outlast the dump. */
MUST_CHECK struct error *dump_borrow_bytes(const char *name, const void *data, size_t size,
					   struct dump **dump);
/* A dump opens at its later look. If its header lists an earlier one, this turns it to that,
 * before it is read. After a failure it can only be closed. */
MUST_CHECK struct error *dump_turn_to_earlier_look(struct dump *dump);
/* Adds a GPU-only core to its host core, before either is read. Takes GPU, even on failure. */
MUST_CHECK struct error *dump_join(struct dump *host, struct dump *gpu);
void dump_close(struct dump *dump);
DEFINE_CLEANUP(struct dump, dump_close)

/* NULL if there is none. Of several such notes, the first. */
const struct dump_note *dump_find_note(const struct dump *dump, const char *owner, uint32_t type);
const struct dump_image *dump_find_image(const struct dump *dump, const char *uri);
/* The process that the host's notes name, or 0. */
uint32_t dump_host_pid(const struct dump *dump);

/* Whether a file of its size may ask for SIZE bytes of memory. */
bool dump_justifies(const struct dump *dump, uint64_t size);

/* What has been found wrong so far, or NULL; the caller frees it. It does not name the file.
 * Damaged bytes read as unknown. Ask last, after dump_verify(). */
char *dump_damage(const struct dump *dump);

/* One thread's view, with its cache. Keep one for each thread, and move it from dump to dump. */
struct dump_memory;
struct dump_memory *dump_memory_create(void);
/* Keeps the cache if DUMP is the one in use already. The last dump may have been closed. */
struct memory *dump_memory_use(struct dump_memory *memory, const struct dump *dump);
void dump_memory_destroy(struct dump_memory *memory);
DEFINE_CLEANUP(struct dump_memory, dump_memory_destroy)

/* These act on the dump in use. */

/* The image's bytes, checked against its hash; the caller frees them. */
MUST_CHECK struct error *dump_read_image(struct dump_memory *memory, const struct dump_image *image,
					 void **bytes);
/* Checks the frames that nobody has read. Threads that call this together share the work. */
void dump_verify(struct dump_memory *memory);
/* Writes one uncompressed core of all that is known, for a debugger. */
MUST_CHECK struct error *dump_write_core(struct dump_memory *memory, struct sink *sink);
