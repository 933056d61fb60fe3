/* One queue pair's progress, from the library's members and the entries that its NIC defines.
 * Doorbells are device registers, and are never read. */
#pragma once

#include "schema/libraries/rocshmem/library.h"

enum pair_field {
	PAIR_SEND_QUEUE,
	PAIR_DEPTH,
	PAIR_POSTED,
	PAIR_LOCK,
	PAIR_DOORBELL,	/* the library's record of it, in ordinary memory */
	PAIR_COMPLETED, /* the library's count, where it keeps one */
	PAIR_COMPLETIONS,
	PAIR_COMPLETION_COUNT,
	PAIR_COMPLETION_POSITION,
	PAIR_COMPLETION_LOCK,
	PAIR_EXTRA, /* what else the NIC's decoder needs */
	PAIR_FIELDS
};

/* Found once for a type, since a job can have thousands of pairs. */
struct pair_layout {
	enum nic_kind nic;
	struct object fields[PAIR_FIELDS]; /* of an object at address 0 */
};

struct pair_state {
	struct number depth, posted, doorbell, completed, outstanding, locked;
	const char *operation;
	struct number remote_address, failed, error_code;
	const char *error;
	struct address_range completions;
};

/* False if the type has no send queue of that NIC. */
bool nic_layout(enum nic_kind nic, const struct type *type, struct pair_layout *layout);
struct object nic_field(const struct pair_layout *layout, uint64_t pair, enum pair_field field);
/* False if the pair was never used. */
bool nic_read_pair(struct walk *walk, const struct pair_layout *layout, uint64_t pair,
		   struct pair_state *state);
