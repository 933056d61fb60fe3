/* Helpers for DWARF's debugging information entries (DIEs). */
#pragma once

#include <elfutils/libdw.h>

#include "schema/dwarf/sections.h"

/* False if DIE has no such attribute, or that is not a number. */
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);
/* Replaces DIE with the one that its attribute refers to. */
bool die_follow(Dwarf_Die *die, unsigned attribute);

#define each_child(child, die)                                                                     \
	for (Dwarf_Die child##_die, *child = dwarf_child(die, &child##_die) ? NULL : &child##_die; \
	     child; child = dwarf_siblingof(child, child) ? NULL : child)
