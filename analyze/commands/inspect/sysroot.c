#include "analyze/commands/inspect/sysroot.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/commands/inspect/folder.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/regular_file.h"
#include "schema/gpu/uri.h"

enum { COPY_SIZE = 1 << 20 };

static struct code_file *file_named(struct sysroot *sysroot, struct map *numbers, const char *path)
{
	for (uint64_t key = hash_string(0, path);; key++) {
		uint64_t number = map_get(numbers, key);

		if (!number) {
			map_put(numbers, key, sysroot->files.count + 1);
			return vec_push(&sysroot->files, { .path = xstrdup(path) });
		}
		if (strcmp(sysroot->files.items[number - 1].path, path) == 0)
			return &sysroot->files.items[number - 1];
	}
}

void sysroot_plan(const struct snapshot *snapshot, struct sysroot *sysroot)
{
	CLEANUP(map_deinit) struct map numbers = { 0 };

	*sysroot = (struct sysroot){ 0 };
	for (size_t i = 0; i < snapshot->gpu.code_objects.count; i++) {
		const struct found_image *found = &snapshot->images[i];
		struct code_uri uri = { 0 };

		error_destroy(code_uri_parse(snapshot->gpu.code_objects.items[i].uri, &uri));

		AUTO_FREE char *path = uri.path;
		struct code_slice slice = { .offset = uri.offset };

		if (!path)
			continue;
		if (!found->image || found->is_rebuilt) {
			sysroot->absent++;
			continue;
		}
		slice.data = code_image_file(found->image, &slice.size);

		struct code_file *file = file_named(sysroot, &numbers, path);

		vec_push(&file->slices, slice);
	}
}

void sysroot_deinit(struct sysroot *sysroot)
{
	vec_each(file, &sysroot->files) {
		free(file->path);
		free(file->slices.items);
	}
	free(sysroot->files.items);
}

static struct error *reserve(struct sysroot *sysroot, uint64_t size)
{
	if (size > SYSROOT_SIZE_LIMIT - sysroot->size)
		return error_new("the sysroot would pass its limit of %d GiB",
				 (int)(SYSROOT_SIZE_LIMIT >> 30));
	sysroot->size += size;
	return NULL;
}

static bool holds_slices(int fd, const struct code_file *file)
{
	AUTO_FREE void *chunk = xmalloc(COPY_SIZE);

	vec_each(slice, &file->slices) {
		for (size_t done = 0, part; done < slice->size; done += part) {
			part = MIN(slice->size - done, COPY_SIZE);
			if (pread(fd, chunk, part, (off_t)(slice->offset + done)) !=
				    (ssize_t)part ||
			    memcmp(chunk, (const uint8_t *)slice->data + done, part) != 0)
				return false;
		}
	}
	return true;
}

static struct error *copy_whole(struct sysroot *sysroot, int fd, struct outfile *out)
{
	AUTO_FREE void *chunk = xmalloc(COPY_SIZE);

	for (ssize_t size; (size = read(fd, chunk, COPY_SIZE));) {
		if (size < 0)
			return error_errno("reading the original");
		TRY(reserve(sysroot, (uint64_t)size));
		TRY(outfile_write(out, chunk, (size_t)size));
	}
	return NULL;
}

static struct error *write_slices(struct sysroot *sysroot, const struct code_file *file,
				  struct outfile *out)
{
	uint64_t end = 0;

	vec_each(slice, &file->slices) {
		TRY(reserve(sysroot, slice->offset - MIN(end, slice->offset)));
		TRY(reserve(sysroot, slice->size));
		end = MAX(end, slice->offset + slice->size);
		if (lseek(out->fd, (off_t)slice->offset, SEEK_SET) < 0)
			return error_errno("writing %s", out->path);
		TRY(outfile_write(out, slice->data, slice->size));
	}
	return NULL;
}

struct error *sysroot_write(struct sysroot *sysroot, const struct code_file *file,
			    const char *originals, const char *folder, bool force)
{
	CLEANUP(outfile_close) struct outfile out = { 0 };

	TRY(folder_open_file(folder, file->path, force, &out));

	AUTO_FREE char *original = xasprintf("%s/%s", originals, file->path);
	AUTO_CLOSE int fd = open_regular(original);

	TRY(fd >= 0 && holds_slices(fd, file) ? copy_whole(sysroot, fd, &out) :
						write_slices(sysroot, file, &out));
	return outfile_publish(&out);
}
