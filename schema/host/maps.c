#include "schema/host/maps.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

/* A mapping's kind is that of the first prefix here that its path has. */
static const struct {
	const char *prefix;
	enum mapping_kind kind;
} path_kinds[] = {
	{ "/dev/dri/renderD", MAPPING_GPU },
	{ "/dev/kfd", MAPPING_GPU_CONTROL },
	{ "/dev/nvidia", MAPPING_GPU_CONTROL },
	{ "/dev/shm/", MAPPING_FILE },
	{ "/dev/hugepages", MAPPING_FILE },
	{ "/dev/zero", MAPPING_ANONYMOUS },
	{ "/dev/", MAPPING_DEVICE },
	{ "/dmabuf", MAPPING_DEVICE },
	{ "/sys/", MAPPING_DEVICE },
	{ "/proc/", MAPPING_DEVICE },
	{ "/anon_hugepage", MAPPING_ANONYMOUS },
	{ "/", MAPPING_FILE },
	{ "[vdso]", MAPPING_VDSO },
	{ "[heap]", MAPPING_ANONYMOUS },
	{ "[stack", MAPPING_ANONYMOUS },
	{ "[anon", MAPPING_ANONYMOUS },
};

/* The kind of an accessible mapping of PATH. */
static enum mapping_kind mapping_kind_of(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(path_kinds); i++)
		if (text_starts_with(path, path_kinds[i].prefix))
			return path_kinds[i].kind;
	/* Any other mapping has a name from a driver or the kernel: anon_inode:..., [vvar]. */
	return *path ? MAPPING_DEVICE : MAPPING_ANONYMOUS;
}

static bool take_number(char **text, int base, char separator, uint64_t *number)
{
	char *end;

	*number = strtoull(*text, &end, base);
	if (end == *text || (*end && *end != separator))
		return false;
	*text = end + (*end != '\0');
	return true;
}

static bool take_permissions(char **text, struct mapping *mapping)
{
	const char *letters = strsep(text, " ");

	if (!*text || strlen(letters) != 4)
		return false;
	mapping->flags = (letters[0] == 'r' ? PF_R : 0) | (letters[1] == 'w' ? PF_W : 0) |
			 (letters[2] == 'x' ? PF_X : 0);
	mapping->is_shared = letters[3] == 's';
	return true;
}

void mapping_set_path(struct mapping *mapping, char *path)
{
	static const char deleted[] = " (deleted)";

	mapping->is_deleted = text_ends_with(path, deleted);
	if (mapping->is_deleted)
		path[strlen(path) - strlen(deleted)] = '\0';
	mapping->path = path;
	mapping->kind = mapping_kind_of(path);
	if (!mapping->flags && mapping->kind < MAPPING_GPU)
		mapping->kind = MAPPING_RESERVED;
}

static bool parse_line(char *line, struct mapping *mapping)
{
	uint64_t device;

	if (!take_number(&line, 16, '-', &mapping->start) ||
	    !take_number(&line, 16, ' ', &mapping->end) || !take_permissions(&line, mapping) ||
	    !take_number(&line, 16, ' ', &mapping->offset) ||
	    !take_number(&line, 16, ':', &device) || !take_number(&line, 16, ' ', &device) ||
	    !take_number(&line, 10, ' ', &mapping->inode))
		return false;
	mapping_set_path(mapping, line + strspn(line, " "));
	return mapping->start < mapping->end;
}

/* A running process can change its mappings between two reads of the file. The later line wins. */
static void append_mapping(struct host_maps *maps, struct mapping mapping)
{
	while (maps->list.count && maps->list.items[maps->list.count - 1].start >= mapping.start)
		maps->list.count--;
	if (maps->list.count) {
		struct mapping *last = &maps->list.items[maps->list.count - 1];

		last->end = MIN(last->end, mapping.start);
	}
	vec_push(&maps->list, mapping);
}

struct error *host_maps_parse(const char *text, struct host_maps *maps)
{
	struct host_maps parsed = { .text = xstrdup(text) };
	char *rest = parsed.text;

	for (unsigned number = 1; rest && *rest; number++) {
		struct mapping mapping;

		if (!parse_line(strsep(&rest, "\n"), &mapping)) {
			host_maps_deinit(&parsed);
			return error_new("line %u is not a mapping", number);
		}
		append_mapping(&parsed, mapping);
	}
	*maps = parsed;
	return NULL;
}

struct error *host_maps_read(pid_t pid, struct host_maps *maps)
{
	pid_t tid = proc_live_thread(pid);
	AUTO_FREE char *text = tid ? proc_read(tid, "maps", NULL) : NULL;

	if (tid && !text && errno != ENOENT)
		return error_errno("/proc/%d/maps", pid);
	if (!text || !*text)
		return proc_gone();
	return error_wrap(host_maps_parse(text, maps), "/proc/%d/maps", pid);
}

DEFINE_ORDER(compare_starts, struct mapping, start)

bool host_maps_sort(struct host_maps *maps)
{
	uint64_t end = 0;

	vec_sort(&maps->list, compare_starts);
	vec_each(mapping, &maps->list) {
		if (mapping->start < end || mapping->end <= mapping->start) {
			maps->list.count = 0;
			return false;
		}
		end = mapping->end;
	}
	return true;
}

void host_maps_deinit(struct host_maps *maps)
{
	free(maps->list.items);
	free(maps->text);
	*maps = (struct host_maps){ 0 };
}

const struct mapping *host_maps_find(const struct host_maps *maps, uint64_t address)
{
	const struct mapping *mapping = vec_floor(&maps->list, start, address);

	return mapping && address < mapping->end ? mapping : NULL;
}

bool host_maps_use_gpu(const struct host_maps *maps)
{
	return vec_find(mapping, &maps->list,
			mapping->kind == MAPPING_GPU || mapping->kind == MAPPING_GPU_CONTROL);
}
