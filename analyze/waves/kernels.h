/* What a dispatch launched, and with which arguments. */
#pragma once

#include "analyze/input/snapshot.h"
#include "schema/gpu/kernel.h"

struct launch_argument {
	const struct kernel_argument *declared;
	const char *name; /* NULL if unknown */
	bool is_known;
	uint64_t value;
};

struct known_word {
	bool is_known;
	int64_t value;
};

struct launch {
	const char *kernel;		       /* NULL if unknown */
	VEC(struct launch_argument) arguments; /* less those that the runtime adds */
	struct known_word completion, dependencies[PACKET_DEPENDENCIES];
};

/* One for each of the snapshot's dispatches. The text lasts as long as the code objects. */
struct launch *launches_read(const struct snapshot *snapshot, struct memory *memory);
void launches_destroy(struct launch *launches, size_t count);
