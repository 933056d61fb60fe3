#include "schema/dwarf/dies.h"

#include <gelf.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { FREE_FUEL = 1 << 20, FUEL_PER_BYTE = 32, FUEL_PER_BYTE_PASSED = 4 };

static bool is_named(const char *section, const char *name)
{
	return section &&
	       (text_starts_with(section, ".debug_") || text_starts_with(section, ".zdebug_")) &&
	       !strcmp(strchr(section, '_') + 1, name);
}

/* libdw has decompressed those that it could. */
struct cursor dwarf_section(Dwarf *dwarf, const char *name)
{
	Elf *elf = dwarf_getelf(dwarf);
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    header.sh_flags & (SHF_GROUP | SHF_COMPRESSED) ||
		    !is_named(elf_strptr(elf, names, header.sh_name), name))
			continue;

		const Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf && data->d_size)
			return cursor_over(data->d_buf, data->d_size);
	}
	return (struct cursor){ 0 };
}

int64_t dwarf_fuel(Dwarf *dwarf)
{
	size_t size = dwarf_section(dwarf, "info").size + dwarf_section(dwarf, "types").size +
		      dwarf_section(dwarf, "ranges").size + dwarf_section(dwarf, "rnglists").size;

	return FREE_FUEL + FUEL_PER_BYTE * (int64_t)size;
}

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

static size_t rest_of_unit(Dwarf_Die *die)
{
	Dwarf_Off offset = dwarf_dieoffset(die), end = 0;

	dwarf_nextcu(dwarf_cu_getdwarf(die->cu), offset - dwarf_cuoffset(die), &end, NULL, NULL,
		     NULL, NULL);
	return end > offset ? MIN(end - offset, UINT32_MAX) : UINT32_MAX;
}

bool die_next(Dwarf_Die *die, uint8_t **end, int64_t *fuel)
{
	if (*fuel <= 0)
		return false;

	Dwarf_Die next = { 0 };
	bool found = !dwarf_siblingof(die, &next);
	/* At damage, libdw does not say how far it had come. */
	size_t passed = next.addr ? (size_t)((uint8_t *)next.addr - (uint8_t *)die->addr) :
				    rest_of_unit(die);

	*fuel -= FUEL_PER_BYTE_PASSED * (int64_t)passed;
	if (found)
		*die = next;
	else
		*end = next.addr;
	return found && *fuel > 0;
}
