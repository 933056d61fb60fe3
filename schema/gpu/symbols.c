#include <elf.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/search.h"
#include "schema/gpu/image_parts.h"
#include "schema/gpu/kernel.h"

/* Only this much of a name is hashed, which bounds the time for hostile names. */
enum { NAME_HASH_LIMIT = 4096 };

struct symbol_table {
	VEC(struct code_symbol) sorted;
	struct map by_name;
};

static uint64_t name_hash(const char *name)
{
	return hash_bytes(0, name, strnlen(name, NAME_HASH_LIMIT));
}

static void read_table(struct symbol_table *symbols, struct cursor table, struct cursor names)
{
	if (!names.size || names.data[names.size - 1])
		return;
	while (cursor_left(&table) >= sizeof(Elf64_Sym)) {
		Elf64_Sym entry;

		memcpy(&entry, cursor_take(&table, sizeof(entry)), sizeof(entry));
		unsigned type = ELF64_ST_TYPE(entry.st_info);

		if ((type != STT_FUNC && type != STT_OBJECT) || entry.st_shndx == SHN_UNDEF ||
		    entry.st_shndx == SHN_ABS || entry.st_name >= names.size)
			continue;
		vec_push(&symbols->sorted,
			 { .name = (const char *)names.data + entry.st_name,
			   .range = { entry.st_value, entry.st_size },
			   .kind = type == STT_FUNC ? SYMBOL_FUNCTION : SYMBOL_DATA });
	}
}

static struct cursor loaded_at(const struct code_image *image, uint64_t address)
{
	size_t size = 0;
	const uint8_t *bytes = code_image_bytes(image, address, &size);

	return cursor_over(bytes, size);
}

/* This needs no sections, which an image that was rebuilt from memory lacks. */
static void read_dynamic_table(struct symbol_table *symbols, const struct code_image *image)
{
	uint64_t tags[DT_NUM] = { 0 };

	for (struct cursor c = image->dynamic; cursor_left(&c);) {
		uint64_t tag = cursor_u64(&c), value = cursor_u64(&c);

		if (tag < DT_NUM)
			tags[tag] = value;
	}

	struct cursor table = loaded_at(image, tags[DT_SYMTAB]),
		      names = loaded_at(image, tags[DT_STRTAB]);
	struct cursor hash = loaded_at(image, tags[DT_HASH]);
	/* The hash table's second word counts the symbols. Linkers put the names after them. */
	uint64_t size = tags[DT_HASH] ? (cursor_u64(&hash) >> 32) * sizeof(Elf64_Sym) :
					tags[DT_STRTAB] - tags[DT_SYMTAB];

	read_table(symbols, cursor_slice(&table, size), cursor_slice(&names, tags[DT_STRSZ]));
}

static int by_address(const void *left, const void *right)
{
	const struct code_symbol *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start)	     ?:
		       COMPARE(a->range.size, b->range.size) ?:
							       COMPARE(a->name, b->name);
}

static void mark_kernel(struct symbol_table *symbols, const char *descriptor)
{
	size_t length = strnlen(descriptor, NAME_HASH_LIMIT), suffix = strlen(KERNEL_SUFFIX);

	if (length < suffix || memcmp(descriptor + length - suffix, KERNEL_SUFFIX, suffix) != 0)
		return;

	struct code_symbol *code =
		map_get_pointer(&symbols->by_name, hash_bytes(0, descriptor, length - suffix));

	if (code && code->kind == SYMBOL_FUNCTION)
		code->kind = SYMBOL_KERNEL;
}

static void symbols_init(void *part, struct code_image *image)
{
	struct symbol_table *symbols = part;

	read_table(symbols, image_section(image, ".symtab").bytes,
		   image_section(image, ".strtab").bytes);
	if (!symbols->sorted.count)
		read_dynamic_table(symbols, image);
	vec_sort(&symbols->sorted, by_address);
	vec_each(symbol, &symbols->sorted)
		map_put_pointer(&symbols->by_name, name_hash(symbol->name), symbol);
	vec_each(symbol, &symbols->sorted)
		if (symbol->kind == SYMBOL_DATA)
			mark_kernel(symbols, symbol->name);
}

static void symbols_deinit(void *part)
{
	struct symbol_table *symbols = part;

	map_deinit(&symbols->by_name);
	free(symbols->sorted.items);
}

static const struct symbol_table *symbols_of(struct code_image *image)
{
	return image_part(image, &image->symbols, sizeof(struct symbol_table), symbols_init,
			  symbols_deinit);
}

const struct code_symbol *code_image_symbols(struct code_image *image, size_t *count)
{
	*count = symbols_of(image)->sorted.count;
	return symbols_of(image)->sorted.items;
}

const struct code_symbol *code_image_symbol_at(struct code_image *image, uint64_t address)
{
	const struct code_symbol *symbol =
		vec_floor(&symbols_of(image)->sorted, range.start, address);

	return symbol && range_holds(symbol->range, address) ? symbol : NULL;
}

const struct code_symbol *code_image_symbol_named(struct code_image *image, const char *name)
{
	const struct code_symbol *symbol =
		map_get_pointer(&symbols_of(image)->by_name, name_hash(name));

	return symbol && !strcmp(symbol->name, name) ? symbol : NULL;
}
