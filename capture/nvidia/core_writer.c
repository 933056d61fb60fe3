#include "capture/nvidia/core_writer.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/gpu/machines.h"

/* Readers go by a section's type, so all have one name. */
static const char names[] = "\0.cudbg\0.strtab\0.shstrtab";
enum {
	NAME_OF_ANY = 1,
	NAME_OF_STRINGS = 8,
	NAME_OF_NAMES = 16,
	STRINGS_SECTION = 1,
	NAMES_SECTION = 2,
	ABI_VERSION = 7
};

static const uint8_t entry_sizes[CUDA_SECTION_TYPES] = {
	[CUDA_REGISTERS] = sizeof(uint32_t),
	[CUDA_PREDICATES] = sizeof(uint32_t),
	[CUDA_UNIFORM_REGISTERS] = sizeof(uint32_t),
	[CUDA_UNIFORM_PREDICATES] = sizeof(uint32_t),
	[CUDA_CONVERGENCE_BARRIERS] = sizeof(uint32_t),
	[CUDA_MODULES] = sizeof(uint64_t),
	[CUDA_BACKTRACE] = sizeof(struct cuda_call_entry),
	[CUDA_DEVICES] = sizeof(struct cuda_device_entry),
	[CUDA_CONTEXTS] = sizeof(struct cuda_context_entry),
	[CUDA_SMS] = sizeof(struct cuda_sm_entry),
	[CUDA_GRIDS] = sizeof(struct cuda_grid_entry),
	[CUDA_BLOCKS] = sizeof(struct cuda_block_entry),
	[CUDA_WARPS] = sizeof(struct cuda_warp_entry),
	[CUDA_LANES] = sizeof(struct cuda_lane_entry),
	[CUDA_CONSTANT_BANKS] = sizeof(struct cuda_bank_entry),
};

static uint64_t append(struct core_writer *writer, const void *data, size_t size)
{
	size_t start = writer->body_size ?: writer->bytes.count,
	       room = align_up(size, sizeof(uint64_t));

	writer->bytes.count = start;
	writer->body_size = 0;
	if (size)
		memcpy(memset(vec_extend(&writer->bytes, room), 0, room), data, size);
	return start;
}

static void begin(struct core_writer *writer)
{
	if (writer->sections.count)
		return;
	append(writer, &(Elf64_Ehdr){ 0 }, sizeof(Elf64_Ehdr));

	uint64_t strings = append(writer, names, sizeof(names));

	vec_push(&writer->strings, 0);
	vec_push(&writer->sections, { 0 });
	vec_push(&writer->sections, { NAME_OF_STRINGS, .sh_type = SHT_STRTAB });
	vec_push(&writer->sections,
		 { NAME_OF_NAMES, SHT_STRTAB, .sh_offset = strings, .sh_size = sizeof(names) });
}

void core_writer_fill(struct core_writer *writer, uint32_t section, const void *data, size_t size)
{
	writer->sections.items[section].sh_offset = append(writer, data, size);
	writer->sections.items[section].sh_size = size;
}

uint32_t core_writer_add(struct core_writer *writer, enum cuda_section_type type,
			 struct core_owner owner, const void *data, size_t size)
{
	begin(writer);
	vec_push(&writer->sections, { NAME_OF_ANY, SHT_LOUSER + type, .sh_link = owner.table,
				      .sh_info = owner.entry, .sh_entsize = entry_sizes[type] });

	uint32_t number = (uint32_t)writer->sections.count - 1;

	core_writer_fill(writer, number, data, size);
	return number;
}

void core_writer_repeat(struct core_writer *writer, uint32_t section, struct core_owner owner)
{
	Elf64_Shdr *copy = vec_push(&writer->sections, writer->sections.items[section]);

	copy->sh_link = owner.table;
	copy->sh_info = owner.entry;
}

uint64_t core_writer_add_string(struct core_writer *writer, char *text)
{
	size_t place = writer->strings.count, size = strlen(text) + 1;

	memcpy(vec_extend(&writer->strings, size), text, size);
	free(text);
	return place;
}

void core_writer_finish(struct core_writer *writer)
{
	begin(writer);
	core_writer_fill(writer, STRINGS_SECTION, writer->strings.items, writer->strings.count);

	size_t count = writer->sections.count;

	writer->sections.items[0].sh_size = count < SHN_LORESERVE ? 0 : count;

	Elf64_Ehdr header = {
		{ ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT,
		  gpu_machine_abi(EM_CUDA), ABI_VERSION },
		ET_CORE,
		EM_CUDA,
		EV_CURRENT,
		.e_shoff = append(writer, writer->sections.items, count * sizeof(Elf64_Shdr)),
		.e_ehsize = sizeof(header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = count < SHN_LORESERVE ? (uint16_t)count : 0,
		.e_shstrndx = NAMES_SECTION,
	};

	writer->body_size = header.e_shoff;
	memcpy(writer->bytes.items, &header, sizeof(header));
}

void core_writer_deinit(struct core_writer *writer)
{
	free(writer->bytes.items);
	free(writer->sections.items);
	free(writer->strings.items);
}
