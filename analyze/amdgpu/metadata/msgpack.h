/* Just enough of MessagePack to read a code object's metadata. A value of the wrong type is
 * skipped and reads as 0 or as empty. Damage fails the cursor. */
#pragma once

#include "schema/base/cursor.h"

/* Each returns how many pairs or items follow. */
uint64_t msgpack_map(struct cursor *c);
uint64_t msgpack_array(struct cursor *c);
uint64_t msgpack_unsigned(struct cursor *c);
/* Its bytes, with no terminator. */
struct cursor msgpack_string(struct cursor *c);
void msgpack_skip(struct cursor *c);
