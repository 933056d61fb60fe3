#include "capture/memory/mappings.h"

#include <elf.h>
#include <string.h>

#include "capture/target/proc.h"
#include "schema/base/text.h"
#include "schema/gpu/kfd.h"

static bool is_render_node(const char *path)
{
	return text_starts_with(path, "/dev/dri/renderD");
}

static bool starts_with_any(const char *path, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(path, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool is_device(const char *path)
{
	static const char *const devices[] = { "/dev/",	      "/sys/", "/proc/",     "/dmabuf",
					       "anon_inode:", "[vvar", "[vsyscall]", NULL };
	static const char *const ordinary[] = { "/dev/shm/", "/dev/zero", "/dev/hugepages/", NULL };

	return starts_with_any(path, devices) && !starts_with_any(path, ordinary);
}

static enum mapping_kind kind_of(const char *permissions, const char *path)
{
	/* GPU memory can be read through /proc whatever its permissions say. */
	if (is_render_node(path))
		return MAPPING_GPU;
	if (permissions[0] != 'r' || is_device(path))
		return MAPPING_OFF_LIMITS;
	return permissions[3] == 's' ? MAPPING_SHARED : MAPPING_PRIVATE;
}

/* "start-end permissions offset device inode path" */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16);
	uint64_t end = *rest == '-' ? strtoull(rest + 1, &rest, 16) : 0;
	const char *permissions = rest + 1;

	if (end <= start || strnlen(rest, strlen(" rwxp")) < strlen(" rwxp"))
		return false;
	for (int field = 0; field < 4; field++) {
		rest += strspn(rest, " ");
		rest += strcspn(rest, " ");
	}
	rest += strspn(rest, " ");
	*mapping = (struct mapping){
		.range = { start, end - start },
		.kind = kind_of(permissions, rest),
		.flags = PF_R | (permissions[1] == 'w' ? PF_W : 0) |
			 (permissions[2] == 'x' ? PF_X : 0),
		.is_anonymous = !*rest || text_starts_with(rest, "[anon:"),
		.path = rest,
	};
	return true;
}

/* The runtime marks its pinned allocations as not to be copied by fork; malloc never does. */
static void apply_flags(struct mapping *mapping, const char *flags)
{
	if (is_render_node(mapping->path))
		return;
	if (strstr(flags, " io") || strstr(flags, " pf"))
		mapping->kind = MAPPING_OFF_LIMITS;
	else if (mapping->kind == MAPPING_PRIVATE && mapping->is_anonymous && strstr(flags, " dc"))
		mapping->kind = MAPPING_GPU;
}

struct mappings mappings_parse(char *text)
{
	struct mappings mappings = { .text = text };
	struct mapping *last = NULL, mapping;

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");

		if (last && text_starts_with(line, "VmFlags:"))
			apply_flags(last, line);
		else if (parse_mapping(line, &mapping))
			/* The file is read in pieces, between which the process may map more. */
			last = !mappings_from(&mappings, mapping.range.start) ?
				       vec_push(&mappings.list, mapping) :
				       NULL;
	}
	return mappings;
}

bool mappings_read(pid_t pid, const char *file, struct mappings *mappings)
{
	char *text = proc_read(pid, file, NULL);

	if (text)
		*mappings = mappings_parse(text);
	return text;
}

void mappings_inherit(struct mappings *mappings, const struct mappings *earlier)
{
	vec_each(mapping, &mappings->list) {
		const struct mapping *old = mappings_find(earlier, mapping->range.start);

		if (old && range_end(old->range) >= range_end(mapping->range) &&
		    mapping->kind != MAPPING_OFF_LIMITS && strcmp(old->path, mapping->path) == 0 &&
		    (old->kind == MAPPING_GPU || (old->kind == MAPPING_OFF_LIMITS && *old->path)))
			mapping->kind = old->kind;
	}
}

void mappings_deinit(struct mappings *mappings)
{
	free(mappings->list.items);
	free(mappings->text);
	*mappings = (struct mappings){ 0 };
}

const struct mapping *mappings_from(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->list.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (range_end(mappings->list.items[middle].range) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < mappings->list.count ? &mappings->list.items[low] : NULL;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	const struct mapping *mapping = mappings_from(mappings, address);

	return mapping && mapping->range.start <= address ? mapping : NULL;
}

enum mapping_kind mappings_kind_at(const struct mappings *mappings, uint64_t address)
{
	const struct mapping *mapping = mappings_find(mappings, address);

	return mapping ? mapping->kind : MAPPING_OFF_LIMITS;
}

bool mappings_use_gpu(const struct mappings *mappings)
{
	vec_each(mapping, &mappings->list)
		if (is_render_node(mapping->path) || strcmp(mapping->path, KFD_DEVICE_PATH) == 0)
			return true;
	return false;
}
