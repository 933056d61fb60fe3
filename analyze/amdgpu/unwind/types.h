/* What DWARF says of a parameter's type. */
#pragma once

#include "analyze/gpu/source.h"

struct type_info {
	Dwarf_Die die; /* without typedefs and qualifiers */
	enum parameter_kind kind;
	uint32_t size; /* 0 if unknown */
	bool is_structure, is_const;
};

/* Each is about the type of OWNER, which is a parameter or a member. */
struct type_info type_of(Dwarf_Die *owner);
/* Such as "const void *"; NULL if unknown. The caller frees it. */
char *type_name_of(Dwarf_Die *owner);

enum parameter_kind type_kind_of_base(Dwarf_Die *type);
