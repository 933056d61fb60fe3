#include "schema/host/search.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/regular_file.h"
#include "schema/dump/format.h"
#include "schema/host/proc.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static const struct file_search no_search;

struct search_roots *search_roots_of_core(const struct file_search *search, struct memory *core)
{
	struct search_roots roots = { .search = search ? search : &no_search,
				      .root_fd = -1,
				      .core = core };

	elf_version(EV_CURRENT);
	if (roots.search->sysroot)
		roots.root = xstrdup(roots.search->sysroot);
	return xmemdup(&roots, sizeof(roots));
}

struct search_roots *search_roots_of_process(pid_t pid)
{
	struct search_roots *roots = search_roots_of_core(NULL, NULL);

	roots->is_live = true;
	roots->root_fd = proc_open(pid, "root", O_PATH);
	if (roots->root_fd >= 0)
		roots->root = xasprintf("/proc/self/fd/%d", roots->root_fd);
	return roots;
}

void search_roots_destroy(struct search_roots *roots)
{
	if (!roots)
		return;
	close_at(&roots->root_fd);
	map_deinit(&roots->load_counts);
	free(roots->root);
	free(roots);
}

struct build_id build_id_from(const void *bytes, ssize_t size)
{
	struct build_id id = { 0 };

	if (size >= 2 && size <= BUILD_ID_LIMIT) {
		id.size = (size_t)size;
		memcpy(id.bytes, bytes, id.size);
	}
	return id;
}

struct build_id build_id_parse(const char *text)
{
	size_t digits = text ? strspn(text, "0123456789abcdef") : 0;
	struct build_id id = { 0 };

	if (digits < 4 || digits > 2 * BUILD_ID_LIMIT || digits % 2 || text[digits])
		return id;
	for (; *text; text += 2)
		id.bytes[id.size++] =
			(uint8_t)strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	return id;
}

char *build_id_text(const struct build_id *id)
{
	char *text = id->size ? xmalloc(2 * id->size + 1) : NULL;

	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

static struct build_id build_id_of(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return build_id_from(bytes, size);
}

static uint32_t crc32_of(const uint8_t *bytes, size_t size)
{
	uint32_t table[256], crc = UINT32_MAX;

	for (uint32_t i = 0; i < COUNT_OF(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	return ~crc;
}

static bool core_agrees(struct memory *core, uint64_t address, const uint8_t *bytes, size_t size)
{
	uint8_t page[DUMP_PAGE_SIZE];

	for (size_t done = 0; done < size; done += sizeof(page)) {
		size_t known =
			core->read(core, address + done, page, MIN(sizeof(page), size - done));

		if (memcmp(page, bytes + done, known) != 0)
			return false;
	}
	return true;
}

static bool content_matches(const struct search_roots *roots, Elf *elf, const uint8_t *bytes,
			    size_t size, const struct file_proof *proof)
{
	uint8_t page[DUMP_PAGE_SIZE] = { 0 };
	GElf_Phdr segment;

	memcpy(page, bytes, MIN(size, sizeof(page)));
	if (hash_bytes(0, page, sizeof(page)) != proof->first_page_hash)
		return false;
	for (int i = 0; roots->core && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || segment.p_flags & PF_W)
			continue;
		if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset ||
		    !core_agrees(roots->core, proof->bias + segment.p_vaddr,
				 bytes + segment.p_offset, segment.p_filesz))
			return false;
	}
	return true;
}

static bool is_proven(const struct search_roots *roots, Elf *elf, const struct file_proof *proof)
{
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);

	if (!bytes || gelf_getclass(elf) != ELFCLASS64)
		return false;
	if (proof->build_id.size) {
		struct build_id id = build_id_of(elf);

		return id.size == proof->build_id.size &&
		       memcmp(id.bytes, proof->build_id.bytes, id.size) == 0;
	}
	if (proof->has_crc)
		return crc32_of(bytes, size) == proof->crc;
	return content_matches(roots, elf, bytes, size, proof);
}

void found_file_deinit(struct found_file *file)
{
	elf_end(file->elf);
	free(file->path);
	*file = (struct found_file){ 0 };
}

struct found_file search_at(const struct search_roots *roots, const char *path,
			    const struct file_proof *proof)
{
	AUTO_CLOSE int fd = open_regular(path);
	char magic[SELFMAG];

	if (fd < 0 || pread(fd, magic, SELFMAG, 0) != SELFMAG ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return (struct found_file){ 0 };

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	if (elf && is_proven(roots, elf, proof) && elf_cntl(elf, ELF_C_FDREAD) == 0)
		return (struct found_file){ elf, xstrdup(path) };
	elf_end(elf);
	return (struct found_file){ 0 };
}

struct file_lookup {
	const struct search_roots *roots;
	const struct file_proof *proof;
	bool wants_debug_info;
	struct found_file found;
	char *wrong_build; /* an offered file with the right name and the wrong contents */
};

/* A stripped binary and its debug file share a build id, so the contents must tell them apart. */
static bool has_wanted_part(Elf *elf, bool wants_debug_info)
{
	GElf_Shdr header;
	bool has_code = true, has_debug_info = false;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			return false;
		if (header.sh_flags & SHF_EXECINSTR && header.sh_type == SHT_NOBITS)
			has_code = false;
		has_debug_info |= header.sh_type == SHT_SYMTAB;
	}
	has_debug_info |= elf_section_named(elf, ".debug_str") != NULL;
	return wants_debug_info ? has_debug_info : has_code;
}

/* Frees PATH, or keeps it. */
static void try_path(struct file_lookup *lookup, char *path)
{
	if (!lookup->found.elf)
		lookup->found = search_at(lookup->roots, path, lookup->proof);
	if (lookup->found.elf && !has_wanted_part(lookup->found.elf, lookup->wants_debug_info))
		found_file_deinit(&lookup->found);
	free(path);
}

/* Takes PATH, and tries it as the process would see it and then as we do. */
static void try_under_roots(struct file_lookup *lookup, char *path)
{
	if (lookup->roots->root)
		try_path(lookup, xasprintf("%s/%s", lookup->roots->root, path));
	try_path(lookup, path);
}

/* Takes PATH, which is relative to a folder of debug files. */
static void try_under_debug_dirs(struct file_lookup *lookup, char *path)
{
	vec_each(folder, &lookup->roots->search->debug_dirs)
		try_path(lookup, xasprintf("%s/%s", *folder, path));
	try_under_roots(lookup, xasprintf(SYSTEM_DEBUG_DIR "/%s", path));
	free(path);
}

static void try_build_id(struct file_lookup *lookup, const char *suffix)
{
	AUTO_FREE char *id = build_id_text(&lookup->proof->build_id);

	if (id)
		try_under_debug_dirs(lookup, xasprintf(".build-id/%.2s/%s%s", id, id + 2, suffix));
}

static void try_offered(struct file_lookup *lookup, const char *folder, const char *name)
{
	const struct file_search *search = lookup->roots->search;
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	if (search->note_offer && !lookup->found.elf) {
		CLEANUP(found_file_deinit)
		struct found_file file = search_at(lookup->roots, path, lookup->proof);
		AUTO_CLOSE int fd = open_regular(path);

		if (file.elf)
			search->note_offer(search, path, NULL);
		else if (fd >= 0 && !lookup->wrong_build)
			lookup->wrong_build = xstrdup(path);
	}
	try_path(lookup, TAKE(path));
}

static void try_in_offered_folders(struct file_lookup *lookup, const char *name)
{
	const struct file_search *search = lookup->roots->search;

	if (search->sysroot)
		try_offered(lookup, search->sysroot, name);
	vec_each(folder, &search->debug_dirs)
		try_offered(lookup, *folder, name);
}

/* These two calls of libdwfl are the only ones that use the network. Given a build id and no
 * names, they download the file to the client's cache. */
static void try_debuginfod(struct file_lookup *lookup)
{
	static char *no_folders = "";
	static const Dwfl_Callbacks callbacks = { .debuginfo_path = &no_folders };
	const struct build_id *id = &lookup->proof->build_id;

	if (lookup->found.elf || !lookup->roots->search->use_debuginfod || !id->size)
		return;

	Dwfl *session = must_exist(dwfl_begin(&callbacks));
	Dwfl_Module *module = must_exist(dwfl_report_module(session, "", 0, 1));
	AUTO_FREE char *name = NULL;
	void *unused = NULL;
	Elf *elf = NULL;

	dwfl_module_report_build_id(module, id->bytes, id->size, 0);

	AUTO_CLOSE int fd =
		lookup->wants_debug_info ?
			dwfl_standard_find_debuginfo(module, &unused, "", 0, NULL, NULL, 0, &name) :
			dwfl_build_id_find_elf(module, &unused, "", 0, &name, &elf);
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	char *path = fd >= 0 ? realpath(link, NULL) : NULL;

	if (path)
		try_path(lookup, path);
	elf_end(elf);
	dwfl_end(session);
}

/* PATH is the module's. */
static struct found_file conclude(struct file_lookup *lookup, const char *path)
{
	const struct file_search *search = lookup->roots->search;
	AUTO_FREE char *wrong_build = lookup->wrong_build;

	try_debuginfod(lookup);
	if (wrong_build && !lookup->found.elf) {
		AUTO_FREE char *id = build_id_text(&lookup->proof->build_id);
		AUTO_FREE char *complaint =
			xasprintf("not used, since it is from another build than the job's %s%s%s",
				  basename(path), id ? ", whose build id is " : "", id ?: "");

		search->note_offer(search, wrong_build, complaint);
	}
	return lookup->found;
}

struct found_file search_binary(const struct search_roots *roots, const char *path,
				const struct file_proof *proof)
{
	struct file_lookup lookup = { roots, proof, .wants_debug_info = false };

	if (roots->search->sysroot)
		try_offered(&lookup, roots->search->sysroot, path + (*path == '/'));
	try_under_roots(&lookup, xstrdup(path));
	try_in_offered_folders(&lookup, basename(path));
	try_build_id(&lookup, "");
	return conclude(&lookup, path);
}

static char *folder_of(const char *path)
{
	return xasprintf("%.*s", (int)(basename(path) - path), path);
}

/* LINK is the name that the binary gives it, or NULL. */
static struct found_file search_debug_file_named(const struct search_roots *roots, const char *path,
						 const char *link, const struct file_proof *proof)
{
	struct file_lookup lookup = { roots, proof, .wants_debug_info = true };
	AUTO_FREE char *usual_name = xasprintf("%s.debug", basename(path));
	AUTO_FREE char *folder = folder_of(path);
	const char *name = link ? link : usual_name;

	if (!proof->build_id.size && !proof->has_crc)
		return lookup.found;
	try_build_id(&lookup, ".debug");
	try_in_offered_folders(&lookup, name);
	try_in_offered_folders(&lookup, basename(path));
	try_under_roots(&lookup, xasprintf("%s%s", folder, name));
	try_under_roots(&lookup, xasprintf("%s.debug/%s", folder, name));
	try_under_debug_dirs(&lookup, xasprintf("%s%s", folder, name));
	return conclude(&lookup, path);
}

struct found_file search_debug_file(const struct search_roots *roots, const char *path, Elf *binary)
{
	struct file_proof proof = { .build_id = build_id_of(binary) };
	const char *link = dwelf_elf_gnu_debuglink(binary, &proof.crc);

	proof.has_crc = link != NULL;
	return search_debug_file_named(roots, path, link, &proof);
}

struct found_file search_debug_file_by_id(const struct search_roots *roots, const char *path,
					  const struct build_id *id)
{
	return search_debug_file_named(roots, path, NULL, &(struct file_proof){ .build_id = *id });
}

struct found_file search_shared_debug_file(const struct search_roots *roots, const char *owner,
					   const char *link, const struct build_id *id)
{
	const struct file_proof proof = { .build_id = *id };
	struct file_lookup lookup = { roots, &proof, .wants_debug_info = true };
	AUTO_FREE char *real_owner = realpath(owner, NULL);
	AUTO_FREE char *folder = folder_of(real_owner ? real_owner : owner);
	const char *shared = strstr(link, ".dwz/");

	if (!id->size)
		return lookup.found;
	try_build_id(&lookup, ".debug");
	try_under_roots(&lookup, xasprintf("%s%s", *link == '/' ? "" : folder, link));
	try_under_debug_dirs(&lookup, xstrdup(shared ? shared : basename(link)));
	try_debuginfod(&lookup);
	return lookup.found;
}
