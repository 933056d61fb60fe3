#include "schema/dwarf/sections.h"

#include <gelf.h>
#include <string.h>

#include "schema/base/alloc.h"

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !(header.sh_flags & SHF_GROUP) &&
		    strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name) == 0)
			return section;
	return NULL;
}

struct section elf_section(Elf *elf, const char *name)
{
	Elf_Scn *section = elf_section_named(elf, name);
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return (struct section){ 0 };

	const Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !data->d_buf)
		return (struct section){ 0 };
	return (struct section){ cursor_over(data->d_buf, data->d_size), header.sh_addr };
}

/* libdw has decompressed any in the older .zdebug form. */
struct cursor dwarf_section(Dwarf *dwarf, const char *name)
{
	AUTO_FREE char *plain = xasprintf(".debug_%s", name);
	AUTO_FREE char *old = xasprintf(".zdebug_%s", name);
	struct cursor bytes = elf_section(dwarf_getelf(dwarf), plain).bytes;

	return bytes.size ? bytes : elf_section(dwarf_getelf(dwarf), old).bytes;
}
