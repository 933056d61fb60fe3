#include "schema/nvidia/cubin.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/cursor.h"
#include "schema/base/text.h"

enum {
	R_CUDA_ABS32_LO_32 = 56,
	R_CUDA_ABS32_HI_32 = 57,
	R_CUDA_ABS47_34 = 58,
	R_CUDA_ABS55_16_34 = 75,
};

/* The records of a section .nv.info.KERNEL. */
enum {
	INFO_WITH_SIZE = 4,
	INFO_PARAMETER_RANGE = 0xa,
	INFO_PARAMETER = 0x17,
	INFO_LARGE_PARAMETER = 0x45
};

static struct error *damaged(void)
{
	return error_new("its cubin is damaged");
}

struct address_range cubin_section_bytes(const struct cubin *cubin, const Elf64_Shdr *section)
{
	return (struct address_range){ cubin->file.start + section->sh_offset,
				       section->sh_type == SHT_NOBITS ? 0 : section->sh_size };
}

/* Returns its bytes and a terminator, for the caller to free; or NULL. */
static void *read_section(const struct cubin *cubin, const Elf64_Shdr *section, size_t *size)
{
	struct address_range bytes =
		section ? cubin_section_bytes(cubin, section) : (struct address_range){ 0 };

	*size = 0;
	if (!section || bytes.size > CUBIN_TABLE_LIMIT)
		return NULL;

	AUTO_FREE char *data = xmalloc(bytes.size + 1);

	if (!memory_read(cubin->memory, bytes.start, data, bytes.size))
		return NULL;
	data[bytes.size] = '\0';
	*size = bytes.size;
	return TAKE(data);
}

static const Elf64_Shdr *section_at(const struct cubin *cubin, uint64_t number)
{
	return number && number < cubin->sections.count ? &cubin->sections.items[number] : NULL;
}

struct error *cubin_open(struct memory *memory, struct address_range file, struct cubin *cubin)
{
	Elf64_Ehdr *header = &cubin->header;
	Elf64_Shdr first;

	cubin->memory = memory;
	cubin->file = file;
	if (file.size < sizeof(*header) ||
	    !memory_read(memory, file.start, header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_CUDA ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    !memory_read(memory, file.start + header->e_shoff, &first, sizeof(first)))
		return damaged();

	uint64_t count = header->e_shnum ?: first.sh_size;

	if (!count || count > CUBIN_SECTION_LIMIT ||
	    !range_fits(header->e_shoff, count * sizeof(first), file.size) ||
	    !memory_read(memory, file.start + header->e_shoff, vec_extend(&cubin->sections, count),
			 count * sizeof(first)))
		return damaged();
	/* Some sections of NVIDIA's own types claim bytes that they do not have. */
	vec_each(section, &cubin->sections)
		if (!range_fits(section->sh_offset, section->sh_size, file.size))
			section->sh_type = SHT_NOBITS;
	cubin->names = read_section(cubin,
				    section_at(cubin, header->e_shstrndx == SHN_XINDEX ?
							      first.sh_link :
							      header->e_shstrndx),
				    &cubin->names_size);
	return cubin->names ? NULL : damaged();
}

struct error *cubin_read_symbols(struct cubin *cubin)
{
	size_t size;

	cubin->symbols.items = read_section(cubin, cubin_find_section(cubin, ".symtab"), &size);
	cubin->symbols.count = size / sizeof(Elf64_Sym);
	return cubin->symbols.items ? NULL : damaged();
}

void cubin_deinit(struct cubin *cubin)
{
	free(cubin->sections.items);
	free(cubin->names);
	free(cubin->symbols.items);
}

const char *cubin_section_name(const struct cubin *cubin, const Elf64_Shdr *section)
{
	return cubin->names + MIN(section->sh_name, cubin->names_size);
}

const Elf64_Shdr *cubin_find_section(const struct cubin *cubin, const char *name)
{
	return vec_find(section, &cubin->sections,
			!strcmp(cubin_section_name(cubin, section), name));
}

uint64_t cubin_identity(const struct cubin *cubin)
{
	const Elf64_Shdr *lines = cubin_find_section(cubin, ".debug_line");
	size_t size;
	AUTO_FREE char *names = read_section(cubin, cubin_find_section(cubin, ".strtab"), &size);

	return hash_bytes(lines ? lines->sh_size : 0, names ?: "", size);
}

static uint64_t relocated_operand(const struct cubin *cubin, uint64_t info, uint64_t addend)
{
	uint64_t symbol = ELF64_R_SYM(info);
	uint64_t base = symbol < cubin->symbols.count ? cubin->symbols.items[symbol].st_value : 0;

	/* The driver supplies printf and the like, and does not say where. */
	if (!base)
		return CUDA_UNKNOWN_RELOCATION;
	switch (ELF64_R_TYPE(info)) {
	case R_CUDA_ABS32_LO_32:
		return (uint64_t)(uint32_t)(base + addend) + 1;
	case R_CUDA_ABS32_HI_32:
		return ((base + addend) >> 32) + 1;
	case R_CUDA_ABS47_34:
	case R_CUDA_ABS55_16_34:
		return base + addend + 1;
	default:
		return CUDA_UNKNOWN_RELOCATION;
	}
}

void cubin_add_relocations(const struct cubin *cubin, struct map *relocations)
{
	uint64_t left = cubin->file.size; /* in case sections overlap */

	vec_each(section, &cubin->sections) {
		const Elf64_Shdr *code = section_at(cubin, section->sh_info);
		size_t size;

		if ((section->sh_type != SHT_RELA && section->sh_type != SHT_REL) || !code ||
		    !cubin_is_loaded_code(code) || section->sh_size > left)
			continue;
		left -= section->sh_size;

		AUTO_FREE void *bytes = read_section(cubin, section, &size);

		for (struct cursor c = cursor_over(bytes, size); cursor_left(&c) && !c.failed;) {
			uint64_t offset = cursor_u64(&c), info = cursor_u64(&c);
			uint64_t addend = section->sh_type == SHT_RELA ? cursor_u64(&c) : 0;

			if (!c.failed && ELF64_R_TYPE(info))
				map_put(relocations, code->sh_addr + offset,
					relocated_operand(cubin, info, addend));
		}
	}
}

DEFINE_ORDER(compare_offsets, struct kernel_argument, offset)

const Elf64_Shdr *cubin_find_kernel_section(const struct cubin *cubin, uint64_t entry,
					    const char *prefix)
{
	vec_each(section, &cubin->sections) {
		const Elf64_Shdr *code = section_at(cubin, section->sh_info);

		if (code && code->sh_addr == entry && cubin_is_loaded_code(code) &&
		    text_starts_with(cubin_section_name(cubin, section), prefix))
			return section;
	}
	return NULL;
}

static void *read_kernel_info(const struct cubin *cubin, uint64_t entry, size_t *size)
{
	return read_section(cubin, cubin_find_kernel_section(cubin, entry, ".nv.info."), size);
}

/* RECORD gets what follows its first word, which names a symbol or is 0. */
static bool next_record(struct cursor *records, uint8_t *attribute, struct cursor *record)
{
	uint8_t format = cursor_u8(records);

	*attribute = cursor_u8(records);

	uint16_t value = cursor_u16(records);

	*record = cursor_slice(records, format == INFO_WITH_SIZE ? value : 0);
	cursor_u32(record);
	return !records->failed;
}

void cubin_read_parameters(const struct cubin *cubin, uint64_t entry, struct kernel_info *kernel)
{
	size_t size;
	AUTO_FREE void *bytes = read_kernel_info(cubin, entry, &size);
	uint8_t attribute;

	for (struct cursor records = cursor_over(bytes, size), record;
	     next_record(&records, &attribute, &record);) {
		uint32_t offset = cursor_u32(&record) >> 16, details = cursor_u32(&record);

		if (!record.failed &&
		    (attribute == INFO_PARAMETER || attribute == INFO_LARGE_PARAMETER))
			vec_push(&kernel->arguments,
				 { .kind = "by_value",
				   .offset = offset,
				   .size = attribute == INFO_PARAMETER ? details >> 18 :
									 (uint16_t)details });
	}
	vec_sort(&kernel->arguments, compare_offsets);
}

struct address_range cubin_parameter_range(const struct cubin *cubin, uint64_t entry)
{
	size_t size;
	AUTO_FREE void *bytes = read_kernel_info(cubin, entry, &size);
	uint8_t attribute;

	for (struct cursor records = cursor_over(bytes, size), record;
	     next_record(&records, &attribute, &record);) {
		uint32_t range = cursor_u32(&record);

		if (attribute == INFO_PARAMETER_RANGE)
			return (struct address_range){ (uint16_t)range, range >> 16 };
	}
	return (struct address_range){ 0 };
}

/* A code object in the making. */
struct summary_file {
	VEC(uint8_t) bytes;
	VEC(char) names;
	VEC(Elf64_Shdr) sections;
};

static void append(struct summary_file *file, const void *data, size_t size)
{
	size_t padding = align_up(size, sizeof(uint64_t)) - size;

	if (size)
		memcpy(vec_extend(&file->bytes, size), data, size);
	if (padding)
		memset(vec_extend(&file->bytes, padding), 0, padding);
}

/* With no DATA, it is the table of names. */
static void add_section(struct summary_file *file, const char *name, uint32_t type,
			const void *data, size_t size)
{
	Elf64_Shdr header = { (uint32_t)file->names.count, type, .sh_offset = file->bytes.count,
			      .sh_addralign = 1 };

	memcpy(vec_extend(&file->names, strlen(name) + 1), name, strlen(name) + 1);
	header.sh_size = data ? size : file->names.count;
	append(file, data ?: file->names.items, header.sh_size);
	vec_push(&file->sections, header);
}

/* A function that is not inlined may lie inside its kernel, under the name $kernel$function. */
static void add_symbols(struct summary_file *file, const struct cubin *cubin, const char *names,
			size_t names_size)
{
	VEC(Elf64_Sym) kept = { 0 };

	vec_push(&kept, { 0 });
	vec_each(symbol, &cubin->symbols) {
		const Elf64_Shdr *section = section_at(cubin, symbol->st_shndx);
		bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;

		if (!symbol->st_value || symbol->st_name >= names_size ||
		    (is_function && section && !section->sh_addr))
			continue;

		const char *name = names + symbol->st_name;
		const char *inner = is_function && *name == '$' ? strchr(name + 1, '$') : NULL;

		vec_push(&kept, *symbol)->st_name += inner ? (uint32_t)(inner + 1 - name) : 0;
	}
	add_section(file, ".symtab", SHT_PROGBITS, kept.items, kept.count * sizeof(Elf64_Sym));
	add_section(file, ".strtab", SHT_STRTAB, names, names_size);
	free(kept.items);
}

struct error *cubin_summarise(const struct cubin *cubin, void **bytes, size_t *size)
{
	static const char *const debug_sections[] = { ".debug_info", ".debug_abbrev", ".debug_line",
						      ".debug_str", ".debug_ranges" };
	struct {
		Elf64_Ehdr elf;
		Elf64_Phdr segment;
	} headers = { cubin->header, { PT_LOAD, PF_R | PF_X, .p_memsz = UINT64_MAX } };
	struct summary_file file = { 0 };
	size_t part_size;
	AUTO_FREE char *names =
		read_section(cubin, cubin_find_section(cubin, ".strtab"), &part_size);

	if (!names)
		return damaged();
	append(&file, &headers, sizeof(headers));
	vec_push(&file.sections, { 0 });
	vec_push(&file.names, 0);
	add_symbols(&file, cubin, names, part_size);
	for (size_t i = 0; i < COUNT_OF(debug_sections); i++) {
		AUTO_FREE void *part = read_section(
			cubin, cubin_find_section(cubin, debug_sections[i]), &part_size);

		if (part)
			add_section(&file, debug_sections[i], SHT_PROGBITS, part, part_size);
	}
	add_section(&file, ".shstrtab", SHT_STRTAB, NULL, 0);
	headers.elf.e_phoff = sizeof(headers.elf);
	headers.elf.e_phentsize = sizeof(headers.segment);
	headers.elf.e_phnum = 1;
	headers.elf.e_shoff = file.bytes.count;
	headers.elf.e_shnum = (uint16_t)file.sections.count;
	headers.elf.e_shstrndx = (uint16_t)(file.sections.count - 1);
	append(&file, file.sections.items, file.sections.count * sizeof(Elf64_Shdr));
	*bytes = memcpy(file.bytes.items, &headers, sizeof(headers));
	*size = file.bytes.count;
	free(file.names.items);
	free(file.sections.items);
	return NULL;
}
