#include "analyze/input/file_kind.h"

#include <elf.h>

#include "analyze/db/saved.h"
#include "analyze/dump/reader.h"
#include "schema/base/text.h"

static bool has_archive_magic(const char *head, size_t size)
{
	static const struct {
		size_t offset;
		const char *magic;
	} formats[] = {
		{ 0, "PK\3\4" },
		{ 257, "ustar" },
		{ 0, "\037\213\010" } /* gzip */,
		{ 0, "\3757zXZ" },
		{ 4, "1AY&SY" } /* bzip2 */,
	};

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (size >= formats[i].offset + strlen(formats[i].magic) &&
		    !memcmp(head + formats[i].offset, formats[i].magic, strlen(formats[i].magic)))
			return true;
	return false;
}

enum file_kind file_kind_of(const char *path, const void *head, size_t size)
{
	Elf64_Ehdr elf = { 0 };

	memcpy(&elf, head, size < sizeof(elf) ? size : sizeof(elf));
	if (memcmp(elf.e_ident, ELFMAG, SELFMAG) == 0)
		return elf.e_type == ET_CORE ? FILE_DUMP : FILE_OTHER_ELF;
	if (saved_has_magic(head, size))
		return FILE_DATABASE;
	if (dump_has_magic(head, size))
		return text_ends_with(path, ".tar.zst") || text_ends_with(path, ".tzst") ?
			       FILE_ARCHIVE :
			       FILE_DUMP;
	if (has_archive_magic(head, size))
		return FILE_ARCHIVE;
	return memchr(head, '\0', size) ? FILE_BINARY : FILE_TEXT;
}

bool is_named_like_an_input(const char *path)
{
	return text_ends_with(path, ".zst") || text_ends_with(path, ".core") ||
	       text_ends_with(path, ".db") || strstr(basename(path), ".zst.");
}

bool is_named_like_an_archive(const char *path)
{
	static const char *const endings[] = {
		".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2", ".tzst"
	};

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (strcasecmp(strrchr(path, '.') ?: "", endings[i]) == 0)
			return true;
	return false;
}

bool is_passed_over(const char *name)
{
	return *name == '.' || text_ends_with(name, ".part");
}
