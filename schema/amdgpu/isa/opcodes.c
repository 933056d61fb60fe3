#include "schema/amdgpu/isa/mnemonics.h"

#define BRACED(...)         \
	{                   \
		__VA_ARGS__ \
	}
#define OPCODE(mnemonic, widths, what, how, more) \
	[mnemonic] = { #mnemonic, mnemonic, { BRACED widths, how, what, more } },
#define ALIAS(mnemonic, same) [mnemonic] = { .name = #mnemonic, .original = (same) },

/* Names are stored in place, since pointers would have to be relocated at each start. */
static const struct {
	char name[38];
	uint16_t original;
	struct opcode opcode;
} rows[] = {
#include "schema/amdgpu/isa/opcodes.def"
};

static const struct opcode_numbering *const numberings[] = {
	[ISA_GFX908] = &gfx908_numbering, [ISA_GFX90A] = &gfx90a_numbering,
	[ISA_GFX942] = &gfx942_numbering, [ISA_GFX950] = &gfx950_numbering,
	[ISA_GFX10] = &gfx10_numbering,	  [ISA_GFX11] = &gfx11_numbering,
	[ISA_GFX12] = &gfx12_numbering,	  [ISA_GFX1250] = &gfx1250_numbering,
};

const struct opcode *opcode_find(enum gpu_isa isa, enum encoding encoding, unsigned code,
				 const char **name)
{
	enum mnemonic found = inherited;

	if (encoding == ENCODING_SCRATCH || encoding == ENCODING_GLOBAL)
		encoding = ENCODING_FLAT;
	for (const struct opcode_numbering *at = numberings[isa]; at && !found; at = at->base)
		if (code < at->encodings[encoding].count)
			found = at->encodings[encoding].mnemonics[code];
	if (found <= unlisted)
		return NULL;
	*name = rows[found].name;
	return &rows[rows[found].original].opcode;
}
