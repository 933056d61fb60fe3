/* The steps of opening a dump. Private to this folder. */
#pragma once

#include "analyze/dump/core_cache.h"
#include "analyze/dump/reader.h"
#include "schema/base/map.h"

/* Fills in the machine, the header, the notes and the segments. */
MUST_CHECK struct error *elf_core_read(struct dump *dump, struct core_cache *cache);
/* Fills in the notes and the segments of the look that HEADER points to. */
MUST_CHECK struct error *elf_core_read_earlier_look(struct dump *dump, struct core_cache *cache,
						    const struct dump_header *header);
/* Reads the facts and the list of images, and takes unreadable pages out of the segments. */
void own_notes_read(struct dump *dump, struct core_cache *cache);

/* Equal for two entries that name the same stored bytes. */
uint64_t image_key(const struct dump_image *image);
int compare_image_uris(const void *left, const void *right);
