/* Writes a buffer to a file. */
#pragma once

#include "analyze/commands/inspect/buffer.h"
#include "schema/base/outfile.h"

/* Each fails at the first unknown element. The caller publishes the file. */
MUST_CHECK struct error *export_raw(const struct buffer *buffer, struct outfile *file);
/* NumPy has no bf16, so that becomes float32, which holds each value exactly. */
MUST_CHECK struct error *export_npy(const struct buffer *buffer, const struct buffer_shape *shape,
				    struct outfile *file);
