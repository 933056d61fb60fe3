#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How many changed inputs rerun.c tries. A slow fuzzer defines a smaller number. */
extern size_t fuzz_changed_runs;
