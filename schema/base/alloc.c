#include "schema/base/alloc.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void free_at(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

void *must_exist(void *allocation)
{
	if (allocation)
		return allocation;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	_exit(EXIT_FAILURE);
}

void *xmalloc(size_t size)
{
	return must_exist(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return must_exist(calloc(count ? count : 1, size ? size : 1));
}

void *xmalloc_huge(size_t size)
{
	void *data;

	if (size < HUGE_PAGE_SIZE)
		return xmalloc(size);
	if (posix_memalign(&data, HUGE_PAGE_SIZE, size))
		return must_exist(NULL);
	madvise(data, size, MADV_HUGEPAGE);
	return data;
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return must_exist(strdup(text));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return must_exist(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void *vec_extend_raw(void *items, size_t *count, size_t *capacity, size_t more, size_t item_size)
{
	size_t wanted = *count + more, doubled = *capacity * 2 + 8;
	char *start;

	memcpy(&start, items, sizeof(start));
	if (!start || more > *capacity - *count) {
		*capacity = wanted > doubled ? wanted : doubled;
		start = must_exist(wanted < more ? NULL :
						   reallocarray(start, *capacity, item_size));
		memcpy(items, &start, sizeof(start));
	}
	*count = wanted;
	return start + (wanted - more) * item_size;
}
