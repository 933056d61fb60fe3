#include "capture/memory/code_source.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/dump/format.h"
#include "schema/gpu/uri.h"
#include "schema/host/proc.h"

static bool is_gpu_elf(const void *data, size_t size)
{
	Elf64_Ehdr header;

	if (size < sizeof(header))
		return false;
	memcpy(&header, data, sizeof(header));
	return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AMDGPU;
}

static struct error *copy_from_memory(struct live_memory *live, uint64_t address, uint64_t size,
				      struct code_source *source)
{
	Elf64_Ehdr header;

	if (!memory_read(&live->memory, address, &header, sizeof(header)) ||
	    !is_gpu_elf(&header, size))
		return error_new("the program has freed it");

	AUTO_FREE uint8_t *data = xmalloc(size);

	if (!memory_read(&live->memory, address, data, size))
		return error_new("the program has freed part of it");
	*source = (struct code_source){ .data = TAKE(data), .size = size };
	return NULL;
}

/* A program that was rebuilt since it started still has its old file mapped. 0 if not. */
static uint64_t find_in_deleted_file(const struct live_memory *live, const struct code_uri *uri)
{
	vec_each(mapping, &live->maps.list)
		if (mapping->is_deleted && strcmp(mapping->path, uri->path) == 0 &&
		    uri->offset - mapping->offset < mapping->end - mapping->start)
			return mapping->start + (uri->offset - mapping->offset);
	return 0;
}

static uint64_t identify_file(int fd, uint64_t offset, uint64_t size)
{
	struct stat status;

	if (fstat(fd, &status))
		return 0;

	const uint64_t fields[] = { status.st_dev,
				    status.st_ino,
				    (uint64_t)status.st_ctim.tv_sec,
				    (uint64_t)status.st_ctim.tv_nsec,
				    offset,
				    size };

	return hash_bytes(0, fields, sizeof(fields));
}

static struct error *map_file(pid_t pid, const struct code_uri *uri, struct code_source *source)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s%s", proc_live_thread(pid),
					 *uri->path == '/' ? "root" : "cwd/", uri->path);
	struct stat status;

	if (stat(path, &status))
		return error_errno("opening its file");

	uint64_t file_size = (uint64_t)status.st_size,
		 left = file_size - MIN(uri->offset, file_size);
	uint64_t size = uri->size ? uri->size : left, lead = uri->offset % PAGE_BYTES;

	if (!S_ISREG(status.st_mode) || !size || size > left)
		return error_new("its file has changed");

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t *mapping =
		fd < 0 ? MAP_FAILED :
			 mmap(NULL, lead + size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_NORESERVE, fd, (off_t)(uri->offset - lead));

	if (mapping == MAP_FAILED)
		return error_errno("opening its file");
	*source = (struct code_source){
		mapping + lead, size, 0, mapping, lead + size, identify_file(fd, uri->offset, size)
	};
	if (is_gpu_elf(source->data, size))
		return NULL;
	code_source_close(source);
	return error_new("its file has changed");
}

struct error *code_source_open(const char *text, struct live_memory *live,
			       struct code_source *source)
{
	struct code_uri uri;

	TRY(code_uri_parse(text, &uri));

	AUTO_FREE char *path = uri.path;
	uint64_t address = path ? find_in_deleted_file(live, &uri) : uri.offset;

	if (uri.size > DUMP_IMAGE_BYTES_LIMIT)
		return error_new("it is larger than a dump can hold");
	if (path && !(address && uri.size))
		return map_file(live->pid, &uri, source);
	TRY(copy_from_memory(live, address, uri.size, source));
	source->address = path ? 0 : address;
	return NULL;
}

void code_source_close(struct code_source *source)
{
	if (source->mapping)
		munmap(source->mapping, source->mapping_size);
	else
		free(source->data);
	*source = (struct code_source){ 0 };
}
