/* From an address to functions, files, lines and parameters. */
#pragma once

#include "schema/dwarf/symbolizer.h"
#include "schema/gpu/image.h"

enum { PARAMETER_LIMIT = 64 };

enum parameter_kind {
	PARAMETER_OTHER,
	PARAMETER_SIGNED,
	PARAMETER_UNSIGNED,
	PARAMETER_POINTER,
	PARAMETER_FLOAT,
};

/* A small structure is listed member by member, as "ctx.ctx_opaque" and "ctx.team_opaque", so
 * that each can be compared. Anything else that is wider than 8 bytes never has a value. */
struct parameter {
	char *name, *type; /* NULL if unknown */
	enum parameter_kind kind;
	uint32_t size;
	struct parameter_location *location; /* NULL if no wave has a value for it here */
};

struct source_frame {
	struct function_name name; /* all NULL if no symbol covers the address */
	const char *file;	   /* NULL if unknown */
	uint32_t line;		   /* 0 if unknown */
	VEC(struct parameter) parameters;
};

/* Innermost first. All but the last are inlined, and there is always one. */
struct source_frames {
	VEC(struct source_frame) frames;
};

/* For an outer frame, ADDRESS is the return address less 1. Cached, behind a lock. */
const struct source_frames *code_image_source(struct code_image *image, uint64_t address);

/* "signed", "unsigned", "pointer", "float" or "other". */
const char *parameter_kind_name(enum parameter_kind kind);
