/* Call frame information from .debug_frame and .eh_frame. libdw rejects AMD's. */
#pragma once

#include "analyze/amdgpu/unwind/rules.h"
#include "schema/base/cursor.h"
#include "schema/base/error.h"
#include "schema/base/memory.h"

/* A frame description entry, with what it needs of its CIE. */
struct fde {
	struct address_range range;
	struct cursor initial, instructions;
	uint64_t code_unit;
	int64_t data_unit;
};

/* An index of FDEs, which point into the sections. All zeros is an empty one. */
struct cfi {
	VEC(struct fde) fdes; /* sorted */
};

/* Damage ends a section, and keeps the FDEs before it. */
void cfi_add_section(struct cfi *cfi, struct cursor bytes, uint64_t address, bool is_eh_frame);
/* NULL if no FDE covers ADDRESS. */
const struct fde *cfi_find(const struct cfi *cfi, uint64_t address);
void cfi_deinit(struct cfi *cfi);

enum cfi_result {
	CFI_NONE, /* the FDE is empty, damaged or unsupported */
	CFI_OUTERMOST,
	CFI_RULES,
};

/* A register with no rule comes back as unmoved, and the return address as s30 and s31. */
enum cfi_result cfi_rules(const struct fde *fde, const struct code_target *target, uint64_t address,
			  struct frame_rules *rules);
