#include "analyze/input/image_files.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/input/offers.h"
#include "schema/base/bits.h"
#include "schema/base/regular_file.h"
#include "schema/dump/format.h"
#include "schema/gpu/machines.h"
#include "schema/host/search.h"

struct paths {
	VEC(char *) list;
};

static void paths_deinit(struct paths *paths)
{
	vec_free_all(&paths->list);
}

/* Takes BYTES. */
static struct code_image *image_or_null(void *bytes, size_t size)
{
	struct code_image *image = NULL;

	error_destroy(code_image_create(bytes, size, &image));
	return image;
}

/* A SIZE of 0 means the rest of the file. */
static struct code_image *read_image(const char *path, uint64_t offset, uint64_t size)
{
	AUTO_CLOSE int fd = open_regular(path);
	struct stat status;
	Elf64_Ehdr header;

	if (fd < 0 || fstat(fd, &status) || offset >= (uint64_t)status.st_size)
		return NULL;

	uint64_t rest = (uint64_t)status.st_size - offset;

	size = size ? size : rest;
	if (size > rest || size > DUMP_IMAGE_BYTES_LIMIT ||
	    pread(fd, &header, sizeof(header), (off_t)offset) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || !machine_is_gpu(header.e_machine))
		return NULL;

	AUTO_FREE void *bytes = xmalloc(size);

	if (pread(fd, bytes, size, (off_t)offset) != (ssize_t)size)
		return NULL;
	return image_or_null(TAKE(bytes), size);
}

static void add_offered_paths(const struct file_search *search, const char *path,
			      struct paths *paths)
{
	if (search->sysroot) {
		vec_push(&paths->list, xasprintf("%s/%s", search->sysroot, path));
		vec_push(&paths->list, xasprintf("%s/%s", search->sysroot, basename(path)));
	}
	vec_each(folder, &search->debug_dirs)
		vec_push(&paths->list, xasprintf("%s/%s", *folder, basename(path)));
}

/* Its read-only bytes must agree wherever MEMORY has them, and it must have some. */
static bool is_loaded_at(const struct code_image *image, struct memory *memory, uint64_t bias)
{
	enum { PIECE = 256 }; /* the alignment of a kernel's code */
	struct address_range extent = code_image_extent(image);
	uint8_t loaded[PIECE];
	size_t compared = 0, size;

	for (uint64_t at = 0; at < MIN(extent.size, DUMP_IMAGE_BYTES_LIMIT); at += PIECE) {
		const uint8_t *bytes = code_image_bytes(image, extent.start + at, &size);
		size_t known = bytes ? memory->read(memory, bias + extent.start + at, loaded,
						    MIN(size, PIECE)) :
				       0;

		if (known && memcmp(bytes, loaded, known) != 0)
			return false;
		compared += known;
	}
	return compared >= PIECE;
}

struct code_image *image_file_find(const struct file_search *search, const struct code_uri *uri,
				   struct memory *memory, uint64_t bias, char **found_path)
{
	CLEANUP(paths_deinit) struct paths paths = { 0 };

	add_offered_paths(search, uri->path, &paths);
	vec_push(&paths.list, xstrdup(uri->path));
	vec_each(path, &paths.list) {
		struct code_image *image = read_image(*path, uri->offset, uri->size);

		if (image && is_loaded_at(image, memory, bias)) {
			*found_path = TAKE(*path);
			return image;
		}
		code_image_destroy(image);
	}
	return NULL;
}

/* Takes DEBUG, which may be NULL. */
static bool adopt(struct code_image *image, struct code_image *debug)
{
	if (!debug)
		return false;

	CLEANUP(error_destroy_at) struct error *error = code_image_add_debug_file(image, debug);

	return !error;
}

/* *CANDIDATES counts the code objects with debug information, whether or not they fit. */
static bool adopt_file(struct code_image *image, const char *path, size_t *candidates)
{
	CLEANUP(code_image_destroy_at) struct code_image *debug = read_image(path, 0, 0);

	if (!debug || !code_image_has_debug_info(debug))
		return false;
	++*candidates;
	return adopt(image, TAKE(debug));
}

static struct code_image *find_by_build_id(const struct file_search *search, const char *path,
					   const struct code_image *image)
{
	/* PATH may be a host binary that embeds the code object, so do not warn of a mismatch. */
	struct file_search quiet = *search;

	quiet.note_offer = NULL;

	struct search_roots *roots = search_roots_of_core(&quiet, NULL);
	size_t size;
	const void *bytes = code_image_file(image, &size);
	Elf *elf = elf_memory((char *)bytes, size);
	CLEANUP(found_file_deinit) struct found_file file = { 0 };

	if (elf)
		file = search_debug_file(roots, path, elf);
	elf_end(elf);
	search_roots_destroy(roots);
	return file.elf ? read_image(file.path, 0, 0) : NULL;
}

/* Code objects often have neither a build id nor a name, so every one in the folder is tried. */
static bool adopt_from_folder(const struct file_search *search, struct code_image *image,
			      const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, alphasort);
	size_t candidates = 0;
	bool found = false;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

		found = found || adopt_file(image, path, &candidates);
		free(entries[i]);
	}
	if (candidates && search->note_offer)
		search->note_offer(
			search, folder,
			found ? NULL :
				"its GPU code objects are not used, since they are from another build than the job's");
	return found;
}

void image_file_add_debug(const struct file_search *search, const struct code_uri *uri,
			  struct code_image *image)
{
	if (!search_has_offers(search) || code_image_has_debug_info(image))
		return;
	if (adopt(image, find_by_build_id(search, uri->path ? uri->path : "", image))) {
		vec_each(folder, &search->debug_dirs)
			if (search->note_offer)
				search->note_offer(search, *folder, NULL);
		return;
	}
	vec_each(folder, &search->debug_dirs)
		if (adopt_from_folder(search, image, *folder))
			return;
	if (uri->path) {
		CLEANUP(paths_deinit) struct paths paths = { 0 };

		add_offered_paths(search, uri->path, &paths);
		vec_each(path, &paths.list)
			if (adopt_file(image, *path, &(size_t){ 0 }))
				return;
	}
}
