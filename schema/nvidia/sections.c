#include "schema/nvidia/sections.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "schema/base/bits.h"

enum { HEADER_BATCH = 1024, TABLE_BATCH_BYTES = 8192 };

static struct error *count_sections(struct memory *memory, struct address_range file,
				    uint64_t *table, size_t *count)
{
	Elf64_Ehdr elf;
	Elf64_Shdr first;

	if (!memory_read(memory, file.start, &elf, sizeof(elf)) ||
	    elf.e_shentsize != sizeof(first) || !elf.e_shoff ||
	    !range_fits(elf.e_shoff, sizeof(first), file.size) ||
	    !memory_read(memory, file.start + elf.e_shoff, &first, sizeof(first)))
		return error_new("the CUDA core is cut short: its table of sections is missing");

	uint64_t claimed = elf.e_shnum ?: first.sh_size;

	if (!claimed || claimed > CUDA_SECTION_LIMIT)
		return error_new("the CUDA core claims %" PRIu64 " sections; the limit is %d",
				 claimed, CUDA_SECTION_LIMIT);
	if (!range_fits(elf.e_shoff, claimed * sizeof(first), file.size))
		return error_new("the CUDA core is cut short in its table of sections");
	*table = file.start + elf.e_shoff;
	*count = claimed;
	return NULL;
}

/* Sections are added from the last to the first, so that each list of children is in order. */
static void add_section(struct cuda_sections *sections, size_t number, const Elf64_Shdr *header,
			struct address_range file)
{
	struct cuda_section *section = &sections->items[number];
	uint32_t type = header->sh_type - SHT_LOUSER;

	if (type >= CUDA_SECTION_TYPES || header->sh_link >= sections->count)
		return;
	if (!range_fits(header->sh_offset, header->sh_size, file.size)) {
		sections->lost++;
		return;
	}
	section->bytes = (struct address_range){ file.start + header->sh_offset, header->sh_size };
	section->address = header->sh_addr;
	section->owner = header->sh_info;
	section->entry_size =
		header->sh_entsize <= TABLE_BATCH_BYTES ? (uint16_t)header->sh_entsize : 0;
	section->type = (uint8_t)type;
	section->next = sections->items[header->sh_link].first_child;
	sections->items[header->sh_link].first_child = (uint32_t)number;
}

struct error *cuda_sections_read(struct memory *memory, struct address_range file,
				 struct cuda_sections *result)
{
	struct cuda_sections sections = { 0 };
	uint64_t table = 0;

	TRY(count_sections(memory, file, &table, &sections.count));

	AUTO_FREE Elf64_Shdr *headers = xmalloc(HEADER_BATCH * sizeof(*headers));
	AUTO_FREE struct cuda_section *items = xmalloc_huge(sections.count * sizeof(*items));

	sections.items = memset(items, 0, sections.count * sizeof(*items));
	for (size_t end = sections.count, start; end > 1; end = start) {
		start = end > HEADER_BATCH ? end - HEADER_BATCH : 1;
		if (!memory_read(memory, table + start * sizeof(*headers), headers,
				 (end - start) * sizeof(*headers)))
			return error_new("the CUDA core's table of sections is damaged");
		for (size_t number = end; number-- > start;)
			add_section(&sections, number, &headers[number - start], file);
	}
	sections.items = TAKE(items);
	*result = sections;
	return NULL;
}

void cuda_sections_list(const struct cuda_sections *sections, const struct cuda_section *table,
			struct cuda_children *children, size_t count)
{
	memset(children, 0, count * sizeof(*children));
	if (table == sections->items)
		return;
	each_subsection(child, sections, table) if (child->owner < count) children[child->owner]
		.of_type[child->type] = (uint32_t)(child - sections->items);
}

size_t cuda_entries_read(struct memory *memory, const struct cuda_section *table, void *entries,
			 size_t size, size_t limit)
{
	size_t count = MIN(cuda_entry_count(table), limit), stored = table->entry_size;
	uint8_t batch[TABLE_BATCH_BYTES];

	memset(entries, 0, count * size);
	for (size_t done = 0, part; done < count; done += part) {
		part = MIN(count - done, sizeof(batch) / stored);
		if (!memory_read(memory, table->bytes.start + done * stored, batch, part * stored))
			return done;
		for (size_t i = 0; i < part; i++)
			memcpy((uint8_t *)entries + (done + i) * size, batch + i * stored,
			       MIN(size, stored));
	}
	return count;
}
