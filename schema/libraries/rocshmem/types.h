/* The library's types, copied out of its DWARF so that reading an object needs no file. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "schema/base/alloc.h"

enum { TYPE_LIMIT = 1 << 14, TYPE_MEMBER_LIMIT = 1 << 18, TYPE_NAME_LIMIT = 512 };

enum type_kind { TYPE_OPAQUE, TYPE_INTEGER, TYPE_POINTER, TYPE_ARRAY, TYPE_RECORD };

struct type_member {
	char *name;		 /* NULL for a base class or an anonymous union */
	uint64_t offset;	 /* or an enumerator's value */
	const struct type *type; /* NULL for an enumerator */
};

/* An enumeration is an integer with members. Typedefs and qualifiers are gone. */
struct type {
	enum type_kind kind;
	char *name;    /* without its namespace; "" if it has none */
	uint64_t size; /* 0 if unknown */
	bool is_signed;
	const struct type
		*target; /* of a pointer or array; NULL unless it is plain or rocSHMEM's */
	VEC(struct type_member) members;
};

/* Something in the process. It is absent if TYPE is NULL, and then so is all that it leads to. */
struct object {
	const struct type *type;
	uint64_t address;
};

struct types;

/* Only the units that hold one of the FUNCTIONS (sorted addresses in the file) are searched, or
 * all if there are none. NULL if they define none of the library's types. */
struct types *types_import(Dwarf *dwarf, const uint64_t *functions, size_t function_count);
void types_destroy(struct types *types);

/* The type of that name, or of the variable of that name. A template's bare name finds its
 * instances if they all have one size. NULL if there is none, or if TYPES is NULL. */
const struct type *types_find(const struct types *types, const char *name);
/* NULL if TYPE is NULL or has no enumerator with that value. */
const char *type_enumerator(const struct type *type, uint64_t value);

/* PATHS is such as "sq.lock|sq_lock": members of members, then other spellings. */
struct object object_member(struct object object, const char *paths);
/* Element INDEX of an array that starts with FIRST. */
struct object object_element(struct object first, uint64_t index);
/* The same address as a derived class; unchanged if TYPES lacks that. */
struct object object_as(struct object object, const struct types *types, const char *name);
