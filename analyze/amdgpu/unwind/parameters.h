/* A frame's parameters, and all that a wave needs to find their values. */
#pragma once

#include "analyze/amdgpu/metadata/kernels.h"
#include "analyze/amdgpu/unwind/expression.h"
#include "analyze/gpu/source.h"

struct parameter_location {
	/* DWARF expressions, each empty if there is none. */
	struct cursor here, at_entry, frame_base;
	struct unit_tables tables;
	const struct kernel_argument *kernel_argument;
	uint64_t entry; /* where the real function starts */
	uint64_t constant;
	uint32_t offset; /* of this member in its parameter */
	bool has_constant;
	bool is_scalar;	 /* the parameter is not a structure */
	bool is_const;	 /* the source cannot assign to it */
	bool is_fixed;	 /* its location is the same at every address that has one */
	bool is_inlined; /* its function is inlined */
	bool in_prologue;
};

/* The scope at DEPTH in CHAIN, at ADDRESS. The caller holds the image's DWARF lock. */
void parameters_read(struct code_image *image, const struct scope_chain *chain, size_t depth,
		     uint64_t address, struct source_frame *frame);
