#include "schema/dwarf/dies.h"

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number)
{
	Dwarf_Attribute found;

	return !dwarf_formudata(dwarf_attr(die, attribute, &found), number);
}

bool die_follow(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute reference;
	Dwarf_Die target;

	if (!dwarf_formref_die(dwarf_attr(die, attribute, &reference), &target))
		return false;
	*die = target;
	return true;
}
