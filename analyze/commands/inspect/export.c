#include "analyze/commands/inspect/export.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/progress.h"

static struct error *write_bf16_as_f32(const struct run *run, struct outfile *file)
{
	AUTO_FREE uint16_t *halves = xcalloc(run->count, sizeof(float));

	for (size_t i = 0; i < run->count; i++)
		memcpy(&halves[2 * i + 1], run->data + i * sizeof(*halves), sizeof(*halves));
	return outfile_write(file, halves, run->count * sizeof(float));
}

static struct error *write_elements(const struct buffer *buffer, bool widen, struct outfile *file)
{
	CLEANUP(buffer_reader_deinit) struct buffer_reader reader = { 0 };
	CLEANUP(progress_end) struct progress progress;

	progress_begin(&progress, "exporting", buffer->count);
	for (uint64_t index = 0; index < buffer->count;) {
		struct run run = buffer_read(&reader, buffer, index, buffer->count);

		if (!run.data)
			return error_new("element %" PRIu64 " of %" PRIu64 ", at %#" PRIx64
					 ", is not in the dump; export less with --count, or "
					 "capture more with --include or --memory",
					 index, buffer->count, buffer_address(buffer, index));
		TRY(widen ? write_bf16_as_f32(&run, file) :
			    outfile_write(file, run.data, run.count * buffer->type->size));
		progress_add(&progress, run.count);
		index += run.count;
	}
	return NULL;
}

struct error *export_raw(const struct buffer *buffer, struct outfile *file)
{
	return write_elements(buffer, false, file);
}

/* Version 1.0: a magic string, a length, and a Python dictionary that is padded to a boundary. */
static struct error *write_npy_header(const struct element_type *type,
				      const struct buffer_shape *shape, struct outfile *file)
{
	enum { HEADER_SIZE = 256, PREFIX_SIZE = 10 };
	static const char kinds[] = {
		[ELEMENT_SIGNED] = 'i', [ELEMENT_UNSIGNED] = 'u', [ELEMENT_FLOAT] = 'f'
	};
	char header[HEADER_SIZE] = "\x93NUMPY\x01", *end = header + PREFIX_SIZE;

	header[PREFIX_SIZE - 2] = (char)(HEADER_SIZE - PREFIX_SIZE);
	/* The limits on a shape's rank and product leave room to spare. */
	end += sprintf(end, "{'descr': '<%c%u', 'fortran_order': False, 'shape': (",
		       kinds[type->kind], type->size);
	for (size_t axis = 0; axis < shape->rank; axis++)
		end += sprintf(end, "%" PRIu64 ",", shape->sizes[axis]);
	end = stpcpy(end, ")}");
	memset(end, ' ', (size_t)(header + HEADER_SIZE - end));
	header[HEADER_SIZE - 1] = '\n';
	return outfile_write(file, header, HEADER_SIZE);
}

struct error *export_npy(const struct buffer *buffer, const struct buffer_shape *shape,
			 struct outfile *file)
{
	struct buffer_shape flat = { 1, { buffer->count } };
	bool widen = buffer->type == element_type_named("bf16");

	TRY(write_npy_header(widen ? element_type_named("f32") : buffer->type,
			     shape->rank ? shape : &flat, file));
	return write_elements(buffer, widen, file);
}
