#pragma once

#include <zstd.h>

/* The calling thread's zstd context, ready for a new frame. It is reused, since creating one runs
 * CPUID, which in a virtual machine costs more than decompressing a small dump. */
ZSTD_DCtx *thread_decompressor(void);
