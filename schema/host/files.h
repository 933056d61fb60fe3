/* A module's binary and debug files, which open on first use. */
#pragma once

#include <elf.h>

#include "schema/host/search.h"

enum {
	MODULE_SEGMENT_LIMIT = 64,
	MEMORY_IMAGE_LIMIT = 1 << 29, /* for all of a process's modules */
	LOADS_OF_ONE_FILE_LIMIT = 16, /* glibc's limit on dlmopen namespaces */
};

/* What a process's memory shows of an ELF file that is loaded there. */
struct loaded_elf {
	Elf64_Ehdr header;
	Elf64_Phdr segments[MODULE_SEGMENT_LIMIT];
	uint64_t start, end;
	struct file_proof proof;
};

/* False unless a program or library has its header at START. */
bool loaded_elf_read(struct memory *memory, uint64_t start, struct loaded_elf *loaded);
/* The last segment of this type that has bytes in the file, or NULL. */
const Elf64_Phdr *loaded_elf_segment(const struct loaded_elf *loaded, uint32_t type);

struct module_files *module_files_create(struct search_roots *roots,
					 const struct file_proof *proof);
/* For names and lines only, which a debug file gives without its binary. */
struct module_files *module_files_for_names(struct search_roots *roots, const struct build_id *id);
void module_files_destroy(struct module_files *files);

/* Opens the binary now, while the process and its memory are there. */
void host_module_hold(struct host_module *module, pid_t pid, const struct mapping *first,
		      struct memory *memory);
bool host_module_has_binary(struct host_module *module);
/* False for the C library of a live process. It is in every stack, its lines say little of a hang,
 * and to inflate its debug file takes ten times as long as the rest of a capture. */
bool host_module_wants_lines(const struct host_module *module);
/* SIZE bytes of its code, from its file; or NULL. */
const uint8_t *host_module_code(struct host_module *module, uint64_t address, size_t size);
/* The call frame rules at an address in the process, or NULL. The caller frees them. */
Dwarf_Frame *host_module_rules_at(struct host_module *module, uint64_t address);
