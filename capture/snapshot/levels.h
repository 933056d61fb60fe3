/* The memory that --memory=heap, --memory=all and --include add. */
#pragma once

#include "capture/memory/copies.h"
#include "capture/snapshot/problems.h"
#include "capture/snapshot/symbols.h"

/* Inclusions of up to this much in all are copied in the pause; more is streamed. */
enum { COPIED_INCLUSION_LIMIT = 64 << 20 };

/* Keeps what is small, and adds to CONTENTS what must be streamed. HEAP is the symmetric heap. */
void keep_asked_memory(const struct symbols *symbols, struct address_range heap,
		       struct copies *copies, const struct problems *problems,
		       struct dump_contents *contents);
