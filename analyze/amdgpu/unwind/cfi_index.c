/* Splits a section into its CIEs and FDEs. */
#include <dwarf.h>

#include "analyze/amdgpu/unwind/cfi.h"
#include "schema/base/bits.h"
#include "schema/base/search.h"

enum { AUGMENTATION_LIMIT = 32 };

struct frame_section {
	struct cursor bytes;
	uint64_t address;
	bool is_eh_frame;
};

struct record {
	struct cursor body;
	bool is_common;
	uint64_t common_offset;
};

struct cie {
	struct fde fde;
	uint8_t address_encoding;
	bool has_data;
};

static struct record read_record(const struct frame_section *section, struct cursor *c)
{
	uint64_t length = cursor_u32(c);
	size_t id_size = length == UINT32_MAX && !section->is_eh_frame ? 8 : 4;

	if (length == UINT32_MAX)
		length = cursor_u64(c);

	size_t start = c->offset;
	struct cursor body = cursor_slice(c, length);
	uint64_t id = cursor_uint(&body, id_size);

	if (section->is_eh_frame)
		return (struct record){ body, !id, start - id };
	return (struct record){ body, id == low_bits(8 * (unsigned)id_size), id };
}

static uint64_t read_encoded(struct cursor *c, unsigned encoding)
{
	static const uint8_t sizes[8] = { 8, 0, 2, 4, 8 };
	unsigned size = sizes[encoding % 8];

	c->failed |= !size;
	if (size && encoding & DW_EH_PE_signed)
		return (uint64_t)sign_extend(cursor_uint(c, size), 8 * size);
	return cursor_uint(c, size);
}

static void read_augmentation(struct cursor *c, struct cursor letters, struct cie *cie)
{
	unsigned first = cursor_u8(&letters);

	/* AMD's compiler adds "[llvm:v0.0]", which has no data. */
	cie->has_data = first == 'z';
	c->failed |= first && first != 'z' && first != '[';
	if (!cie->has_data)
		return;

	struct cursor data = cursor_slice(c, cursor_uleb(c));

	for (unsigned letter; (letter = cursor_u8(&letters)) && letter != '[';) {
		if (letter == 'R')
			cie->address_encoding = cursor_u8(&data);
		else if (letter == 'P')
			read_encoded(&data, cursor_u8(&data));
		else if (letter == 'L')
			cursor_u8(&data);
	}
	c->failed |= data.failed;
}

static bool read_cie(const struct frame_section *section, uint64_t offset, struct cie *cie)
{
	struct cursor at = section->bytes;

	cursor_seek(&at, offset);

	struct record record = read_record(section, &at);
	struct cursor *c = &record.body;
	unsigned version = cursor_u8(c);
	struct cursor letters = *c;

	for (size_t length = 0; cursor_u8(c);)
		c->failed |= ++length > AUGMENTATION_LIMIT;
	if (version >= 4 && (cursor_u8(c) != sizeof(uint64_t) || cursor_u8(c)))
		return false;
	*cie = (struct cie){ .address_encoding = DW_EH_PE_absptr };
	cie->fde.code_unit = cursor_uleb(c);
	cie->fde.data_unit = cursor_sleb(c);
	if ((version == 1 ? cursor_u8(c) : cursor_uleb(c)) != DWARF_PC)
		return false;
	read_augmentation(c, letters, cie);
	cie->fde.initial = cursor_slice(c, cursor_left(c));
	return record.is_common && !c->failed;
}

static void add_fde(struct cfi *cfi, const struct frame_section *section, struct record record)
{
	enum { RELATIVE_BITS = 0xf0 };
	struct cursor *c = &record.body;
	uint64_t here = section->address + (uint64_t)(c->data - section->bytes.data) + c->offset;
	struct cie cie;

	if (!read_cie(section, record.common_offset, &cie))
		return;

	struct fde fde = cie.fde;
	unsigned relative = cie.address_encoding & RELATIVE_BITS;

	fde.range.start = read_encoded(c, cie.address_encoding) + (relative ? here : 0);
	fde.range.size = read_encoded(c, cie.address_encoding);
	if (cie.has_data)
		cursor_take(c, cursor_uleb(c));
	fde.instructions = cursor_slice(c, cursor_left(c));
	/* The FDE of a function that the linker dropped starts at address 0. */
	if (!c->failed && fde.range.start && (!relative || relative == DW_EH_PE_pcrel))
		vec_push(&cfi->fdes, fde);
}

/* Of two FDEs for one function, the longer sorts last, which is the one that cfi_find() takes. */
static int by_start(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start) ?:
		       COMPARE(a->instructions.size, b->instructions.size);
}

void cfi_add_section(struct cfi *cfi, struct cursor bytes, uint64_t address, bool is_eh_frame)
{
	struct frame_section section = { bytes, address, is_eh_frame };

	while (cursor_left(&bytes)) {
		struct record record = read_record(&section, &bytes);

		if (!record.body.failed && !record.is_common)
			add_fde(cfi, &section, record);
	}
	vec_sort(&cfi->fdes, by_start);
}

const struct fde *cfi_find(const struct cfi *cfi, uint64_t address)
{
	const struct fde *fde = vec_floor(&cfi->fdes, range.start, address);

	return fde && range_holds(fde->range, address) ? fde : NULL;
}

void cfi_deinit(struct cfi *cfi)
{
	free(cfi->fdes.items);
	*cfi = (struct cfi){ 0 };
}
