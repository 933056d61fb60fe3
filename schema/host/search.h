/* Finding the binary or debug file that belongs to a module. A name only says where to look: the
 * build id or the content decides. Nothing but a regular file is ever opened. */
#pragma once

#include <stdatomic.h>

#include "schema/base/map.h"
#include "schema/dwarf/sections.h"
#include "schema/host/modules.h"

struct search_roots {
	const struct file_search *search;
	int root_fd;	     /* a live process's root folder, or -1 */
	char *root;	     /* what the process's paths are relative to; NULL for this machine's */
	struct memory *core; /* or NULL */
	bool is_live;
	struct map load_counts;		  /* by a hash of the file's identity */
	atomic_uint_fast64_t image_bytes; /* rebuilt from memory so far */
};

struct search_roots *search_roots_of_process(pid_t pid);
struct search_roots *search_roots_of_core(const struct file_search *search, struct memory *core);
void search_roots_destroy(struct search_roots *roots);

/* How to recognise the right file. Only the first field that is set is used. */
struct file_proof {
	struct build_id build_id;
	bool has_crc;
	uint32_t crc; /* of the whole file, as .gnu_debuglink gives it */
	/* Otherwise, the first page; and all else that a core holds of its read-only segments. */
	uint64_t first_page_hash, bias;
};

struct found_file {
	Elf *elf; /* NULL if there is none. It is privately mapped and holds no descriptor */
	char *path;
};

void found_file_deinit(struct found_file *file);

struct found_file search_at(const struct search_roots *roots, const char *path,
			    const struct file_proof *proof);
struct found_file search_binary(const struct search_roots *roots, const char *path,
				const struct file_proof *proof);
/* The separate debug file of BINARY, whose path was PATH. */
struct found_file search_debug_file(const struct search_roots *roots, const char *path,
				    Elf *binary);
struct found_file search_debug_file_by_id(const struct search_roots *roots, const char *path,
					  const struct build_id *id);
/* The file that dwz made of what several debug files share. OWNER refers to it as LINK. */
struct found_file search_shared_debug_file(const struct search_roots *roots, const char *owner,
					   const char *link, const struct build_id *id);

/* Empty if SIZE is not that of a build id. */
struct build_id build_id_from(const void *bytes, ssize_t size);
/* Empty unless TEXT, which may be NULL, is one in hex. */
struct build_id build_id_parse(const char *text);
/* In hex; NULL if it is empty. */
char *build_id_text(const struct build_id *id);
