/* read_kept PID DUMP
 *
 * Reads from the process the memory that its dump holds, with one pread for each range, and prints
 * the seconds that this took. The buffer's page faults are not counted. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyze/dump/reader.h"
#include "schema/base/clock.h"
#include "tests/support/test.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_USAGE;

	CLEANUP(dump_close_at) struct dump *dump = NULL;
	AUTO_FREE char *path = xasprintf("/proc/%s/mem", argv[1]);
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	size_t size = 0;

	assert_ok(dump_open(argv[2], &dump));
	vec_each(segment, &dump->segments)
		size += segment->size;

	uint8_t *next = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	uint64_t start = monotonic_ns();

	vec_each(segment, &dump->segments) {
		assert_int_equal(pread(fd, next, segment->size, (off_t)segment->start),
				 segment->size);
		next += segment->size;
	}
	printf("%f\n", (double)(monotonic_ns() - start) / 1e9);
	return EXIT_SUCCESS;
}
