#include "analyze/input/archives.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <sys/stat.h>

#include "analyze/input/file_kind.h"
#include "schema/base/progress.h"
#include "schema/base/text.h"

enum { PIECE_SIZE = FILE_HEAD_SIZE, NESTING_LIMIT = 1, SHOWN_NAME_LIMIT = 1024 };

DEFINE_CLEANUP(struct archive, archive_read_free)

/* One file that the user gave, with any archives in it. */
struct unpacking {
	struct inputs *found;
	uint64_t room, kept; /* in bytes */
	struct progress *progress;
	uint8_t piece[PIECE_SIZE];
};

static struct error *error_of(struct archive *archive)
{
	return error_new("the archive is damaged or cannot be read: %s",
			 archive_error_string(archive) ?: "it is cut short");
}

/* Fills the piece, unless the member ends first. After a failure it has what came before. */
static struct error *read_piece(struct unpacking *unpacking, struct archive *archive, size_t *size)
{
	for (*size = 0; *size < PIECE_SIZE;) {
		la_ssize_t got =
			archive_read_data(archive, unpacking->piece + *size, PIECE_SIZE - *size);

		if (got <= 0)
			return got ? error_of(archive) : NULL;
		*size += (size_t)got;
	}
	return NULL;
}

static struct error *read_archive(struct unpacking *unpacking, const struct input *file,
				  unsigned depth);

/* Takes SPOOLED, and keeps it only while an input lies in it. */
static struct error *add_member(struct unpacking *unpacking, struct input member,
				enum file_kind kind, struct spooled spooled, unsigned depth)
{
	struct inputs *found = unpacking->found;
	struct error *error = NULL;
	/* A bundle's own inner archive is not counted, so that a bundle can be sent in a zip. */
	unsigned depth_limit = NESTING_LIMIT + text_ends_with(member.path, ".zip/" BUNDLED_DUMPS);

	member.kind = kind;
	member.bytes = spooled.bytes;
	member.size = spooled.size;
	if (kind == FILE_DUMP || kind == FILE_DATABASE || kind == FILE_OTHER_ELF) {
		unpacking->kept += spooled.size;
		vec_push(&found->spools, spooled);
		return inputs_add(found, &member, kind);
	}
	if (!is_archive(kind))
		error = inputs_add(found, &member, kind);
	else if (depth < depth_limit)
		error = error_wrap(read_archive(unpacking, &member, depth + 1), "%s", member.path);
	else
		error = error_new("%s: archives may be nested only once; unpack it first",
				  member.path);
	spooled_deinit(&spooled);
	return error;
}

/* Fails if the archive cannot be read any further. A cut member gives what it has. */
static struct error *read_member(struct unpacking *unpacking, struct archive *archive,
				 struct input member, unsigned depth)
{
	CLEANUP(outfile_close) struct outfile spool = { 0 };
	struct spooled spooled;
	size_t size;
	CLEANUP(error_destroy_at) struct error *damage = read_piece(unpacking, archive, &size);
	enum file_kind kind = file_kind_of(unpacking->piece, size);

	member.is_expected |= is_named_like_an_input(member.path);
	if ((kind == FILE_BINARY || kind == FILE_OTHER_ELF) && !member.is_expected)
		return TAKE(damage);
	TRY(spool_open(&spool));
	for (uint64_t total = size; size; total += size) {
		if (unpacking->kept + total > unpacking->room)
			return error_new("it expands past the limit for a file of its size; if you "
					 "trust it, unpack it first");
		TRY(outfile_write(&spool, unpacking->piece, size));
		if (damage || size < PIECE_SIZE)
			break;
		damage = read_piece(unpacking, archive, &size);
		progress_add(unpacking->progress, 0);
	}
	TRY(spool_map(spool.fd, spool.path, &spooled));
	if (spooled.size || !damage)
		inputs_add_failure(unpacking->found, member.path,
				   add_member(unpacking, member, kind, spooled, depth));
	return TAKE(damage);
}

static struct error *open_archive(struct archive *archive, const struct input *file)
{
	archive_read_support_format_zip(archive);
	archive_read_support_format_tar(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_bzip2(archive);
	/* Not always: libarchive would also decompress the dump in a .zst.gz. */
	if (file->kind == FILE_ZSTD_TAR)
		archive_read_support_filter_zstd(archive);
	if (file->bytes ? archive_read_open_memory(archive, file->bytes, file->size) :
			  archive_read_open_filename(archive, file->path, PIECE_SIZE))
		return error_of(archive);
	return NULL;
}

static struct error *read_archive(struct unpacking *unpacking, const struct input *file,
				  unsigned depth)
{
	CLEANUP(archive_read_free_at) struct archive *archive = must_exist(archive_read_new());
	struct archive_entry *entry;
	int status;

	TRY(open_archive(archive, file));
	while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN) {
		/* A compressed file has one member, which goes by the file's own name. */
		bool is_whole = archive_format(archive) == ARCHIVE_FORMAT_RAW;
		const char *name = archive_entry_pathname(entry) ?: "unnamed";
		AUTO_FREE char *path = is_whole ?
					       xstrdup(file->path) :
					       xasprintf("%s/%.*s", file->path, SHOWN_NAME_LIMIT,
							 name + 2 * text_starts_with(name, "./"));

		if (is_whole && archive_filter_count(archive) == 1)
			return error_new(
				"the archive is damaged, or is not zip, tar, gzip, xz, bzip2 or zstd");
		if (archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry) &&
		    (is_whole || !is_passed_over(basename(name))))
			TRY(read_member(
				unpacking, archive,
				(struct input){ path, .identity = file->identity,
						.is_expected = is_whole && file->is_expected },
				depth));
	}
	return status == ARCHIVE_EOF ? NULL : error_of(archive);
}

static int by_path(const void *a, const void *b)
{
	return strverscmp(((const struct input *)a)->path, ((const struct input *)b)->path);
}

/* Sorts the members, and divides the archive's size among them. The supervisor's limits follow that
 * size, so a zip bomb cannot raise them. */
static void arrange(struct input *members, size_t count, double share)
{
	qsort(members, count, sizeof(*members), by_path);
	for (size_t i = 0; i < count && share < 1; i++)
		members[i].stored_size = (uint64_t)((double)members[i].size * share);
}

static void unpack(struct inputs *inputs, const struct input *file, struct progress *progress)
{
	AUTO_FREE struct unpacking *unpacking = xcalloc(1, sizeof(*unpacking));
	size_t dumps = inputs->dumps.count, databases = inputs->databases.count;
	size_t failures = inputs->failures.count;
	uint64_t before = inputs_size(inputs);

	unpacking->found = inputs;
	unpacking->room = unpacked_size_limit(file->size);
	unpacking->progress = progress;

	struct error *error = read_archive(unpacking, file, 0);
	double share = (double)file->size / (double)(inputs_size(inputs) - before + 1);
	bool gave_some =
		inputs_count(inputs) > dumps + databases || inputs->failures.count > failures;

	if (inputs->dumps.count > dumps)
		arrange(inputs->dumps.items + dumps, inputs->dumps.count - dumps, share);
	if (inputs->databases.count > databases)
		arrange(inputs->databases.items + databases, inputs->databases.count - databases,
			share);
	if (!error && !gave_some && file->is_expected)
		error = error_new("the archive holds no dumps");
	/* A PyTorch checkpoint is a zip file too, and a hung job may have left it half written. */
	if (!gave_some && !file->is_expected && !is_named_like_an_archive(file->path))
		error_destroy(TAKE(error));
	inputs_add_failure(inputs, file->path, error_wrap(error, "%s", file->path));
}

bool inputs_have_archives(const struct inputs *inputs)
{
	return vec_find(input, &inputs->dumps, is_archive(input->kind));
}

void inputs_unpack(struct inputs *inputs)
{
	__auto_type files = inputs->dumps;
	struct progress progress;
	/* libarchive drops a member's name if the locale cannot spell it. */
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);

	inputs->dumps = (__typeof__(files)){ 0 };
	progress_begin(&progress, "unpacking", files.count);
	vec_each(file, &files) {
		if (is_archive(file->kind)) {
			unpack(inputs, file, &progress);
			input_deinit(file);
		} else {
			vec_push(&inputs->dumps, *file);
		}
		progress_add(&progress, 1);
	}
	progress_end(&progress);
	free(files.items);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
}
