#include "schema/nvidia/sass/opcodes.h"

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define BITS(...) .flag_bits = { __VA_ARGS__ }
#define NEGATES .has_negation = true
#define SIGNED_AT(bit)           \
	{                        \
		bit, SASS_SIGNED \
	}
#define CARRY_AT(bit)           \
	{                       \
		bit, SASS_CARRY \
	}
#define LEA_BITS BITS({ 73, SASS_SIGN_AS_HIGH }, CARRY_AT(74), { 80, SASS_HIGH })
#define SHF_BITS BITS({ 75, SASS_WRAP }, { 76, SASS_RIGHT }, { 80, SASS_HIGH })
#define IMAD_BITS BITS(SIGNED_AT(73), CARRY_AT(74))
#define ISETP_BITS BITS(CARRY_AT(72), SIGNED_AT(73), { 80, SASS_64 })
#define VIMNMX_BITS \
	BITS(SIGNED_AT(72), { 73, SASS_VARIANT }, { 74, SASS_VARIANT }, { 76, SASS_VARIANT })
#define PRMT_BITS BITS({ 72, SASS_VARIANT }, { 73, SASS_VARIANT }, { 74, SASS_VARIANT })

/* The first match counts. A name that starts with U runs once for the warp. */
/* clang-format off */
static const struct sass_opcode opcodes[] = {
	{ 0x402, "MOV", SASS_MOVE, "dv", SASS_64, .first_sm = 100 },
	{ 0x002, "MOV", SASS_MOVE, "db", BITS({ 80, SASS_64 }) },
	{ 0x482, "UMOV", SASS_MOVE, "dv", SASS_64, .first_sm = 100 },
	{ 0x082, "UMOV", SASS_MOVE, "db", BITS({ 80, SASS_64 }) },
	{ 0x0ca, "R2UR", SASS_MOVE, "Pua", .first_sm = 90 },
	{ 0x1c2, "R2UR", SASS_MOVE, "Pua", .last_sm = 89 },
	{ 0x407, "SEL", SASS_SELECT, "dabi", SASS_64, .first_sm = 100 },
	{ 0x607, "SEL", SASS_SELECT, "dabi", SASS_64, .first_sm = 100 },
	{ 0xe07, "SEL", SASS_SELECT, "dabi", SASS_64, .first_sm = 100 },
	{ 0x007, "SEL", SASS_SELECT, "dabi" },
	{ 0x487, "USEL", SASS_SELECT, "dabi", SASS_64, .first_sm = 100 },
	{ 0xc87, "USEL", SASS_SELECT, "dabi", SASS_64, .first_sm = 100 },
	{ 0x087, "USEL", SASS_SELECT, "dabi" },

	{ 0x010, "IADD3", SASS_ADD, "dPQabcIJ", BITS(CARRY_AT(74)), NEGATES },
	{ 0x090, "UIADD3", SASS_ADD, "dPQabcIJ", BITS(CARRY_AT(74)), NEGATES },
	{ 0x097, "UIADD3", SASS_ADD, "dPQabcIJ", SASS_64, BITS(CARRY_AT(74)), NEGATES, .first_sm = 100 },
	{ 0x035, "IADD", SASS_ADD, "dPabI", BITS({ 73, SASS_64 }, CARRY_AT(74)), NEGATES, .first_sm = 100 },
	{ 0x036, "VIADD", SASS_ADD, "dab", BITS({ 73, SASS_VARIANT }, { 74, SASS_VARIANT }, { 80, SASS_VARIANT }), NEGATES, .first_sm = 90 },
	{ 0x011, "LEA", SASS_SHIFT_ADD, "dPabhsI", LEA_BITS, NEGATES },
	{ 0x091, "ULEA", SASS_SHIFT_ADD, "dPabhsI", LEA_BITS, NEGATES },
	{ 0x024, "IMAD", SASS_MULTIPLY_ADD, "dabcI", IMAD_BITS, NEGATES },
	{ 0x0a4, "UIMAD", SASS_MULTIPLY_ADD, "dabcI", IMAD_BITS, NEGATES },
	{ 0x025, "IMAD", SASS_MULTIPLY_ADD, "DPabcI", SASS_WIDE, IMAD_BITS, NEGATES },
	{ 0x0a5, "UIMAD", SASS_MULTIPLY_ADD, "DPabcI", SASS_WIDE, IMAD_BITS, NEGATES },
	{ 0x027, "IMAD", SASS_MULTIPLY_ADD, "dPabcI", SASS_HIGH, IMAD_BITS, NEGATES },
	{ 0x0a6, "UIMAD", SASS_MULTIPLY_ADD, "dPabcI", SASS_HIGH, IMAD_BITS, NEGATES, .first_sm = 100 },
	{ 0x017, "IMNMX", SASS_MIN_MAX, "dabi", BITS(SIGNED_AT(73)), .last_sm = 90 },
	{ 0x017, "IMNMX", SASS_MIN_MAX, "pqdabij", BITS(SIGNED_AT(73), { 74, SASS_64 }) },
	{ 0x085, "UIMNMX", SASS_MIN_MAX, "pqdabij", BITS(SIGNED_AT(73), { 74, SASS_64 }), .first_sm = 100 },
	{ 0x048, "VIMNMX", SASS_MIN_MAX, "dPQabi", VIMNMX_BITS, .first_sm = 90 },
	{ 0x04a, "UVIMNMX", SASS_MIN_MAX, "dabi", VIMNMX_BITS, .first_sm = 100 },
	{ 0x046, "VIADDMNMX", SASS_ADD_MIN_MAX, "dabci", VIMNMX_BITS, NEGATES, .first_sm = 90 },
	{ 0x012, "LOP3", SASS_LOGIC, "Pdabcli", BITS({ 80, SASS_AND_PREDICATE }) },
	{ 0x092, "ULOP3", SASS_LOGIC, "Pdabcli", BITS({ 80, SASS_AND_PREDICATE }) },
	{ 0x019, "SHF", SASS_SHIFT, "dabc", SHF_BITS },
	{ 0x099, "USHF", SASS_SHIFT, "dabc", SHF_BITS },
	{ 0x016, "PRMT", SASS_PERMUTE, "dabc", PRMT_BITS },
	{ 0x096, "UPRMT", SASS_PERMUTE, "dabc", PRMT_BITS },
	{ 0x01a, "SGXT", SASS_EXTEND, "dab", BITS(SIGNED_AT(73), { 75, SASS_VARIANT }) },
	{ 0x09a, "USGXT", SASS_EXTEND, "dab", BITS(SIGNED_AT(73), { 75, SASS_VARIANT }) },
	{ 0x013, "IABS", SASS_ABSOLUTE, "db" },
	{ 0x109, "POPC", SASS_COUNT_BITS, "db", NEGATES },
	{ 0x0bf, "UPOPC", SASS_COUNT_BITS, "db", NEGATES },
	{ 0x100, "FLO", SASS_FIND_BIT, "dPb", BITS(SIGNED_AT(73), { 74, SASS_AS_SHIFT }), NEGATES },
	{ 0x0bd, "UFLO", SASS_FIND_BIT, "dPb", BITS(SIGNED_AT(73), { 74, SASS_AS_SHIFT }), NEGATES },
	{ 0x101, "BREV", SASS_REVERSE_BITS, "db" },
	{ 0x0be, "UBREV", SASS_REVERSE_BITS, "db" },

	{ 0x00c, "ISETP", SASS_COMPARE, "pqabiK", ISETP_BITS },
	{ 0x08c, "UISETP", SASS_COMPARE, "pqabiK", ISETP_BITS },
	{ 0x00b, "FSETP", SASS_COMPARE_FLOAT, "pqabi", BITS({ 73, SASS_VARIANT }, { 80, SASS_FLUSH }) },
	{ 0x81c, "PLOP3", SASS_PREDICATE_LOGIC, "pqijkL" },
	{ 0x89c, "UPLOP3", SASS_PREDICATE_LOGIC, "pqijkL" },
	{ 0x003, "P2R", SASS_PACK_PREDICATES, "dRab" },
	{ 0x083, "UP2UR", SASS_PACK_PREDICATES, "dRab" },
	{ 0x004, "R2P", SASS_UNPACK_PREDICATES, "Rab" },
	{ 0x084, "UR2UP", SASS_UNPACK_PREDICATES, "Rab" },

	{ 0x805, "CS2R", SASS_READ_SPECIAL, "dr", BITS({ 80, SASS_64 }) },
	{ 0x8cb, "CS2UR", SASS_READ_SPECIAL, "ur", BITS({ 80, SASS_64 }), .first_sm = 100 },
	{ 0x919, "S2R", SASS_READ_SPECIAL, "dr" },
	{ 0x9c3, "S2UR", SASS_READ_SPECIAL, "ur" },
	{ 0x806, "VOTE", SASS_VOTE, "dpi" },
	{ 0x886, "VOTEU", SASS_VOTE, "upi" },
	{ 0x82f, "ELECT", SASS_ELECT, "pui", .first_sm = 90 },
	{ 0x189, "SHFL", SASS_SHUFFLE, "pdaS" },

	{ 0x180, "LD", SASS_LOAD, "dm" },
	{ 0x181, "LDG", SASS_LOAD, "Pdm" },
	{ 0x183, "LDL", SASS_LOAD, "dm", .space = SPACE_PRIVATE },
	{ 0x184, "LDS", SASS_LOAD, "dm", .space = SPACE_LDS },
	{ 0xb82, "LDC", SASS_LOAD, "dC", .space = SPACE_CONSTANT },
	{ 0xab9, "ULDC", SASS_LOAD, "uC", .space = SPACE_CONSTANT, .last_sm = 90 },
	{ 0xabb, "ULDC", SASS_LOAD, "uC", .space = SPACE_CONSTANT, .last_sm = 90 },
	{ 0x7ac, "LDCU", SASS_LOAD, "uC", .space = SPACE_CONSTANT, .first_sm = 100 },
	{ 0x385, "ST", SASS_STORE, "Mf" },
	{ 0x985, "ST", SASS_STORE, "Me" },
	{ 0x186, "STG", SASS_STORE, "Me" },
	{ 0x187, "STL", SASS_STORE, "Me", .space = SPACE_PRIVATE },
	{ 0x188, "STS", SASS_STORE, "Me", .space = SPACE_LDS },
	{ 0x18a, "ATOM", SASS_ATOMIC, "pdAe" },
	{ 0x38b, "ATOM", SASS_ATOMIC, "pdAef" },
	{ 0x1a8, "ATOMG", SASS_ATOMIC, "pdAe" },
	{ 0x3a9, "ATOMG", SASS_ATOMIC, "pdAef" },
	{ 0x18c, "ATOMS", SASS_ATOMIC, "dMe", .space = SPACE_LDS },
	{ 0x38d, "ATOMS", SASS_ATOMIC, "dMef", BITS({ 87, SASS_GIVES_SUCCESS }), .space = SPACE_LDS },
	{ 0x58d, "ATOMS", SASS_ATOMIC, "pMef", SASS_GIVES_SUCCESS, .space = SPACE_LDS, .first_sm = 100 },
	{ 0x18e, "RED", SASS_ATOMIC, "Ae", .last_sm = 89 },
	{ 0x18e, "REDG", SASS_ATOMIC, "Ae" },
	{ 0x1aa, "QSPC", SASS_QUERY_SPACE, "pdm" },
	{ 0x5a7, "SYNCS.PHASECHK", SASS_TEST_MBARRIER, "pMe", .space = SPACE_LDS, .first_sm = 90 },
	{ 0x9a7, "SYNCS.ARRIVE", SASS_CHANGE_MBARRIER, "DMe", .space = SPACE_LDS, .first_sm = 90 },

	{ 0x947, "BRA", SASS_BRANCH, "nzt" },
	{ 0x547, "BRA", SASS_BRANCH, "nyt", .first_sm = 100 },
	{ 0x943, "CALL", SASS_CALL, "nt", SASS_ABSOLUTE_TARGET },
	{ 0x343, "CALL", SASS_CALL, "nX", SASS_ABSOLUTE_TARGET },
	{ 0x944, "CALL", SASS_CALL, "nt" },
	{ 0x344, "CALL", SASS_CALL, "nxt" },
	{ 0x949, "BRX", SASS_JUMP, "nxt" },
	{ 0x950, "RET", SASS_JUMP, "nxt", BITS({ 85, SASS_ABSOLUTE_TARGET }) },
	{ 0x94d, "EXIT", SASS_EXIT, "n" },
	{ 0x95c, "BPT", SASS_TRAP, "" },
	{ 0x15d, "NANOSLEEP", SASS_SLEEP, "" },
	{ 0x948, "WARPSYNC", SASS_SYNC_WARP, "b", .last_sm = 89 },
	{ 0x148, "WARPSYNC", SASS_SYNC_WARP, "" },
	{ 0x941, "BSYNC", SASS_RECONVERGE, "N" },
	{ 0x11d, "BAR", SASS_BARRIER, "B", BITS({ 77, SASS_ARRIVE }) },
	{ 0xdc7, "UCGABAR_WAIT", SASS_CLUSTER_BARRIER, "", .first_sm = 90 },
	{ 0x14e, "LEPC", SASS_MOVE, "Dv" },

	{ 0x918, "NOP", SASS_NOTHING, "" },
	{ 0x91a, "DEPBAR", SASS_NOTHING, "" },
	{ 0x91b, "ENDCOLLECTIVE", SASS_NOTHING, "" },
	{ 0x942, "BREAK", SASS_NOTHING, "" },
	{ 0x945, "BSSY", SASS_NOTHING, "" },
	{ 0x946, "YIELD", SASS_NOTHING, "" },
	{ 0x156, "BMOV", SASS_NOTHING, "" },
	{ 0x18f, "CCTL", SASS_NOTHING, "" },
	{ 0x992, "MEMBAR", SASS_NOTHING, "" },
	{ 0x9ab, "ERRBAR", SASS_NOTHING, "" },
	{ 0x5ab, "CGAERRBAR", SASS_NOTHING, "", .first_sm = 90 },
	{ 0x9af, "LDGDEPBAR", SASS_NOTHING, "" },
	{ 0x9b1, "SYNCS.CCTL", SASS_NOTHING, "", .first_sm = 90 },
	{ 0x3c6, "FENCE", SASS_NOTHING, "", .first_sm = 90 },
	{ 0x9c7, "UCGABAR_ARV", SASS_NOTHING, "", .first_sm = 90 },

	/* A result that may have one word or more is taken to have the most. */
	{ 0x008, "FSEL", SASS_OPAQUE, "d" },
	{ 0x009, "FMNMX", SASS_OPAQUE, "d" },
	{ 0x01b, "BMSK", SASS_OPAQUE, "d" },
	{ 0x020, "FMUL", SASS_OPAQUE, "d" },
	{ 0x021, "FADD", SASS_OPAQUE, "d" },
	{ 0x023, "FFMA", SASS_OPAQUE, "d" },
	{ 0x028, "DMUL", SASS_OPAQUE, "D" },
	{ 0x029, "DADD", SASS_OPAQUE, "D" },
	{ 0x02a, "DSETP", SASS_OPAQUE, "pq" },
	{ 0x02b, "DFMA", SASS_OPAQUE, "D" },
	{ 0x030, "HADD2", SASS_OPAQUE, "d" },
	{ 0x031, "HFMA2", SASS_OPAQUE, "d" },
	{ 0x032, "HMUL2", SASS_OPAQUE, "d" },
	{ 0x034, "HSETP2", SASS_OPAQUE, "pq" },
	{ 0x035, "HFMA2", SASS_OPAQUE, "d" },
	{ 0x03e, "F2FP", SASS_OPAQUE, "d" },
	{ 0x040, "HMNMX2", SASS_OPAQUE, "d" },
	{ 0x045, "I2FP", SASS_OPAQUE, "d" },
	{ 0x05a, "UI2F", SASS_OPAQUE, "u", .first_sm = 100 },
	{ 0x05c, "UF2I", SASS_OPAQUE, "u", .first_sm = 100 },
	{ 0x102, "FCHK", SASS_OPAQUE, "p" },
	{ 0x104, "F2F", SASS_OPAQUE, "d" },
	{ 0x105, "F2I", SASS_OPAQUE, "d" },
	{ 0x106, "I2F", SASS_OPAQUE, "d" },
	{ 0x107, "FRND", SASS_OPAQUE, "d" },
	{ 0x108, "MUFU", SASS_OPAQUE, "d" },
	{ 0x110, "F2F", SASS_OPAQUE, "D" },
	{ 0x111, "F2I", SASS_OPAQUE, "D" },
	{ 0x112, "I2F", SASS_OPAQUE, "D" },
	{ 0x31c, "B2R", SASS_OPAQUE, "dP" },
	{ 0x355, "BMOV", SASS_OPAQUE, "d" },
	{ 0x3a1, "MATCH", SASS_OPAQUE, "Pd" },
	{ 0x3c4, "REDUX", SASS_OPAQUE, "u" },
	{ 0x9a4, "LDGMC", SASS_OPAQUE, "D", .first_sm = 90 },
	{ 0x9a5, "LDGMC", SASS_OPAQUE, "W", .first_sm = 90 },
};
/* clang-format on */

const struct sass_opcode *sass_find_opcode(unsigned sm, unsigned code)
{
	for (const struct sass_opcode *row = opcodes; row < opcodes + COUNT_OF(opcodes); row++)
		if ((row->code == code || row->code == (code & low_bits(SASS_OPCODE_BITS))) &&
		    sm >= row->first_sm && (!row->last_sm || sm <= row->last_sm))
			return row;
	return NULL;
}
