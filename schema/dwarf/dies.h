/* Steps through DWARF's entries. References and sibling links let a few bytes stand for any amount
 * of work, so a walk burns fuel, and ends when that is gone. A unit of it is a byte of memory, or
 * about as much time as it takes to make one. */
#pragma once

#include <elfutils/libdw.h>

#include "schema/base/cursor.h"

/* The bytes that libdw reads as the section .debug_NAME; empty if there are none. */
struct cursor dwarf_section(Dwarf *dwarf, const char *name);
/* Several times what it takes to index all of a real file's entries. */
int64_t dwarf_fuel(Dwarf *dwarf);

/* False if DIE has no such attribute, or that is not a number. */
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);
/* Replaces DIE with the one that its attribute refers to. */
bool die_follow(Dwarf_Die *die, unsigned attribute);
/* Replaces DIE with its sibling. After the last, *END gets the byte that ends them, or NULL. */
bool die_next(Dwarf_Die *die, uint8_t **end, int64_t *fuel);

#define each_child(child, die, fuel)                                                        \
	for (Dwarf_Die child##_die,                                                         \
	     *child = *(fuel) <= 0 || dwarf_child(die, &child##_die) ? NULL : &child##_die; \
	     child; child = die_next(child, &(uint8_t *){ NULL }, fuel) ? child : NULL)
