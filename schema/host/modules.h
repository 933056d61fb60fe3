/* The program and libraries of a process. Symbols and DWARF load on first use. One thread at a
 * time may use a module. */
#pragma once

#include <elfutils/libdw.h>

#include "schema/base/memory.h"
#include "schema/host/maps.h"

enum { HOST_MODULE_LIMIT = 1 << 14, BUILD_ID_LIMIT = 64 };

/* Where to look for binaries and debug files, beside the paths that a process names and
 * /usr/lib/debug. A file is used only if its build id or content matches. */
struct file_search {
	const char *sysroot; /* or NULL */
	VEC(const char *) debug_dirs;
	bool use_debuginfod;
	/* May be NULL. Hears, on any thread, that an offered file fitted, or else why it did not.
	 */
	void (*note_offer)(const struct file_search *search, const char *path,
			   const char *complaint);
};

struct build_id {
	size_t size; /* 0 if there is none */
	uint8_t bytes[BUILD_ID_LIMIT];
};

struct host_module {
	char *path;	  /* as the process sees it */
	const char *name; /* the last part of the path */
	uint64_t start, end;
	uint64_t bias; /* an address in the process, less the same one in the file */
	struct build_id build_id;
	struct module_files *files;
};

struct host_modules {
	VEC(struct host_module) list; /* by address */
	struct search_roots *roots;
	uint64_t entry_point; /* tells the program from its libraries; 0 if unknown */
};

/* Adds the modules in MAPS that are not there yet, and drops those that have gone. It holds their
 * files, so they stay usable after the process ends. Pointers to modules do not survive it. */
void host_modules_update(struct host_modules *modules, pid_t pid, const struct host_maps *maps,
			 struct memory *memory);
/* For a core. SEARCH must outlive the modules, and MEMORY their use. */
void host_modules_from_core(struct host_modules *modules, const struct host_maps *maps,
			    struct memory *memory, const struct file_search *search);
void host_modules_deinit(struct host_modules *modules);

/* The module that holds ADDRESS, or NULL. */
struct host_module *host_module_at(const struct host_modules *modules, uint64_t address);
/* NULL if there is none. Add *BIAS to its addresses. */
Dwarf *host_module_dwarf(struct host_module *module, uint64_t *bias);

struct host_symbol {
	const char *name;	/* mangled */
	uint64_t address, size; /* in the process */
	uint8_t type, binding;	/* STT_ and STB_ values */
	struct host_module *module;
};

/* A quick search of the string tables. False only if no symbol's name contains TEXT. */
bool host_module_may_name(struct host_module *module, const char *text);
/* Steps through the defined symbols, local ones too. *POSITION starts at 0. */
bool host_module_next_symbol(struct host_module *module, size_t *position,
			     struct host_symbol *symbol);
/* Each is one pass over the symbols, so find a module once and then ask only it. The program is
 * asked first, since it holds the live copy of a library's variable that it refers to. */
bool host_module_find_symbol(struct host_module *module, const char *name,
			     struct host_symbol *symbol);
bool host_find_symbol(const struct host_modules *modules, const char *name,
		      struct host_symbol *symbol);
/* Such as "queue_lock" or "table+0x40"; NULL if ADDRESS is in no variable that has a symbol. */
char *host_variable_name(const struct host_modules *modules, uint64_t address);
