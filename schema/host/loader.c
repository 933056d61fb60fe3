#include "schema/host/loader.h"

#include <limits.h>
#include <link.h>

#include "schema/base/bits.h"
#include "schema/host/files.h"

enum { PIECE_SIZE_LIMIT = 1 << 16 };

/* NULL unless all of it can be read. */
static const void *copy(struct loader_copies *copies, struct memory *memory, uint64_t address,
			uint64_t size)
{
	AUTO_FREE void *bytes = size && size <= PIECE_SIZE_LIMIT ? xmalloc(size) : NULL;

	if (!bytes || !memory_read(memory, address, bytes, size))
		return NULL;
	return vec_push(&copies->list, { .start = address, .size = size, .data = TAKE(bytes) })
		->data;
}

static void copy_string(struct loader_copies *copies, struct memory *memory, uint64_t address)
{
	char text[PATH_MAX];

	copy(copies, memory, address,
	     strnlen(text, memory->read(memory, address, text, sizeof(text))) + 1);
}

static void copy_list(struct loader_copies *copies, struct memory *memory, uint64_t address)
{
	const struct r_debug *list = copy(copies, memory, address, sizeof(*list));
	const void *next = list ? list->r_map : NULL;

	for (unsigned count = 0; next && count < HOST_MODULE_LIMIT; count++) {
		const struct link_map *node = copy(copies, memory, (uintptr_t)next, sizeof(*node));

		if (!node)
			return;
		copy_string(copies, memory, (uintptr_t)node->l_name);
		next = node->l_next;
	}
}

/* The program's dynamic section points at the list. */
static void copy_from_program(struct loader_copies *copies, struct memory *memory,
			      const struct host_module *program)
{
	struct loaded_elf loaded;
	const Elf64_Phdr *segment = loaded_elf_read(memory, program->start, &loaded) ?
					    loaded_elf_segment(&loaded, PT_DYNAMIC) :
					    NULL;
	const Elf64_Dyn *entries = segment ? copy(copies, memory, program->bias + segment->p_vaddr,
						  segment->p_filesz) :
					     NULL;

	for (size_t i = 0; entries && i < segment->p_filesz / sizeof(*entries); i++)
		if (entries[i].d_tag == DT_DEBUG)
			copy_list(copies, memory, entries[i].d_un.d_ptr);
}

void loader_copies_take(struct loader_copies *copies, const struct host_modules *modules,
			struct memory *memory)
{
	const struct host_module *program = host_module_at(modules, modules->entry_point);

	/* A file's first page has its build id. The vDSO has no file. */
	vec_each(module, &modules->list) {
		uint64_t size = module->path[0] == '/' ? 1 : module->end - module->start;

		copy(copies, memory, module->start, align_up(size, DUMP_PAGE_SIZE));
	}
	if (program)
		copy_from_program(copies, memory, program);
}

void loader_copies_deinit(struct loader_copies *copies)
{
	vec_each(range, &copies->list)
		free((void *)range->data);
	free(copies->list.items);
}
