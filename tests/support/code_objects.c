#include "tests/support/code_objects.h"

#include <elf.h>
#include <string.h>

#include "schema/base/text.h"
#include "tests/support/test.h"

const char *const test_debug_sections[] = { ".debug_", ".eh_frame", NULL };
const char *const test_stripped_sections[] = { ".debug_", ".eh_frame", ".symtab", NULL };

uint8_t *test_file_bytes(const char *path, size_t *size)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");

	assert_non_null(file);
	fseek(file, 0, SEEK_END);
	*size = (size_t)ftell(file);
	rewind(file);

	uint8_t *bytes = xmalloc(*size);

	assert_int_equal(fread(bytes, 1, *size, file), *size);
	return bytes;
}

struct code_image *test_image_open(const char *path)
{
	return test_image_without(path, (const char *[]){ NULL });
}

struct code_image *test_image_without(const char *path, const char *const *prefixes)
{
	size_t size;
	uint8_t *bytes = test_file_bytes(path, &size);
	const Elf64_Ehdr *header = (void *)bytes;
	Elf64_Shdr *sections = (void *)(bytes + header->e_shoff);
	const char *names = (char *)bytes + sections[header->e_shstrndx].sh_offset;
	struct code_image *image = NULL;

	for (; *prefixes; prefixes++)
		for (Elf64_Shdr *section = sections; section < sections + header->e_shnum;
		     section++)
			if (text_starts_with(names + section->sh_name, *prefixes))
				section->sh_name = 0;
	assert_ok(code_image_create(bytes, size, &image));
	return image;
}

const struct code_symbol *test_function(struct code_image *image, const char *part)
{
	size_t count;
	const struct code_symbol *symbols = code_image_symbols(image, &count);

	if (code_image_symbol_named(image, part))
		return code_image_symbol_named(image, part);
	for (size_t i = 0; i < count; i++)
		if (symbols[i].kind != SYMBOL_DATA && strstr(symbols[i].name, part))
			return &symbols[i];
	fail_msg("no function is named like %s", part);
	abort();
}
