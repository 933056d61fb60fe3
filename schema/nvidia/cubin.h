/* Reads a relocated cubin. Each function is a section of its own, whose address is 0 until the
 * driver loads it. NCCL's cubin has 105 MB, so only what is asked for is read. */
#pragma once

#include <elf.h>

#include "schema/base/error.h"
#include "schema/base/map.h"
#include "schema/base/memory.h"
#include "schema/gpu/kernel.h"

enum { CUBIN_SECTION_LIMIT = 1 << 20, CUBIN_TABLE_LIMIT = 1 << 30 };

/* Every section lies within the file. */
struct cubin {
	struct memory *memory;
	struct address_range file;
	Elf64_Ehdr header;
	VEC(Elf64_Shdr) sections;
	char *names;
	size_t names_size;
	VEC(Elf64_Sym) symbols; /* after cubin_read_symbols() */
};

/* FILE is where MEMORY holds it. CUBIN starts as all zeros. */
MUST_CHECK struct error *cubin_open(struct memory *memory, struct address_range file,
				    struct cubin *cubin);
MUST_CHECK struct error *cubin_read_symbols(struct cubin *cubin);
void cubin_deinit(struct cubin *cubin);

static inline bool cubin_is_loaded_code(const Elf64_Shdr *section)
{
	return section->sh_flags & SHF_EXECINSTR && section->sh_addr && section->sh_size &&
	       section->sh_type != SHT_NOBITS;
}

const char *cubin_section_name(const struct cubin *cubin, const Elf64_Shdr *section);
/* NULL if there is none. */
const Elf64_Shdr *cubin_find_section(const struct cubin *cubin, const char *name);
/* Likewise, for a section such as .nv.info.KERNEL of the kernel that starts at ENTRY. */
const Elf64_Shdr *cubin_find_kernel_section(const struct cubin *cubin, uint64_t entry,
					    const char *prefix);
/* Where the memory holds the section's bytes. */
struct address_range cubin_section_bytes(const struct cubin *cubin, const Elf64_Shdr *section);

/* The same for one build wherever it is loaded, and whichever of its functions are kept. */
uint64_t cubin_identity(const struct cubin *cubin);

/* The rest need the symbols. */

/* Relocation gives symbols their addresses, but leaves the code that names them as it was. This
 * adds to RELOCATIONS, by the address of each such instruction, 1 more than its true operand. */
void cubin_add_relocations(const struct cubin *cubin, struct map *relocations);
#define CUDA_UNKNOWN_RELOCATION UINT64_MAX

/* Lists the parameters of the kernel that starts at ENTRY, by place and size. */
void cubin_read_parameters(const struct cubin *cubin, uint64_t entry, struct kernel_info *kernel);
/* Where constant bank 0 has them. */
struct address_range cubin_parameter_range(const struct cubin *cubin, uint64_t entry);

/* Makes a small code object, with the symbols of what is loaded and the debug information, but no
 * code. The caller frees it. */
MUST_CHECK struct error *cubin_summarise(const struct cubin *cubin, void **bytes, size_t *size);
