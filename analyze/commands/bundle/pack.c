#include "analyze/commands/bundle/pack.h"

#include <archive_entry.h>
#include <ctype.h>
#include <errno.h>
#include <time.h>
#include <zstd.h>

#include "analyze/input/archives.h"
#include "schema/base/map.h"
#include "schema/base/progress.h"
#include "schema/base/regular_file.h"

/* The largest window that `zstd -d` accepts without an option. */
enum { WINDOW_LOG = 27, PIECE_SIZE = 1 << 17, NAME_LIMIT = 200 };

struct packer {
	struct archive *tar;
	ZSTD_CCtx *zstd;
	struct outfile spool;
	struct error *error;
	uint64_t plain_size, packed_size, size_limit;
	struct map name_uses;
};

static void packer_deinit(struct packer *packer)
{
	/* libarchive frees its buffer only on closing. The error keeps that from writing more. */
	packer->error = packer->error ?: error_new("abandoned");
	archive_write_close(packer->tar);
	archive_write_free(packer->tar);
	ZSTD_freeCCtx(packer->zstd);
	outfile_close(&packer->spool);
	error_destroy(packer->error);
	map_deinit(&packer->name_uses);
}

struct error *pack_member(struct archive *archive, const char *name, const void *bytes, size_t size)
{
	struct archive_entry *entry = must_exist(archive_entry_new());
	size_t done = 0;

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0600);
	archive_entry_set_mtime(entry, time(NULL), 0);
	archive_entry_set_size(entry, (la_int64_t)size);

	bool failed = archive_write_header(archive, entry) < ARCHIVE_WARN;

	archive_entry_free(entry);
	for (la_ssize_t written; !failed && done < size; done += (size_t)written) {
		written = archive_write_data(archive, (const char *)bytes + done, size - done);
		failed = written <= 0;
	}
	if (failed || archive_write_finish_entry(archive))
		return error_new("packing %s: %s", name, archive_error_string(archive) ?: "failed");
	return NULL;
}

/* Fails with EFBIG if the result passes the size limit, or expands more than unpacked_size_limit()
 * lets a reader unpack. */
static struct error *compress(struct packer *packer, const void *data, size_t size,
			      ZSTD_EndDirective mode)
{
	ZSTD_inBuffer input = { data, size, 0 };
	char piece[PIECE_SIZE];

	for (size_t left = 1; input.pos < size || (left && mode != ZSTD_e_continue);) {
		ZSTD_outBuffer output = { piece, sizeof(piece), 0 };

		left = ZSTD_compressStream2(packer->zstd, &output, &input, mode);
		if (ZSTD_isError(left))
			return error_new("compressing: %s", ZSTD_getErrorName(left));
		TRY(outfile_write(&packer->spool, piece, output.pos));
		packer->packed_size += output.pos;
		if (packer->packed_size > packer->size_limit)
			return error_coded(EFBIG, "too large");
	}
	packer->plain_size += size;
	if (packer->size_limit != UINT64_MAX &&
	    packer->plain_size > unpacked_size_limit(packer->packed_size))
		return error_coded(EFBIG, "too large");
	return NULL;
}

static la_ssize_t write_tar(__attribute__((unused)) struct archive *tar, void *context,
			    const void *data, size_t size)
{
	struct packer *packer = context;

	packer->error = packer->error ?: compress(packer, data, size, ZSTD_e_continue);
	return packer->error ? -1 : (la_ssize_t)size;
}

/* A file keeps its name, which may give its PE or pair it with a GPU core. A repeated name goes
 * into a numbered folder. */
static char *member_name(struct packer *packer, const char *path)
{
	AUTO_FREE char *name = xasprintf("%.*s", NAME_LIMIT, basename(path));

	for (char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == name || !strchr("._-", *c)))
			*c = '_';

	const char *ending = !*name || is_passed_over(name) ? "_" : "";
	uint64_t key = hash_string(0, name), uses = map_get(&packer->name_uses, key) + 1;

	map_put(&packer->name_uses, key, uses);
	return uses == 1 ? xasprintf("dumps/%s%s", name, ending) :
			   xasprintf("dumps/%llu_/%s%s", (unsigned long long)uses, name, ending);
}

static struct error *add_file(struct packer *packer, const struct input *file)
{
	AUTO_FREE char *name = member_name(packer, file->path);
	AUTO_CLOSE int fd = file->bytes ? -1 : open_regular(file->path);
	CLEANUP(spooled_deinit) struct spooled mapped = { 0 };

	if (!file->bytes)
		TRY(fd < 0 ? error_errno("%s", file->path) : spool_map(fd, file->path, &mapped));

	CLEANUP(error_destroy_at)
	struct error *error = pack_member(packer->tar, name, file->bytes ?: mapped.bytes,
					  file->bytes ? file->size : mapped.size);

	return TAKE(packer->error) ?: TAKE(error) ?: compress(packer, NULL, 0, ZSTD_e_flush);
}

struct error *pack_files(const struct input *const *files, size_t *count, uint64_t size_limit,
			 struct spooled *packed)
{
	CLEANUP(packer_deinit)
	struct packer packer = { must_exist(archive_write_new()), must_exist(ZSTD_createCCtx()),
				 .size_limit = size_limit };
	struct error *error = spool_open(&packer.spool);
	struct progress progress;
	size_t done = 0;

	ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_enableLongDistanceMatching, 1);
	ZSTD_CCtx_setParameter(packer.zstd, ZSTD_c_checksumFlag, 1);
	archive_write_set_format_pax_restricted(packer.tar);
	archive_write_set_bytes_per_block(packer.tar, 0);
	archive_write_open(packer.tar, &packer, NULL, write_tar, NULL);
	progress_begin(&progress, "packing", *count);
	for (; !error && done < *count; done += !error) {
		error = add_file(&packer, files[done]);
		if (!error && files[done]->gpu_half)
			error = add_file(&packer, files[done]->gpu_half);
		progress_add(&progress, 1);
	}
	progress_end(&progress);
	*count = done;
	if (error && error->code == EFBIG) {
		error_destroy(error);
		return NULL;
	}
	TRY(error);
	packer.size_limit = UINT64_MAX; /* for the last few bytes */
	archive_write_close(packer.tar);
	TRY(TAKE(packer.error) ?: compress(&packer, NULL, 0, ZSTD_e_end));
	return spool_map(packer.spool.fd, packer.spool.path, packed);
}
