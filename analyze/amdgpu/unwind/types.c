#include "analyze/amdgpu/unwind/types.h"

#include <dwarf.h>
#include <string.h>

#include "analyze/amdgpu/unwind/location.h"
#include "schema/base/text.h"
#include "schema/dwarf/dies.h"

enum { TYPE_DEPTH_LIMIT = 32, TYPE_NAME_LIMIT = 1024 };

static bool enter_type(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), die);
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Word value;

	return die_number(die, name, &value) ? value : 0;
}

enum parameter_kind type_kind_of_base(Dwarf_Die *type)
{
	switch (number_of(type, DW_AT_encoding)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return PARAMETER_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_boolean:
	case DW_ATE_UTF:
		return PARAMETER_UNSIGNED;
	case DW_ATE_float:
		return PARAMETER_FLOAT;
	default:
		return PARAMETER_OTHER;
	}
}

static uint32_t pointer_size(Dwarf_Die *pointer)
{
	uint64_t space = number_of(pointer, DW_AT_address_class);

	return space == DWARF_SPACE_LDS || space == DWARF_SPACE_LANE ? 4 : 8;
}

struct type_info type_of(Dwarf_Die *owner)
{
	struct type_info type = { .die = *owner };

	for (int depth = 0; depth < TYPE_DEPTH_LIMIT && enter_type(&type.die); depth++) {
		int tag = dwarf_tag(&type.die);

		type.size = (uint32_t)number_of(&type.die, DW_AT_byte_size);
		switch (tag) {
		case DW_TAG_const_type:
			type.is_const = true;
			continue;
		case DW_TAG_typedef:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
			continue;
		case DW_TAG_enumeration_type:
			type.kind = PARAMETER_SIGNED; /* unless it names a type */
			continue;
		case DW_TAG_reference_type:
		case DW_TAG_rvalue_reference_type:
		case DW_TAG_pointer_type:
			type.is_const |= tag != DW_TAG_pointer_type;
			type.kind = PARAMETER_POINTER;
			type.size = type.size ?: pointer_size(&type.die);
			return type;
		default:
			type.kind = type_kind_of_base(&type.die);
			type.is_structure =
				tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
			return type;
		}
	}
	return type;
}

static const char *modifier_of(int tag)
{
	switch (tag) {
	case DW_TAG_pointer_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_array_type:
		return "[]";
	case DW_TAG_subroutine_type:
		return "()";
	case DW_TAG_const_type:
		return "const";
	case DW_TAG_volatile_type:
		return "volatile";
	case DW_TAG_restrict_type:
		return "restrict";
	default:
		return NULL;
	}
}

static char *name_within(Dwarf_Die die, int depth)
{
	if (!enter_type(&die))
		return depth ? xstrdup("void") : NULL;

	const char *modifier = modifier_of(dwarf_tag(&die));

	if (!modifier || depth == TYPE_DEPTH_LIMIT)
		return must_exist(strndup(dwarf_diename(&die) ?: "{...}", TYPE_NAME_LIMIT));

	AUTO_FREE char *inner = name_within(die, depth + 1);
	bool is_qualifier = *modifier >= 'a';

	if (is_qualifier && !strpbrk(inner, "*&"))
		return xasprintf("%s %s", modifier, inner);
	return xasprintf("%s%s%s", inner, text_ends_with(inner, "*") ? "" : " ", modifier);
}

char *type_name_of(Dwarf_Die *owner)
{
	return name_within(*owner, 0);
}
