#include "schema/host/modules.h"

#include <string.h>

#include "schema/base/search.h"
#include "schema/dwarf/names.h"
#include "schema/host/files.h"
#include "schema/host/proc.h"

/* Reading a mapped data file could mean a wait for its file server, so most are ruled out first. */
static bool may_begin_module(const struct host_maps *maps, const struct mapping *first)
{
	const struct mapping *end = maps->list.items + maps->list.count;

	if (first->kind == MAPPING_VDSO)
		return true;
	if (first->kind != MAPPING_FILE || first->offset || first->is_shared)
		return false;
	for (const struct mapping *next = first; next < end && next - first < 4; next++)
		if (next->flags & PF_X)
			return true;
	return false;
}

/* Runtimes also map whole ELF files just to read them. A file was really loaded only if its last
 * segment is where its program headers say. */
static bool is_placed_by_loader(const struct host_maps *maps, const struct mapping *first,
				const struct loaded_elf *loaded)
{
	const Elf64_Phdr *last = loaded_elf_segment(loaded, PT_LOAD);
	uint64_t address = last ? loaded->proof.bias + last->p_vaddr : 0;
	const struct mapping *mapping = host_maps_find(maps, address);

	return first->kind == MAPPING_VDSO ||
	       (last && mapping && strcmp(mapping->path, first->path) == 0 &&
		mapping->offset + (address - mapping->start) == last->p_offset);
}

static bool read_module(const struct host_maps *maps, const struct mapping *first,
			struct memory *memory, struct search_roots *roots,
			struct host_module *module)
{
	struct loaded_elf loaded;

	if (!loaded_elf_read(memory, first->start, &loaded) ||
	    !is_placed_by_loader(maps, first, &loaded))
		return false;
	*module = (struct host_module){
		.path = xstrdup(first->path),
		.start = loaded.start,
		.end = loaded.end,
		.bias = loaded.proof.bias,
		.build_id = loaded.proof.build_id,
		.files = module_files_create(roots, &loaded.proof),
	};
	module->name = basename(module->path);
	return true;
}

static bool take_known_module(struct host_modules *known, const struct mapping *first,
			      struct host_module *module)
{
	struct host_module *same = host_module_at(known, first->start);

	if (!same || same->start != first->start || strcmp(same->path, first->path) != 0)
		return false;
	*module = *same;
	same->path = NULL;
	same->files = NULL;
	return true;
}

/* PID is 0 for a core. */
static void list_modules(struct host_modules *modules, pid_t pid, const struct host_maps *maps,
			 struct memory *memory)
{
	CLEANUP(host_modules_deinit) struct host_modules known = *modules;
	uint64_t end = 0;

	*modules = (struct host_modules){ .roots = TAKE(known.roots),
					  .entry_point = known.entry_point };
	vec_each(first, &maps->list) {
		struct host_module module;

		if (first->start < end || modules->list.count == HOST_MODULE_LIMIT ||
		    !may_begin_module(maps, first))
			continue;
		if (!take_known_module(&known, first, &module)) {
			if (!read_module(maps, first, memory, modules->roots, &module))
				continue;
			if (pid)
				host_module_hold(&module, pid, first, memory);
		}
		vec_push(&modules->list, module);
		end = module.end;
	}
}

void host_modules_update(struct host_modules *modules, pid_t pid, const struct host_maps *maps,
			 struct memory *memory)
{
	pid_t tid = proc_live_thread(pid);

	if (!modules->roots)
		modules->roots = search_roots_of_process(tid);
	list_modules(modules, tid ? tid : pid, maps, memory);
}

void host_modules_from_core(struct host_modules *modules, const struct host_maps *maps,
			    struct memory *memory, const struct file_search *search)
{
	*modules = (struct host_modules){ .roots = search_roots_of_core(search, memory) };
	list_modules(modules, 0, maps, memory);
}

void host_modules_deinit(struct host_modules *modules)
{
	vec_each(module, &modules->list) {
		module_files_destroy(module->files);
		free(module->path);
	}
	free(modules->list.items);
	search_roots_destroy(modules->roots);
	*modules = (struct host_modules){ 0 };
}

struct host_module *host_module_at(const struct host_modules *modules, uint64_t address)
{
	struct host_module *module = vec_floor(&modules->list, start, address);

	return module && address < module->end ? module : NULL;
}

bool host_module_find_symbol(struct host_module *module, const char *name,
			     struct host_symbol *symbol)
{
	size_t length = strlen(name);
	struct host_symbol each;
	bool found = false;

	for (size_t position = 0; host_module_next_symbol(module, &position, &each);) {
		if (each.name[0] != name[0] || strncmp(each.name, name, length) != 0 ||
		    (each.name[length] && each.name[length] != '@'))
			continue;
		if (!found || each.binding != STB_LOCAL)
			*symbol = each;
		found = true;
		if (each.binding != STB_LOCAL)
			break;
	}
	return found;
}

bool host_find_symbol(const struct host_modules *modules, const char *name,
		      struct host_symbol *symbol)
{
	struct host_module *program = host_module_at(modules, modules->entry_point);

	if (program && host_module_find_symbol(program, name, symbol))
		return true;
	return vec_find(module, &modules->list,
			module != program && host_module_find_symbol(module, name, symbol));
}

char *host_variable_name(const struct host_modules *modules, uint64_t address)
{
	struct host_module *module = host_module_at(modules, address);
	struct host_symbol symbol;

	for (size_t position = 0; module && host_module_next_symbol(module, &position, &symbol);) {
		if (symbol.type != STT_OBJECT || address - symbol.address >= symbol.size)
			continue;

		AUTO_FREE char *name = name_demangle(symbol.name);

		return address == symbol.address ?
			       TAKE(name) :
			       xasprintf("%s+0x%lx", name, address - symbol.address);
	}
	return NULL;
}
