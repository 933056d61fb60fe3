#include "analyze/input/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "schema/base/temporary.h"

struct error *spool_open(struct outfile *file)
{
	AUTO_FREE char *path = xasprintf("%s/shmemanalyze-XXXXXX", temporary_folder());
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return error_errno("making a file in %s", temporary_folder());
	unlink(path);
	*file = (struct outfile){ fd, TAKE(path), .is_stream = true };
	return NULL;
}

struct error *spool_map(int fd, const char *name, struct spooled *spooled)
{
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	const void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) : "";

	if (bytes == MAP_FAILED)
		return error_errno("mapping %s", name);
	*spooled = (struct spooled){ bytes, size };
	return NULL;
}

void spooled_deinit(struct spooled *spooled)
{
	if (spooled->size)
		munmap((void *)spooled->bytes, spooled->size);
}
