#include "schema/host/files.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "schema/base/bits.h"
#include "schema/base/elf_note.h"
#include "schema/base/map.h"
#include "schema/base/text.h"
#include "schema/dump/format.h"
#include "schema/gpu/machines.h"

enum { NOTES_SIZE_LIMIT = 4096 };

struct module_files {
	struct search_roots *roots;
	struct file_proof proof;
	bool is_for_names, sought_binary, sought_debug, sought_dwarf, sought_symbols;
	struct found_file binary, debug, shared_debug;
	void *image; /* the binary's bytes, if they came from memory */
	Dwarf_CFI *cfi;
	Dwarf *dwarf, *shared_dwarf;
	/* libdwfl merges .symtab, .dynsym and MiniDebugInfo. It opens only what we hand it. */
	Dwfl *session;
	Dwfl_Module *symbols;
	size_t symbol_count;
};

static struct build_id read_build_id(struct memory *memory, uint64_t address,
				     const Elf64_Phdr *segment)
{
	uint8_t bytes[NOTES_SIZE_LIMIT];
	uint64_t alignment = segment->p_align == 8 ? 8 : 4;
	struct cursor notes = cursor_over(
		bytes, memory->read(memory, address, bytes, MIN(segment->p_filesz, sizeof(bytes))));

	for (struct elf_note note; elf_note_next(&notes, alignment, &note);)
		if (elf_note_is(&note, ELF_NOTE_GNU, NT_GNU_BUILD_ID))
			return build_id_from(note.data.data, (ssize_t)note.data.size);
	return (struct build_id){ 0 };
}

static bool is_loadable(const Elf64_Ehdr *header)
{
	return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
	       (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
	       !machine_is_gpu(header->e_machine) && header->e_phentsize == sizeof(Elf64_Phdr) &&
	       header->e_phnum <= MODULE_SEGMENT_LIMIT;
}

/* False unless the segments rise and do not overlap. */
static bool find_extent(struct loaded_elf *loaded)
{
	bool is_first = true;

	for (unsigned i = 0; i < loaded->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &loaded->segments[i];

		if (segment->p_type != PT_LOAD)
			continue;
		if (is_first)
			loaded->proof.bias = loaded->start - (segment->p_vaddr - segment->p_offset);
		is_first = false;

		uint64_t start = loaded->proof.bias + segment->p_vaddr;

		if (start < loaded->end || segment->p_filesz > segment->p_memsz ||
		    __builtin_add_overflow(start, segment->p_memsz, &loaded->end))
			return false;
	}
	return loaded->end > loaded->start;
}

bool loaded_elf_read(struct memory *memory, uint64_t start, struct loaded_elf *loaded)
{
	uint8_t page[DUMP_PAGE_SIZE];

	*loaded = (struct loaded_elf){ .start = start, .end = start };
	if (!memory_read(memory, start, page, sizeof(page)))
		return false;
	memcpy(&loaded->header, page, sizeof(loaded->header));
	if (!is_loadable(&loaded->header) ||
	    !memory_read(memory, start + loaded->header.e_phoff, loaded->segments,
			 loaded->header.e_phnum * sizeof(Elf64_Phdr)) ||
	    !find_extent(loaded))
		return false;
	loaded->proof.first_page_hash = hash_bytes(0, page, sizeof(page));
	for (unsigned i = 0; i < loaded->header.e_phnum && !loaded->proof.build_id.size; i++) {
		const Elf64_Phdr *segment = &loaded->segments[i];

		if (segment->p_type == PT_NOTE)
			loaded->proof.build_id = read_build_id(
				memory, loaded->proof.bias + segment->p_vaddr, segment);
	}
	return true;
}

const Elf64_Phdr *loaded_elf_segment(const struct loaded_elf *loaded, uint32_t type)
{
	for (unsigned i = loaded->header.e_phnum; i-- > 0;)
		if (loaded->segments[i].p_type == type && loaded->segments[i].p_filesz)
			return &loaded->segments[i];
	return NULL;
}

/* Most cores leave out code. This check finds that out without reading the whole module. */
static bool segments_end_in(struct memory *memory, const struct loaded_elf *loaded)
{
	for (unsigned i = 0; i < loaded->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &loaded->segments[i];
		uint64_t end = loaded->proof.bias + segment->p_vaddr + segment->p_filesz;

		if (segment->p_type == PT_LOAD && segment->p_filesz &&
		    !memory_read(memory, end - 1, &(uint8_t){ 0 }, 1))
			return false;
	}
	return true;
}

/* The loaded segments hold the dynamic symbols and the call frame rules. That serves for the vDSO,
 * and for a deleted library when only root may open /proc/PID/map_files. */
static void rebuild_from_memory(struct host_module *module, struct memory *memory)
{
	struct loaded_elf loaded;
	const Elf64_Phdr *last = loaded_elf_read(memory, module->start, &loaded) ?
					 loaded_elf_segment(&loaded, PT_LOAD) :
					 NULL;

	if (!last || last->p_offset > MEMORY_IMAGE_LIMIT || last->p_filesz > MEMORY_IMAGE_LIMIT)
		return;

	size_t size = MAX(last->p_offset + last->p_filesz, sizeof(loaded.header));

	if (!segments_end_in(memory, &loaded) ||
	    atomic_fetch_add(&module->files->roots->image_bytes, size) + size > MEMORY_IMAGE_LIMIT)
		return;

	AUTO_FREE char *image = xcalloc(size, 1);

	for (const Elf64_Phdr *segment = loaded.segments; segment <= last; segment++)
		if (segment->p_type == PT_LOAD &&
		    (segment->p_offset > size || segment->p_filesz > size - segment->p_offset ||
		     !memory_read(memory, module->bias + segment->p_vaddr,
				  image + segment->p_offset, segment->p_filesz)))
			return;
	loaded.header.e_shoff = loaded.header.e_shnum = loaded.header.e_shstrndx = 0;
	memcpy(image, &loaded.header, sizeof(loaded.header));
	module->files->binary.elf = elf_memory(image, size);
	module->files->image = TAKE(image);
}

struct module_files *module_files_create(struct search_roots *roots, const struct file_proof *proof)
{
	struct module_files *files = xcalloc(1, sizeof(*files));
	const struct build_id *id = &proof->build_id;
	uint64_t key = id->size ? hash_bytes(0, id->bytes, id->size) : proof->first_page_hash;
	uint64_t loads = map_get(&roots->load_counts, key) + 1;

	map_put(&roots->load_counts, key, loads);
	files->roots = roots;
	files->proof = *proof;
	files->sought_binary = loads > LOADS_OF_ONE_FILE_LIMIT;
	return files;
}

struct module_files *module_files_for_names(struct search_roots *roots, const struct build_id *id)
{
	struct module_files *files =
		module_files_create(roots, &(struct file_proof){ .build_id = *id });

	files->is_for_names = true;
	files->sought_binary |= !id->size;
	return files;
}

void module_files_destroy(struct module_files *files)
{
	if (!files)
		return;
	dwarf_cfi_end(files->cfi);
	dwarf_end(files->dwarf);
	dwarf_end(files->shared_dwarf);
	dwfl_end(files->session);
	found_file_deinit(&files->binary);
	found_file_deinit(&files->debug);
	found_file_deinit(&files->shared_debug);
	free(files->image);
	free(files);
}

static void seek_binary(struct host_module *module, struct memory *memory)
{
	struct module_files *files = module->files;

	files->sought_binary = true;
	if (!files->binary.elf && module->path[0] == '/')
		files->binary = search_binary(files->roots, module->path, &files->proof);
	if (!files->binary.elf && files->is_for_names)
		files->binary =
			search_debug_file_by_id(files->roots, module->path, &module->build_id);
	if (!files->binary.elf && memory)
		rebuild_from_memory(module, memory);
}

void host_module_hold(struct host_module *module, pid_t pid, const struct mapping *first,
		      struct memory *memory)
{
	struct module_files *files = module->files;
	AUTO_FREE char *mapped =
		xasprintf("/proc/%d/map_files/%lx-%lx", pid, first->start, first->end);
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", pid);

	files->binary = search_at(files->roots, mapped, &files->proof);
	if (!files->binary.elf && first->is_deleted)
		files->binary = search_at(files->roots, program, &files->proof);
	seek_binary(module, memory);
}

static Elf *binary_of(struct host_module *module)
{
	if (!module->files->sought_binary)
		seek_binary(module, module->files->roots->core);
	return module->files->binary.elf;
}

bool host_module_has_binary(struct host_module *module)
{
	return binary_of(module);
}

/* The binary itself, if it has DWARF or there is nothing better. */
static const struct found_file *debug_file_of(struct host_module *module)
{
	struct module_files *files = module->files;
	Elf *binary = binary_of(module);

	if (!files->sought_debug && binary && !elf_section_named(binary, ".debug_info"))
		files->debug = search_debug_file(files->roots, module->path, binary);
	files->sought_debug = true;
	return files->debug.elf ? &files->debug : &files->binary;
}

/* False if the DWARF needs a file that is missing. libdw would go on to open that by name. */
static bool attach_shared_dwarf(struct module_files *files, const char *owner)
{
	const char *link;
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(files->dwarf, &link, &bytes);

	if (size <= 0)
		return size == 0;

	struct build_id id = build_id_from(bytes, size);

	files->shared_debug = search_shared_debug_file(files->roots, owner, link, &id);
	if (files->shared_debug.elf)
		files->shared_dwarf = dwarf_begin_elf(files->shared_debug.elf, DWARF_C_READ, NULL);
	dwarf_setalt(files->dwarf, files->shared_dwarf);
	return files->shared_dwarf;
}

Dwarf *host_module_dwarf(struct host_module *module, uint64_t *bias)
{
	struct module_files *files = module->files;
	const struct found_file *file = debug_file_of(module);

	if (!files->sought_dwarf && file->path) {
		files->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		if (files->dwarf && !attach_shared_dwarf(files, file->path))
			dwarf_end(TAKE(files->dwarf));
	}
	files->sought_dwarf = true;
	*bias = module->bias;
	return files->dwarf;
}

bool host_module_wants_lines(const struct host_module *module)
{
	static const char *const c_library[] = { "libc.so", "libc-2.", "libpthread", "ld-linux",
						 "ld-2." };

	for (size_t i = 0; i < COUNT_OF(c_library) && module->files->roots->is_live; i++)
		if (text_starts_with(module->name, c_library[i]))
			return false;
	return true;
}

const uint8_t *host_module_code(struct host_module *module, uint64_t address, size_t size)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(binary_of(module), &file_size);
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(binary_of(module), i, &segment); i++) {
		uint64_t offset = address - module->bias - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    segment.p_offset <= file_size &&
		    segment.p_filesz <= file_size - segment.p_offset && offset < segment.p_filesz &&
		    size <= segment.p_filesz - offset)
			return (const uint8_t *)file + segment.p_offset + offset;
	}
	return NULL;
}

Dwarf_Frame *host_module_rules_at(struct host_module *module, uint64_t address)
{
	struct module_files *files = module->files;
	Dwarf_Frame *rules = NULL;
	uint64_t bias;

	if (!binary_of(module))
		return NULL;
	if (!files->cfi)
		files->cfi = dwarf_getcfi_elf(files->binary.elf);
	if (dwarf_cfi_addrframe(files->cfi, address - module->bias, &rules) == 0)
		return rules;
	if (!elf_section_named(debug_file_of(module)->elf, ".debug_frame"))
		return NULL;

	Dwarf_CFI *debug_frame = dwarf_getcfi(host_module_dwarf(module, &bias));

	return dwarf_cfi_addrframe(debug_frame, address - bias, &rules) == 0 ? rules : NULL;
}

/* Compressed string tables, and files without section headers, cannot be searched. */
static bool file_may_name(Elf *elf, const char *text)
{
	bool has_names = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

		if (!names || !names->d_buf || names->d_type != ELF_T_BYTE ||
		    memmem(names->d_buf, names->d_size, text, strlen(text)))
			return true;
		has_names = true;
	}
	return !has_names || elf_section_named(elf, ".gnu_debugdata");
}

bool host_module_may_name(struct host_module *module, const char *text)
{
	Elf *binary = binary_of(module), *debug = debug_file_of(module)->elf;

	return binary &&
	       (file_may_name(binary, text) || (debug != binary && file_may_name(debug, text)));
}

#define UNUSED __attribute__((unused))

static int hand_over_binary(UNUSED Dwfl_Module *symbols, void **module, UNUSED const char *name,
			    UNUSED Dwarf_Addr base, UNUSED char **path, Elf **elf)
{
	/* This takes another reference to the same handle. */
	*elf = elf_begin(-1, ELF_C_READ, binary_of(*module));
	return -1;
}

static int hand_over_debug_file(UNUSED Dwfl_Module *symbols, void **module, UNUSED const char *name,
				UNUSED Dwarf_Addr base, UNUSED const char *binary_path,
				UNUSED const char *link, UNUSED GElf_Word crc, UNUSED char **path)
{
	const struct found_file *file = debug_file_of(*module);

	return file->elf == binary_of(*module) ? -1 : open(file->path, O_RDONLY | O_CLOEXEC);
}

static void load_symbols(struct host_module *module)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = hand_over_binary,
						  .find_debuginfo = hand_over_debug_file };
	struct module_files *files = module->files;
	void **context;

	files->sought_symbols = true;
	if (!binary_of(module))
		return;
	files->session = must_exist(dwfl_begin(&callbacks));
	files->symbols =
		must_exist(dwfl_report_module(files->session, "", module->start, module->end));
	dwfl_module_info(files->symbols, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = module;

	int count = dwfl_module_getsymtab(files->symbols);

	files->symbol_count = count > 0 ? (size_t)count : 0;
}

bool host_module_next_symbol(struct host_module *module, size_t *position,
			     struct host_symbol *symbol)
{
	struct module_files *files = module->files;

	if (!files->sought_symbols)
		load_symbols(module);
	while (*position < files->symbol_count) {
		GElf_Sym entry;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(files->symbols, (int)(*position)++,
							   &entry, &address, &section, NULL, NULL);

		if (name && entry.st_name && section != SHN_UNDEF && section != (GElf_Word)-1 &&
		    GELF_ST_TYPE(entry.st_info) != STT_FILE &&
		    GELF_ST_TYPE(entry.st_info) != STT_TLS) {
			*symbol = (struct host_symbol){ name,
							address,
							entry.st_size,
							GELF_ST_TYPE(entry.st_info),
							GELF_ST_BIND(entry.st_info),
							module };
			return true;
		}
	}
	return false;
}
