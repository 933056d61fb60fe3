/* Fetches the cubins that are in use, and keeps of each only the functions that are. */
#include <string.h>

#include "capture/nvidia/reading.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

static size_t read_buffer(struct memory *memory, uint64_t address, void *out, size_t size)
{
	const struct buffer_memory *buffer = CONTAINER_OF(memory, struct buffer_memory, memory);

	if (!size || !range_fits(address, size, buffer->size))
		return 0;
	memcpy(out, buffer->bytes + address, size);
	return size;
}

/* NULL if it cannot be had. */
static struct live_module *fetch_image(struct gpu_reading *reading, const struct cudbg_event *image)
{
	vec_each(known, &reading->fetched)
		if ((*known)->event == image)
			return *known;

	struct live_module *module = xcalloc(1, sizeof(*module));
	void *bytes = xmalloc_huge(image->size);
	struct error *error = CUDBG(reading->gpus, getElfImageByHandle, image->device,
				    image->handle, CUDBG_RELOCATED, bytes, image->size);

	module->event = image;
	module->image = (struct buffer_memory){ { read_buffer }, bytes, image->size };
	if (!error)
		error = cubin_open(&module->image.memory, (struct address_range){ 0, image->size },
				   &module->cubin);
	if (!error)
		error = cubin_read_symbols(&module->cubin);
	if (error) {
		error_destroy(error);
		cubin_deinit(&module->cubin);
		free(bytes);
		free(module);
		return NULL;
	}
	module->is_used = xcalloc(module->cubin.sections.count, sizeof(bool));
	return *vec_push(&reading->fetched, module);
}

void fetch_large_images(struct gpu_reading *reading)
{
	enum { LARGE = 4 << 20, TOTAL_LIMIT = 512 << 20 };
	uint64_t left = TOTAL_LIMIT;

	vec_each(image, &reading->gpus->images)
		if (image->size >= LARGE && image->size <= left && fetch_image(reading, image))
			left -= image->size;
}

struct live_module *use_module(struct gpu_reading *reading, const struct cudbg_event *image,
			       struct core_owner owner)
{
	struct live_module *module = fetch_image(reading, image);

	if (!module) {
		reading->advice = "the code of a module could not be read";
	} else if (!module->owner.table) {
		module->owner = owner;
		vec_push(&reading->modules, module);
	}
	return module;
}

size_t read_code(struct gpu_reading *reading, uint64_t address, void *out, size_t size)
{
	vec_each(each, &reading->modules) {
		struct live_module *module = *each;

		vec_each(section, &module->cubin.sections) {
			uint64_t skip = address - section->sh_addr;

			if (skip >= section->sh_size || !cubin_is_loaded_code(section))
				continue;
			module->is_used[section - module->cubin.sections.items] = true;
			return read_buffer(&module->image.memory, section->sh_offset + skip, out,
					   MIN(size, section->sh_size - skip));
		}
	}
	return 0;
}

/* Code, and the tables that belong to it, go with their function. The source as PTX always goes. */
static bool is_kept(const struct live_module *module, const Elf64_Shdr *section)
{
	const struct cubin *cubin = &module->cubin;
	const char *name = cubin_section_name(cubin, section);
	size_t function = section->sh_flags & SHF_EXECINSTR ?
				  (size_t)(section - cubin->sections.items) :
			  section->sh_type == SHT_SYMTAB ? 0 :
							   section->sh_info;

	if (function < cubin->sections.count &&
	    cubin->sections.items[function].sh_flags & SHF_EXECINSTR)
		return module->is_used[function];
	return !strstr(name, "nv_debug") && !text_starts_with(name, ".nv.global");
}

/* Every section keeps its number, so symbols and relocations need no change. */
static void write_module(struct gpu_reading *reading, const struct live_module *module)
{
	const struct cubin *cubin = &module->cubin;
	size_t table_size = cubin->sections.count * sizeof(Elf64_Shdr);
	AUTO_FREE Elf64_Shdr *table = xmemdup(cubin->sections.items, table_size);
	Elf64_Ehdr header = cubin->header;
	VEC(uint8_t) file = { 0 };

	vec_extend(&file, sizeof(header));
	for (size_t i = 1; i < cubin->sections.count; i++) {
		const Elf64_Shdr *section = &cubin->sections.items[i];
		size_t size =
			is_kept(module, section) ? cubin_section_bytes(cubin, section).size : 0;
		size_t room = align_up(size, sizeof(uint64_t));

		table[i].sh_offset = file.count;
		if (size)
			memcpy(memset(vec_extend(&file, room), 0, room),
			       module->image.bytes + section->sh_offset, size);
		else if (section->sh_flags & SHF_ALLOC)
			table[i].sh_type = SHT_NOBITS;
		else
			table[i].sh_size = 0;
	}
	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = file.count;
	memcpy(vec_extend(&file, table_size), table, table_size);
	memcpy(file.items, &header, sizeof(header));
	core_writer_add(&reading->core, CUDA_IMAGE, module->owner, file.items, file.count);
	free(file.items);
}

void write_modules(struct gpu_reading *reading)
{
	vec_each(module, &reading->modules)
		write_module(reading, *module);
}
