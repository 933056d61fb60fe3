/* gfx10, gfx11 and gfx12 instructions. Only those that build frames are told apart. Of the rest,
 * the encoding gives the size and the first register written, and the next ones are possible. */
#include <string.h>

#include "analyze/amdgpu/unwind/effect.h"
#include "schema/base/bits.h"

enum { LONG_LITERAL = 254, LITERAL, FIRST_VECTOR = 256, NO_OPCODE = 0xffff, STORE_BYTE = 24 };

/* The opcodes that moved between gfx10 and gfx11. */
struct dialect {
	uint16_t and_32, or_32;	  /* SOP2; the 64-bit form is the next */
	uint16_t move_32, get_pc; /* SOP1; get_pc precedes the jump and the call */
	uint16_t get_register, set_literal, call;
	uint16_t end, branch; /* SOPP; the six conditional ones end at last_branch */
	uint16_t last_branch;
	uint16_t load_32, store_32, compare_exec_bit;
};

static const struct dialect gfx10 = {
	.and_32 = 14,
	.or_32 = 16,
	.move_32 = 3,
	.get_pc = 31,
	.get_register = 18,
	.set_literal = 21,
	.call = 22,
	.end = 1,
	.branch = 2,
	.last_branch = 9,
	.load_32 = 12,
	.store_32 = 28,
	.compare_exec_bit = 0x10,
};

static const struct dialect gfx11 = {
	.and_32 = 22,
	.or_32 = 24,
	.move_32 = 0,
	.get_pc = 71,
	.get_register = 17,
	.set_literal = 19,
	.call = 20,
	.end = 48,
	.branch = 32,
	.last_branch = 38,
	.load_32 = 20,
	.store_32 = 26,
	.compare_exec_bit = 0x80,
};

struct rdna_decoder {
	const struct dialect *dialect;
	enum gpu_generation generation;
	unsigned mask_words;
	uint32_t words[3];
	struct effect *effect;
};

static unsigned field(const struct rdna_decoder *d, unsigned high, unsigned low)
{
	return bit_field(d->words[low / 32], high % 32, low % 32);
}

static bool within(unsigned value, unsigned first, unsigned last)
{
	return value >= first && value <= last;
}

/* BASE is the size of the encoding, which a literal follows. */
static struct term source(struct rdna_decoder *d, unsigned code, unsigned count, unsigned base)
{
	bool extends = within(code, 233, 234) || within(code, 249, 250); /* DPP or SDWA */
	bool is_literal = code == LITERAL || code == LONG_LITERAL;

	if (is_literal || extends)
		d->effect->size = (uint8_t)(base + (code == LONG_LITERAL ? 8 : 4));
	if (is_literal)
		return term_constant((int32_t)d->words[base / 4]);
	if (code >= FIRST_VECTOR)
		return term_of(REG_VGPR + code - FIRST_VECTOR, count);
	if (code < REG_VGPR)
		return term_of(code, count);
	if (code <= 208)
		return term_constant(code <= 192 ? (int32_t)code - 128 : 192 - (int32_t)code);
	return (struct term){ 0 };
}

static void writes_scalar(struct rdna_decoder *d, unsigned reg)
{
	d->effect->result = term_of(reg, 1);
	if (reg % 2 == 0)
		d->effect->possible[0] = term_of(reg + 1, 1);
}

static void writes_vector(struct rdna_decoder *d, unsigned number, unsigned most)
{
	d->effect->result = term_of(REG_VGPR + number, 1);
	d->effect->possible[0] = term_of(REG_VGPR + number, most);
}

static void computes(struct rdna_decoder *d, enum effect_kind kind, unsigned count)
{
	struct effect *effect = d->effect;

	effect->kind = kind;
	effect->result.count = (uint16_t)count;
	effect->possible[0].count = 0;
	for (size_t i = 0; i < 2; i++)
		if (effect->sources[i].count)
			effect->sources[i].count = (uint16_t)count;
}

static void decode_sop2(struct rdna_decoder *d)
{
	unsigned opcode = field(d, 29, 23);

	d->effect->sources[0] = source(d, field(d, 7, 0), 1, 4);
	d->effect->sources[1] = source(d, field(d, 15, 8), 1, 4);
	writes_scalar(d, field(d, 22, 16));
	if (opcode <= 3)
		computes(d, opcode % 2 ? EFFECT_SUBTRACT : EFFECT_ADD, 1);
	else if (opcode - d->dialect->and_32 < 2)
		computes(d, EFFECT_AND, 1 + opcode % 2);
	else if (opcode - d->dialect->or_32 < 2)
		computes(d, EFFECT_OR, 1 + opcode % 2);
	else if (opcode - d->dialect->or_32 < 4)
		computes(d, EFFECT_XOR, 1 + opcode % 2);
	else if (within(opcode, 0x45, 0x46)) /* s_fmaak and s_fmamk */
		d->effect->size = 8;
	else if (opcode == 0x53) /* s_add_nc_u64, of which the low word serves far branches */
		computes(d, EFFECT_ADD, 2);
}

static void decode_sopk(struct rdna_decoder *d)
{
	enum { MOVE = 0, MOVE_IF = 2, ADD = 15, MULTIPLY = 16 };
	unsigned opcode = field(d, 27, 23), reg = field(d, 22, 16);
	struct effect *effect = d->effect;

	effect->sources[0] = term_of(reg, 1);
	effect->sources[1] = term_constant((int16_t)field(d, 15, 0));
	if (opcode == MOVE || opcode == MOVE_IF || opcode == ADD || opcode == MULTIPLY ||
	    opcode == d->dialect->get_register || opcode == d->dialect->call)
		effect->result = term_of(reg, 1);
	if (opcode == ADD)
		effect->kind = EFFECT_ADD;
	if (opcode == d->dialect->call)
		computes(d, EFFECT_CALL, 2);
	if (opcode == d->dialect->set_literal)
		effect->size = 8;
}

/* The place of OPCODE among the forms that save exec, which start "and, or, xor"; or NO_OPCODE. */
static unsigned exec_operation(const struct rdna_decoder *d, unsigned opcode)
{
	if (d->generation > GFX10)
		return within(opcode, 32, 55) ? (opcode - 32) / 2 : NO_OPCODE;
	if (within(opcode, 36, 43) || within(opcode, 55, 58))
		return opcode - (opcode < 55 ? 36 : 47);
	return within(opcode, 60, 71) ? opcode - 60 : NO_OPCODE;
}

static void decode_sop1(struct rdna_decoder *d)
{
	enum { WRITE_EXEC_FORMS = 10, LAST_WRITER = 73 };
	static const enum effect_kind kinds[] = { EFFECT_AND, EFFECT_OR, EFFECT_XOR };
	unsigned opcode = field(d, 15, 8), on_exec = exec_operation(d, opcode);
	unsigned on_pc = opcode - d->dialect->get_pc;
	struct effect *effect = d->effect;

	effect->sources[0] = source(d, field(d, 7, 0), 1, 4);
	writes_scalar(d, field(d, 22, 16));
	if (opcode - d->dialect->move_32 < 2) {
		computes(d, EFFECT_MOVE, 1 + opcode - d->dialect->move_32);
	} else if (on_pc < 3) {
		computes(d, on_pc == 0 ? EFFECT_GET_PC : on_pc == 1 ? EFFECT_JUMP : EFFECT_CALL, 2);
	} else if (on_exec != NO_OPCODE) {
		computes(d, on_exec < 3 ? kinds[on_exec] : EFFECT_WRITE, d->mask_words);
		effect->saves_exec = on_exec < WRITE_EXEC_FORMS;
		if (!effect->saves_exec)
			effect->other_result = term_of(REG_EXEC, d->mask_words);
	} else if (opcode > LAST_WRITER) { /* barriers among them, which write nothing */
		effect->possible[1] = effect->result;
		effect->result.count = 0;
	}
}

static void decode_sopp(struct rdna_decoder *d)
{
	unsigned opcode = field(d, 22, 16);

	d->effect->offset = (int16_t)field(d, 15, 0) * 4;
	if (opcode == d->dialect->end)
		d->effect->kind = EFFECT_END;
	else if (opcode == d->dialect->branch)
		d->effect->kind = EFFECT_BRANCH;
	else if (d->dialect->last_branch - opcode < 6)
		d->effect->kind = EFFECT_BRANCH_IF;
	else if (d->generation == GFX12 && opcode == 6) /* s_set_vgpr_msb renumbers the registers */
		d->effect->possible[0] = term_of(REG_VGPR, FIRST_VECTOR);
}

static void decode_scalar(struct rdna_decoder *d)
{
	enum { SOPK = 0x160, SOP1 = 0x17d, SOPC, SOPP };
	unsigned encoding = field(d, 31, 23);

	if (encoding == SOPP) {
		decode_sopp(d);
	} else if (encoding == SOPC) {
		source(d, field(d, 7, 0), 1, 4);
		source(d, field(d, 15, 8), 1, 4);
	} else if (encoding == SOP1) {
		decode_sop1(d);
	} else if (encoding >= SOPK) {
		decode_sopk(d);
	} else {
		decode_sop2(d);
	}
}

static void compares(struct rdna_decoder *d, unsigned opcode, unsigned reg)
{
	d->effect->kind = EFFECT_COMPARE;
	d->effect->result =
		term_of(opcode & d->dialect->compare_exec_bit ? REG_EXEC : reg, d->mask_words);
}

static void decode_vop1(struct rdna_decoder *d, unsigned opcode, unsigned number)
{
	enum {
		NOTHING,
		MOVE,
		READ_FIRST_LANE,
		INDEXED = 0x42,
		LAST_INDEXED = 0x48,
		SWAP = 0x65,
		LAST_SWAP = 0x68
	};
	struct effect *effect = d->effect;

	if (opcode == READ_FIRST_LANE)
		effect->result = term_of(number % REG_VGPR, 1);
	else if (opcode != NOTHING)
		writes_vector(d, number, 2);
	if (opcode == MOVE && effect->size == 4)
		computes(d, EFFECT_MOVE, 1);
	if (within(opcode, INDEXED, LAST_INDEXED) || within(opcode, SWAP, LAST_SWAP))
		effect->possible[0] = term_of(REG_VGPR, FIRST_VECTOR);
}

static void decode_vector_short(struct rdna_decoder *d)
{
	enum { VOPC = 0x3e, VOP1, SDWA = 249, HIGH_HALF = 128 };
	unsigned opcode = field(d, 30, 25), number = field(d, 24, 17);
	struct effect *effect = d->effect;

	effect->sources[0] = source(d, field(d, 8, 0), 1, 4);
	if (opcode == VOPC) {
		compares(d, number,
			 field(d, 8, 0) == SDWA && field(d, 47, 47) ? field(d, 46, 40) : REG_VCC);
		return;
	}
	if (opcode == VOP1) {
		decode_vop1(d, field(d, 16, 9), number);
	} else {
		writes_vector(d, number, 2);
		if (opcode - (d->generation == GFX10 ? 0x28 : 0x20) < 3) /* with a carry */
			effect->other_result = term_of(REG_VCC, d->mask_words);
		if (within(opcode, 0x2c, 0x2d) || within(opcode, 0x37, 0x38) ||
		    (d->generation == GFX10 && within(opcode, 0x20, 0x21))) /* with a constant */
			effect->size = 8;
	}
	/* A 16-bit result names the high half of a register by adding this. */
	if (d->generation > GFX10 && number >= HIGH_HALF && effect->kind == EFFECT_WRITE)
		effect->possible[1] = term_of(REG_VGPR + number - HIGH_HALF, 1);
}

static bool has_scalar_result(const struct rdna_decoder *d, unsigned opcode)
{
	if (d->generation > GFX10)
		return within(opcode, 0x120, 0x122) || within(opcode, 0x2fc, 0x302);
	return within(opcode, 0x128, 0x12a) || within(opcode, 0x16d, 0x16e) ||
	       within(opcode, 0x176, 0x177) || within(opcode, 0x30f, 0x310) || opcode == 0x319;
}

static void decode_long_sources(struct rdna_decoder *d)
{
	d->effect->size = 8;
	d->effect->sources[0] = source(d, field(d, 40, 32), 1, 8);
	d->effect->sources[1] = source(d, field(d, 49, 41), 1, 8);
	source(d, field(d, 58, 50), 1, 8);
}

static void decode_vop3(struct rdna_decoder *d)
{
	enum { LAST_COMPARE = 0xff, READ_FIRST_LANE = 0x182, READ_LANE = 0x360, WRITE_LANE };
	unsigned opcode = field(d, 25, 16), number = field(d, 7, 0);
	struct effect *effect = d->effect;

	decode_long_sources(d);
	if (opcode <= LAST_COMPARE)
		compares(d, opcode, number % REG_VGPR);
	else if (opcode == READ_LANE || opcode == READ_FIRST_LANE ||
		 (d->generation == GFX12 && within(opcode, 0x280, 0x28f)))
		effect->result = term_of(number % REG_VGPR, 1);
	else
		writes_vector(d, number, 2);
	if (opcode == READ_LANE || opcode == WRITE_LANE)
		computes(d, opcode == READ_LANE ? EFFECT_READ_LANE : EFFECT_WRITE_LANE, 1);
	if (has_scalar_result(d, opcode))
		effect->other_result = term_of(field(d, 14, 8), d->mask_words);
}

static void decode_dual(struct rdna_decoder *d)
{
	unsigned first = field(d, 63, 56);

	d->effect->size = 8;
	source(d, field(d, 8, 0), 1, 8);
	source(d, field(d, 40, 32), 1, 8);
	if (within(field(d, 25, 22), 1, 2) || within(field(d, 21, 17), 1, 2)) /* with a constant */
		d->effect->size = 12;
	d->effect->result = term_of(REG_VGPR + first, 1);
	d->effect->other_result = term_of(REG_VGPR + (field(d, 55, 49) << 1 | (~first & 1)), 1);
}

static void decode_packed(struct rdna_decoder *d)
{
	enum { INTERPOLATE = 1, LONG_DUAL = 3, FIRST_MATRIX = 0x40 };
	unsigned form = d->generation > GFX10 ? field(d, 25, 24) : 0;

	if (form == LONG_DUAL) {
		d->effect->size = 12;
		writes_vector(d, field(d, 71, 64), 2);
		d->effect->other_result = term_of(REG_VGPR + field(d, 95, 88), 1);
		return;
	}
	if (!form)
		decode_long_sources(d);
	else
		d->effect->size = form == INTERPOLATE ? 8 : 4;
	writes_vector(d, field(d, 7, 0), field(d, 22, 16) >= FIRST_MATRIX ? 8 : 2);
}

struct transfer {
	unsigned opcode, loaded, stored; /* the last two are vector registers */
	bool on_stack;			 /* it may be */
};

static void describe_access(struct rdna_decoder *d, struct transfer access)
{
	/* On gfx10, four words come before three. */
	static const uint8_t widths[2][4] = { { 1, 2, 4, 3 }, { 1, 2, 3, 4 } };
	const uint8_t *width = widths[d->generation > GFX10];
	unsigned load = access.opcode - d->dialect->load_32,
		 store = access.opcode - d->dialect->store_32;
	bool is_cache_control =
		d->generation == GFX10 ? access.opcode >= 0x70 : within(access.opcode, 43, 44);
	struct effect *effect = d->effect;

	if (load < 4) {
		effect->result = term_of(REG_VGPR + access.loaded, width[load]);
		effect->kind = access.on_stack ? EFFECT_LOAD : EFFECT_WRITE;
	} else if (within(access.opcode, STORE_BYTE, d->dialect->store_32 + 3U)) {
		if (store < 4)
			effect->data = term_of(REG_VGPR + access.stored, width[store]);
		effect->kind = access.on_stack ? EFFECT_STORE : EFFECT_WRITE;
	} else if (!is_cache_control) {
		bool is_block = d->generation == GFX12 && access.opcode == 83;

		effect->possible[0] = term_of(REG_VGPR + access.loaded, is_block ? 32 : 4);
	}
}

enum { SEGMENT_FLAT, SEGMENT_SCRATCH, SEGMENT_GLOBAL };

static void address_scratch(struct rdna_decoder *d, unsigned segment, unsigned base,
			    bool uses_lanes)
{
	if (segment != SEGMENT_SCRATCH)
		return;
	d->effect->form = ACCESS_SCRATCH;
	if (base < REG_VCC + 2 && !uses_lanes)
		d->effect->address = term_of(base, 1);
}

static void decode_flat(struct rdna_decoder *d)
{
	bool is_old = d->generation == GFX10;
	unsigned segment = is_old ? field(d, 15, 14) : field(d, 17, 16), bits = is_old ? 12 : 13;

	d->effect->size = 8;
	d->effect->offset = (int32_t)sign_extend(field(d, bits - 1, 0), bits);
	address_scratch(d, segment, field(d, 54, 48), !is_old && field(d, 55, 55));
	describe_access(d, (struct transfer){ field(d, 24, 18), field(d, 63, 56), field(d, 47, 40),
					      segment != SEGMENT_GLOBAL });
}

static void decode_flat_gfx12(struct rdna_decoder *d)
{
	unsigned segment = field(d, 25, 24);

	d->effect->size = 12;
	d->effect->offset = (int32_t)sign_extend(field(d, 95, 72), 24);
	address_scratch(d, segment, field(d, 6, 0), field(d, 49, 49));
	describe_access(d, (struct transfer){ field(d, 21, 14), field(d, 39, 32), field(d, 62, 55),
					      segment != SEGMENT_GLOBAL });
}

static void decode_buffer(struct rdna_decoder *d)
{
	bool on_stack = d->generation == GFX10 && !field(d, 52, 48);

	d->effect->size = 8;
	d->effect->form = ACCESS_BUFFER;
	d->effect->offset = (int32_t)field(d, 11, 0);
	if (!field(d, 13, 12) && field(d, 63, 56) < REG_VCC + 2)
		d->effect->address = term_of(field(d, 63, 56), 1);
	describe_access(d, (struct transfer){ field(d, 24, 18), field(d, 47, 40), field(d, 47, 40),
					      on_stack });
}

static void decode_scalar_memory(struct rdna_decoder *d)
{
	enum { THREE_WORDS = 5, FIRST_OTHER = 0x20 };
	unsigned opcode = d->generation == GFX12 ? field(d, 18, 13) : field(d, 25, 18);
	unsigned reg = field(d, 12, 6), words = opcode % 8 == THREE_WORDS ? 3 : 1U << opcode % 8;

	d->effect->size = 8;
	if (opcode < FIRST_OTHER && words <= 16)
		d->effect->possible[0] =
			term_of(reg, d->generation == GFX12 && opcode & 8 ? 1 : words);
	else
		d->effect->possible[0] = term_of(reg, 2);
}

/* The encodings whose results are all possible ones, in up to five registers. */
static void decode_other(struct rdna_decoder *d, unsigned size, unsigned lowest_bit)
{
	d->effect->size = (uint8_t)size;
	d->effect->possible[0] = term_of(REG_VGPR + field(d, lowest_bit + 7, lowest_bit), 5);
}

static bool decode_long(struct rdna_decoder *d)
{
	bool is_old = d->generation == GFX10;

	/* clang-format off */
	switch (field(d, 31, 26)) {
	case 0x32: is_old ? decode_other(d, 4, 18) : decode_dual(d); return true;
	case 0x33: decode_packed(d); return true;
	case 0x35: decode_vop3(d); return true;
	case 0x36: decode_other(d, 8, 56); return true; /* LDS */
	case 0x37: decode_flat(d); return true;
	case 0x38: decode_buffer(d); return true;
	case 0x3a: decode_other(d, 8, 40); return true; /* typed buffers */
	case 0x3c: decode_other(d, 8 + 4 * (is_old ? field(d, 2, 1) : field(d, 0, 0)), 40); return true;
	case 0x3d: decode_scalar_memory(d); return true;
	case 0x3e: d->effect->size = 8; return true; /* exports */
	case 0x3b: decode_flat_gfx12(d); break;
	case 0x31: case 0x34: case 0x39: decode_other(d, 12, 32); break; /* buffers and images */
	default: return false;
	}
	/* clang-format on */
	return d->generation == GFX12;
}

bool effect_decode_rdna(const struct code_target *target, const uint8_t *bytes, size_t size,
			struct effect *effect)
{
	enum gpu_generation generation = target->family->generation;
	struct rdna_decoder d = { .dialect = generation == GFX10 ? &gfx10 : &gfx11,
				  .generation = generation,
				  .mask_words = target->lane_count / 32,
				  .effect = effect };

	memcpy(d.words, bytes, MIN(size, sizeof(d.words)));
	effect->size = 4;
	if (!field(&d, 31, 31))
		decode_vector_short(&d);
	else if (!field(&d, 30, 30))
		decode_scalar(&d);
	else if (!decode_long(&d))
		return false;
	return effect->size <= size;
}
