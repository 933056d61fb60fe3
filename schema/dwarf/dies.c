#include "schema/dwarf/dies.h"

#include <gelf.h>

#include "schema/base/text.h"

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
