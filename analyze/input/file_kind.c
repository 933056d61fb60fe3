#include "analyze/input/file_kind.h"

#include <elf.h>

#include "analyze/db/saved.h"
#include "analyze/dump/decompressor.h"
#include "analyze/dump/reader.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { TAR_HEADER_SIZE = 512 };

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
		/* These are not read, but must not be passed over in silence. */
		{ 0, "7z\274\257\047\034" },
		{ 0, "Rar!\032\007" },
	};

	return array_find(
		format, formats,
		size >= format->offset + strlen(format->magic) &&
			!memcmp(head + format->offset, format->magic, strlen(format->magic)));
}

/* Dumps are zstd files too. */
static bool holds_tar(const void *head, size_t size)
{
	char header[TAR_HEADER_SIZE];
	ZSTD_DCtx *zstd = thread_decompressor();
	ZSTD_inBuffer input = { head, size, 0 };
	ZSTD_outBuffer output = { header, sizeof(header), 0 };

	/* Each call stops at the end of a frame, and pzstd starts with a skippable one. */
	while (!ZSTD_decompressStream(zstd, &output, &input) && !output.pos && input.pos < size)
		continue;
	return has_archive_magic(header, output.pos);
}

enum file_kind file_kind_of(const void *head, size_t size)
{
	Elf64_Ehdr elf = { 0 };

	memcpy(&elf, head, size < sizeof(elf) ? size : sizeof(elf));
	if (memcmp(elf.e_ident, ELFMAG, SELFMAG) == 0)
		return elf.e_type == ET_CORE ? FILE_DUMP : FILE_OTHER_ELF;
	if (saved_has_magic(head, size))
		return FILE_DATABASE;
	if (dump_has_magic(head, size))
		return holds_tar(head, size) ? FILE_ZSTD_TAR : FILE_DUMP;
	if (has_archive_magic(head, size))
		return FILE_ARCHIVE;
	return memchr(head, '\0', MIN(size, (size_t)TAR_HEADER_SIZE)) ? FILE_BINARY : FILE_TEXT;
}

bool is_named_like_an_input(const char *path)
{
	return text_ends_with(path, ".zst") || text_ends_with(path, ".core") ||
	       text_ends_with(path, ".db") || strstr(basename(path), ".zst.");
}

bool is_named_like_an_archive(const char *path)
{
	static const char *const endings[] = { ".zip", ".tar",	".gz", ".tgz", ".xz",
					       ".bz2", ".tzst", ".7z", ".rar" };

	return array_find(ending, endings, strcasecmp(strrchr(path, '.') ?: "", *ending) == 0);
}

bool is_passed_over(const char *name)
{
	return *name == '.' || text_ends_with(name, ".part");
}
