#include "analyze/input/images.h"

#include "analyze/input/image_files.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/gpu/machines.h"

/* What the store needs if it has not seen the image. */
struct image_request {
	const struct file_search *search;
	struct code_uri uri;
	const struct dump *dump;
	struct dump_memory *reader;
	const struct dump_image *embedded;
	struct code_image *image; /* unless it is embedded */
	bool is_file, is_rebuilt, is_past_limit;
};

static void request_deinit(struct image_request *request)
{
	free(request->uri.path);
	code_image_destroy(request->image);
}

static bool may_read(struct image_request *request, uint64_t size)
{
	request->is_past_limit =
		size > DUMP_IMAGE_BYTES_LIMIT || !dump_justifies(request->dump, size);
	return !request->is_past_limit;
}

static struct error *past_limit(void)
{
	return error_new(
		"it is left out, since the code is past the limit for a file of this size");
}

static struct error *load_image(void *context, struct code_image **image)
{
	struct image_request *request = context;
	void *bytes;

	if (request->embedded) {
		if (!may_read(request, request->embedded->size))
			return past_limit();
		TRY(dump_read_image(request->reader, request->embedded, &bytes));
		TRY(code_image_create(bytes, request->embedded->size, &request->image));
	}
	image_file_add_debug(request->search, &request->uri, request->image);
	*image = TAKE(request->image);
	return NULL;
}

static bool has_last_byte(struct memory *memory, uint64_t address, uint64_t size)
{
	uint8_t byte;

	return memory_read(memory, address + size - 1, &byte, 1);
}

/* The program may have freed a memory:// image after loading it, so junk there is no error. */
static struct code_image *image_in_memory(struct image_request *request, struct memory *memory)
{
	const struct code_uri *uri = &request->uri;
	struct code_image *image = NULL;

	if (!uri->size || !has_last_byte(memory, uri->offset, uri->size) ||
	    !may_read(request, uri->size))
		return NULL;

	AUTO_FREE void *bytes = xmalloc(uri->size);

	if (memory_read(memory, uri->offset, bytes, uri->size))
		error_destroy(code_image_create(TAKE(bytes), uri->size, &image));
	return image;
}

/* The dynamic segment leads to the symbols. It is writable, but the runtime never changes it. */
static bool is_constant(const Elf64_Phdr *segment)
{
	return segment->p_filesz && (segment->p_type == PT_DYNAMIC ||
				     (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W)));
}

/* Puts the constant segments back at their places in a file that has no sections. Variables are
 * left out, so that every PE has the same image. */
static struct code_image *image_of_segments(struct image_request *request, struct memory *memory,
					    uint64_t bias)
{
	enum { SEGMENT_LIMIT = 64, GAP_LIMIT = 1 << 16 };
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENT_LIMIT];
	struct code_image *image = NULL;
	uint64_t size = sizeof(header), read_size = 0;

	if (!memory_read(memory, bias, &header, sizeof(header)) ||
	    !machine_is_gpu(header.e_machine) || header.e_phnum > SEGMENT_LIMIT ||
	    !memory_read(memory, bias + header.e_phoff, segments,
			 header.e_phnum * sizeof(*segments)))
		return NULL;

	const Elf64_Phdr *end = segments + header.e_phnum;

	for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
		if (!is_constant(segment))
			continue;
		if (segment->p_offset > size + GAP_LIMIT ||
		    segment->p_filesz > DUMP_IMAGE_BYTES_LIMIT ||
		    !has_last_byte(memory, bias + segment->p_vaddr, segment->p_filesz))
			return NULL;
		size = MAX(size, segment->p_offset + segment->p_filesz);
		read_size += segment->p_filesz;
	}
	if (!may_read(request, MAX(size, read_size)))
		return NULL;

	AUTO_FREE uint8_t *bytes = xcalloc(size, 1);

	for (const Elf64_Phdr *segment = segments; segment < end; segment++)
		if (is_constant(segment) &&
		    !memory_read(memory, bias + segment->p_vaddr, bytes + segment->p_offset,
				 segment->p_filesz))
			return NULL;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	memcpy(bytes, &header, sizeof(header));
	error_destroy(code_image_create(TAKE(bytes), size, &image));
	return image;
}

/* Sets the request's image, and returns its origin; or NULL. */
static char *find_outside_notes(struct image_request *request, struct memory *memory, uint64_t bias)
{
	char *path = NULL;

	if (request->uri.path)
		request->image =
			image_file_find(request->search, &request->uri, memory, bias, &path);
	else
		request->image = image_in_memory(request, memory);
	request->is_file = path != NULL;
	if (request->image)
		return path ? path : xstrdup("memory");
	if (!request->is_past_limit)
		request->image = image_of_segments(request, memory, bias);
	request->is_rebuilt = true;
	return request->image ? xstrdup("loaded segments") : NULL;
}

struct error *image_find(struct image_finder *finder, const struct dump *dump,
			 struct dump_memory *reader, const struct gpu_code_object *object,
			 struct found_image *found)
{
	CLEANUP(request_deinit)
	struct image_request request = {
		.search = finder->search,
		.dump = dump,
		.reader = reader,
		.embedded = dump_find_image(dump, object->uri),
	};
	struct memory *memory = dump_memory_use(reader, dump);

	/* Without a usable URI there are still the loaded segments. */
	error_destroy(code_uri_parse(object->uri, &request.uri));

	AUTO_FREE char *origin = request.embedded ?
					 xstrdup("dump") :
					 find_outside_notes(&request, memory, object->load_bias);
	struct code_image *image;
	size_t size = 0;

	if (!origin)
		return request.is_past_limit ? past_limit() : NULL;

	const void *bytes = request.image ? code_image_file(request.image, &size) : NULL;
	uint64_t hash = request.embedded ? request.embedded->hash : hash_bytes(0, bytes, size);

	TRY(code_store_get(&finder->store, hash, load_image, &request, &image));
	if (request.embedded)
		size = request.embedded->size;
	*found = (struct found_image){ image, hash, TAKE(origin), request.is_file ? 0 : size,
				       .is_rebuilt = request.is_rebuilt };
	return NULL;
}
