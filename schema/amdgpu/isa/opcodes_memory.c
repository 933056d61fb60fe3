/* Loads, stores, atomics and cache control. */
#include "schema/amdgpu/isa/opcodes.h"
#include "schema/base/alloc.h"

/* clang-format off */
#define LOAD(code, name, size, flags) \
	{ code, ALL_ISAS, name, { ((size) + 3) / 4 }, OP_LOAD, flags, size }
#define STORE(code, name, size, flags) \
	{ code, ALL_ISAS, name, { 0, ((size) + 3) / 4 }, OP_STORE, flags, size }
#define ATOMIC(code, name, width, flags, op) \
	{ code, ALL_ISAS, name, { width, (width) << ((op) == ATOMIC_COMPARE_SWAP) }, OP_ATOMIC, flags, op }

#define ATOMICS(first, prefix, suffix, width, flags) \
	ATOMIC((first) + 0, prefix "atomic_swap" suffix, width, flags, ATOMIC_SWAP), \
	ATOMIC((first) + 1, prefix "atomic_cmpswap" suffix, width, flags, ATOMIC_COMPARE_SWAP), \
	ATOMIC((first) + 2, prefix "atomic_add" suffix, width, flags, ATOMIC_ADD), \
	ATOMIC((first) + 3, prefix "atomic_sub" suffix, width, flags, ATOMIC_SUB), \
	ATOMIC((first) + 4, prefix "atomic_smin" suffix, width, flags, ATOMIC_SIGNED_MIN), \
	ATOMIC((first) + 5, prefix "atomic_umin" suffix, width, flags, ATOMIC_UNSIGNED_MIN), \
	ATOMIC((first) + 6, prefix "atomic_smax" suffix, width, flags, ATOMIC_SIGNED_MAX), \
	ATOMIC((first) + 7, prefix "atomic_umax" suffix, width, flags, ATOMIC_UNSIGNED_MAX), \
	ATOMIC((first) + 8, prefix "atomic_and" suffix, width, flags, ATOMIC_AND), \
	ATOMIC((first) + 9, prefix "atomic_or" suffix, width, flags, ATOMIC_OR), \
	ATOMIC((first) + 10, prefix "atomic_xor" suffix, width, flags, ATOMIC_XOR), \
	ATOMIC((first) + 11, prefix "atomic_inc" suffix, width, flags, ATOMIC_INCREMENT), \
	ATOMIC((first) + 12, prefix "atomic_dec" suffix, width, flags, ATOMIC_DECREMENT)

#define LOADS_AND_STORES(prefix) \
	LOAD(0x10, prefix "load_ubyte", 1, 0), \
	LOAD(0x11, prefix "load_sbyte", 1, SIGNED), \
	LOAD(0x12, prefix "load_ushort", 2, 0), \
	LOAD(0x13, prefix "load_sshort", 2, SIGNED), \
	LOAD(0x14, prefix "load_dword", 4, 0), \
	LOAD(0x15, prefix "load_dwordx2", 8, 0), \
	LOAD(0x16, prefix "load_dwordx3", 12, 0), \
	LOAD(0x17, prefix "load_dwordx4", 16, 0), \
	STORE(0x18, prefix "store_byte", 1, 0), \
	STORE(0x19, prefix "store_byte_d16_hi", 1, HIGH_HALF), \
	STORE(0x1a, prefix "store_short", 2, 0), \
	STORE(0x1b, prefix "store_short_d16_hi", 2, HIGH_HALF), \
	STORE(0x1c, prefix "store_dword", 4, 0), \
	STORE(0x1d, prefix "store_dwordx2", 8, 0), \
	STORE(0x1e, prefix "store_dwordx3", 12, 0), \
	STORE(0x1f, prefix "store_dwordx4", 16, 0), \
	LOAD(0x20, prefix "load_ubyte_d16", 1, LOW_HALF), \
	LOAD(0x21, prefix "load_ubyte_d16_hi", 1, HIGH_HALF), \
	LOAD(0x22, prefix "load_sbyte_d16", 1, SIGNED | LOW_HALF), \
	LOAD(0x23, prefix "load_sbyte_d16_hi", 1, SIGNED | HIGH_HALF), \
	LOAD(0x24, prefix "load_short_d16", 2, LOW_HALF), \
	LOAD(0x25, prefix "load_short_d16_hi", 2, HIGH_HALF)

#define LOADS_TO_LDS(prefix) \
	{ 0x26, GFX942_UP, prefix "load_lds_ubyte", { 0 }, OP_UNSUPPORTED, TO_LDS, 1 }, \
	{ 0x27, GFX942_UP, prefix "load_lds_sbyte", { 0 }, OP_UNSUPPORTED, TO_LDS, 1 }, \
	{ 0x28, GFX942_UP, prefix "load_lds_ushort", { 0 }, OP_UNSUPPORTED, TO_LDS, 2 }, \
	{ 0x29, GFX942_UP, prefix "load_lds_sshort", { 0 }, OP_UNSUPPORTED, TO_LDS, 2 }, \
	{ 0x2a, GFX942_UP, prefix "load_lds_dword", { 0 }, OP_LOAD, TO_LDS, 4 }

#define VECTOR_ATOMICS(prefix) \
	ATOMICS(0x40, prefix, "", 1, 0), \
	ATOMIC(0x4d, prefix "atomic_add_f32", 1, 0, ATOMIC_FLOAT), \
	ATOMIC(0x4e, prefix "atomic_pk_add_f16", 1, 0, ATOMIC_FLOAT), \
	ATOMIC(0x4f, prefix "atomic_add_f64", 2, 0, ATOMIC_FLOAT), \
	ATOMIC(0x50, prefix "atomic_min_f64", 2, 0, ATOMIC_FLOAT), \
	ATOMIC(0x51, prefix "atomic_max_f64", 2, 0, ATOMIC_FLOAT), \
	ATOMIC(0x52, prefix "atomic_pk_add_bf16", 1, 0, ATOMIC_FLOAT), \
	ATOMICS(0x60, prefix, "_x2", 2, 0)

/* clang-format on */

static const struct opcode smem_rows[] = {
	LOAD(0x00, "s_load_dword", 4, 0),
	LOAD(0x01, "s_load_dwordx2", 8, 0),
	LOAD(0x02, "s_load_dwordx4", 16, 0),
	LOAD(0x03, "s_load_dwordx8", 32, 0),
	LOAD(0x04, "s_load_dwordx16", 64, 0),
	{ 0x05, ALL_ISAS, "s_scratch_load_dword", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x06, ALL_ISAS, "s_scratch_load_dwordx2", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x07, ALL_ISAS, "s_scratch_load_dwordx4", { 0 }, OP_UNSUPPORTED, 0, 0 },
	LOAD(0x08, "s_buffer_load_dword", 4, BUFFER),
	LOAD(0x09, "s_buffer_load_dwordx2", 8, BUFFER),
	LOAD(0x0a, "s_buffer_load_dwordx4", 16, BUFFER),
	LOAD(0x0b, "s_buffer_load_dwordx8", 32, BUFFER),
	LOAD(0x0c, "s_buffer_load_dwordx16", 64, BUFFER),
	STORE(0x10, "s_store_dword", 4, 0),
	STORE(0x11, "s_store_dwordx2", 8, 0),
	STORE(0x12, "s_store_dwordx4", 16, 0),
	{ 0x15, ALL_ISAS, "s_scratch_store_dword", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x16, ALL_ISAS, "s_scratch_store_dwordx2", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x17, ALL_ISAS, "s_scratch_store_dwordx4", { 0 }, OP_UNSUPPORTED, 0, 0 },
	STORE(0x18, "s_buffer_store_dword", 4, BUFFER),
	STORE(0x19, "s_buffer_store_dwordx2", 8, BUFFER),
	STORE(0x1a, "s_buffer_store_dwordx4", 16, BUFFER),
	{ 0x20, ALL_ISAS, "s_dcache_inv", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x21, ALL_ISAS, "s_dcache_wb", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x22, ALL_ISAS, "s_dcache_inv_vol", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x23, ALL_ISAS, "s_dcache_wb_vol", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x24, ALL_ISAS, "s_memtime", { 2 }, OP_CLOCK, 0, 0 },
	{ 0x25, ALL_ISAS, "s_memrealtime", { 2 }, OP_CLOCK, 0, 0 },
	{ 0x26, ALL_ISAS, "s_atc_probe", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x27, ALL_ISAS, "s_atc_probe_buffer", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x28, ALL_ISAS, "s_dcache_discard", { 0 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x29, ALL_ISAS, "s_dcache_discard_x2", { 0 }, OP_UNSUPPORTED, 0, 0 },
	ATOMICS(0x40, "s_buffer_", "", 1, BUFFER),
	ATOMICS(0x60, "s_buffer_", "_x2", 2, BUFFER),
	ATOMICS(0x80, "s_", "", 1, 0),
	ATOMICS(0xa0, "s_", "_x2", 2, 0),
};

static const struct opcode flat_rows[] = {
	LOADS_AND_STORES("flat_"),
	VECTOR_ATOMICS("flat_"),
};

static const struct opcode scratch_rows[] = {
	LOADS_AND_STORES("scratch_"),
	LOADS_TO_LDS("scratch_"),
};

static const struct opcode global_rows[] = {
	LOADS_AND_STORES("global_"),
	LOADS_TO_LDS("global_"),
	VECTOR_ATOMICS("global_"),
	{ 0x7d, GFX950, "global_load_lds_dwordx4", { 0 }, OP_LOAD, TO_LDS, 16 },
	{ 0x7e, GFX950, "global_load_lds_dwordx3", { 0 }, OP_UNSUPPORTED, TO_LDS, 12 },
};

static const struct opcode mubuf_rows[] = {
	LOADS_AND_STORES("buffer_"),
	{ 0x28, ALL_ISAS, "buffer_wbl2", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x29, GFX90A, "buffer_invl2", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x29, GFX942_UP, "buffer_inv", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x3e, GFX90A, "buffer_wbinvl1", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x3f, GFX90A, "buffer_wbinvl1_vol", { 0 }, OP_NOTHING, 0, 0 },
	VECTOR_ATOMICS("buffer_"),
};

static const struct opcode ds_rows[] = {
	{ 0x00, ALL_ISAS, "ds_add_u32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_ADD },
	{ 0x01, ALL_ISAS, "ds_sub_u32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_SUB },
	{ 0x02, ALL_ISAS, "ds_rsub_u32", { 0, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x03, ALL_ISAS, "ds_inc_u32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_INCREMENT },
	{ 0x04, ALL_ISAS, "ds_dec_u32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_DECREMENT },
	{ 0x05, ALL_ISAS, "ds_min_i32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MIN },
	{ 0x06, ALL_ISAS, "ds_max_i32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MAX },
	{ 0x07, ALL_ISAS, "ds_min_u32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MIN },
	{ 0x08, ALL_ISAS, "ds_max_u32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MAX },
	{ 0x09, ALL_ISAS, "ds_and_b32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_AND },
	{ 0x0a, ALL_ISAS, "ds_or_b32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_OR },
	{ 0x0b, ALL_ISAS, "ds_xor_b32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_XOR },
	{ 0x0c, ALL_ISAS, "ds_mskor_b32", { 0, 1, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x0d, ALL_ISAS, "ds_write_b32", { 0, 1 }, OP_STORE, 0, 4 },
	{ 0x0e, ALL_ISAS, "ds_write2_b32", { 0, 1, 1 }, OP_STORE, PAIR, 4 },
	{ 0x0f, ALL_ISAS, "ds_write2st64_b32", { 0, 1, 1 }, OP_STORE, PAIR | STRIDE_64, 4 },
	{ 0x10, ALL_ISAS, "ds_cmpst_b32", { 0, 1, 1 }, OP_ATOMIC, 0, ATOMIC_COMPARE_SWAP },
	{ 0x11, ALL_ISAS, "ds_cmpst_f32", { 0, 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x12, ALL_ISAS, "ds_min_f32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x13, ALL_ISAS, "ds_max_f32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x14, ALL_ISAS, "ds_nop", { 0 }, OP_NOTHING, 0, 0 },
	{ 0x15, ALL_ISAS, "ds_add_f32", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x17, GFX942_UP, "ds_pk_add_f16", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x18, GFX942_UP, "ds_pk_add_bf16", { 0, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x1d, ALL_ISAS, "ds_write_addtid_b32", { 0, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x1e, ALL_ISAS, "ds_write_b8", { 0, 1 }, OP_STORE, 0, 1 },
	{ 0x1f, ALL_ISAS, "ds_write_b16", { 0, 1 }, OP_STORE, 0, 2 },
	{ 0x20, ALL_ISAS, "ds_add_rtn_u32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_ADD },
	{ 0x21, ALL_ISAS, "ds_sub_rtn_u32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_SUB },
	{ 0x22, ALL_ISAS, "ds_rsub_rtn_u32", { 1, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x23, ALL_ISAS, "ds_inc_rtn_u32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_INCREMENT },
	{ 0x24, ALL_ISAS, "ds_dec_rtn_u32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_DECREMENT },
	{ 0x25, ALL_ISAS, "ds_min_rtn_i32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MIN },
	{ 0x26, ALL_ISAS, "ds_max_rtn_i32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MAX },
	{ 0x27, ALL_ISAS, "ds_min_rtn_u32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MIN },
	{ 0x28, ALL_ISAS, "ds_max_rtn_u32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MAX },
	{ 0x29, ALL_ISAS, "ds_and_rtn_b32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_AND },
	{ 0x2a, ALL_ISAS, "ds_or_rtn_b32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_OR },
	{ 0x2b, ALL_ISAS, "ds_xor_rtn_b32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_XOR },
	{ 0x2c, ALL_ISAS, "ds_mskor_rtn_b32", { 1, 1, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x2d, ALL_ISAS, "ds_wrxchg_rtn_b32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_SWAP },
	{ 0x2e, ALL_ISAS, "ds_wrxchg2_rtn_b32", { 2, 1, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x2f, ALL_ISAS, "ds_wrxchg2st64_rtn_b32", { 2, 1, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x30, ALL_ISAS, "ds_cmpst_rtn_b32", { 1, 1, 1 }, OP_ATOMIC, 0, ATOMIC_COMPARE_SWAP },
	{ 0x31, ALL_ISAS, "ds_cmpst_rtn_f32", { 1, 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x32, ALL_ISAS, "ds_min_rtn_f32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x33, ALL_ISAS, "ds_max_rtn_f32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x34, ALL_ISAS, "ds_wrap_rtn_b32", { 1, 1, 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x35, ALL_ISAS, "ds_add_rtn_f32", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x36, ALL_ISAS, "ds_read_b32", { 1 }, OP_LOAD, 0, 4 },
	{ 0x37, ALL_ISAS, "ds_read2_b32", { 2 }, OP_LOAD, PAIR, 4 },
	{ 0x38, ALL_ISAS, "ds_read2st64_b32", { 2 }, OP_LOAD, PAIR | STRIDE_64, 4 },
	{ 0x39, ALL_ISAS, "ds_read_i8", { 1 }, OP_LOAD, SIGNED, 1 },
	{ 0x3a, ALL_ISAS, "ds_read_u8", { 1 }, OP_LOAD, 0, 1 },
	{ 0x3b, ALL_ISAS, "ds_read_i16", { 1 }, OP_LOAD, SIGNED, 2 },
	{ 0x3c, ALL_ISAS, "ds_read_u16", { 1 }, OP_LOAD, 0, 2 },
	{ 0x3d, ALL_ISAS, "ds_swizzle_b32", { 1 }, OP_SWIZZLE_LANES, 0, 0 },
	{ 0x3e, ALL_ISAS, "ds_permute_b32", { 1, 1 }, OP_SCATTER_LANES, 0, 0 },
	{ 0x3f, ALL_ISAS, "ds_bpermute_b32", { 1, 1 }, OP_GATHER_LANES, 0, 0 },
	{ 0x40, ALL_ISAS, "ds_add_u64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_ADD },
	{ 0x41, ALL_ISAS, "ds_sub_u64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_SUB },
	{ 0x42, ALL_ISAS, "ds_rsub_u64", { 0, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x43, ALL_ISAS, "ds_inc_u64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_INCREMENT },
	{ 0x44, ALL_ISAS, "ds_dec_u64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_DECREMENT },
	{ 0x45, ALL_ISAS, "ds_min_i64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MIN },
	{ 0x46, ALL_ISAS, "ds_max_i64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MAX },
	{ 0x47, ALL_ISAS, "ds_min_u64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MIN },
	{ 0x48, ALL_ISAS, "ds_max_u64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MAX },
	{ 0x49, ALL_ISAS, "ds_and_b64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_AND },
	{ 0x4a, ALL_ISAS, "ds_or_b64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_OR },
	{ 0x4b, ALL_ISAS, "ds_xor_b64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_XOR },
	{ 0x4c, ALL_ISAS, "ds_mskor_b64", { 0, 2, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x4d, ALL_ISAS, "ds_write_b64", { 0, 2 }, OP_STORE, 0, 8 },
	{ 0x4e, ALL_ISAS, "ds_write2_b64", { 0, 2, 2 }, OP_STORE, PAIR, 8 },
	{ 0x4f, ALL_ISAS, "ds_write2st64_b64", { 0, 2, 2 }, OP_STORE, PAIR | STRIDE_64, 8 },
	{ 0x50, ALL_ISAS, "ds_cmpst_b64", { 0, 2, 2 }, OP_ATOMIC, 0, ATOMIC_COMPARE_SWAP },
	{ 0x51, ALL_ISAS, "ds_cmpst_f64", { 0, 2, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x52, ALL_ISAS, "ds_min_f64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x53, ALL_ISAS, "ds_max_f64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x54, ALL_ISAS, "ds_write_b8_d16_hi", { 0, 1 }, OP_STORE, HIGH_HALF, 1 },
	{ 0x55, ALL_ISAS, "ds_write_b16_d16_hi", { 0, 1 }, OP_STORE, HIGH_HALF, 2 },
	{ 0x56, ALL_ISAS, "ds_read_u8_d16", { 1 }, OP_LOAD, LOW_HALF, 1 },
	{ 0x57, ALL_ISAS, "ds_read_u8_d16_hi", { 1 }, OP_LOAD, HIGH_HALF, 1 },
	{ 0x58, ALL_ISAS, "ds_read_i8_d16", { 1 }, OP_LOAD, SIGNED | LOW_HALF, 1 },
	{ 0x59, ALL_ISAS, "ds_read_i8_d16_hi", { 1 }, OP_LOAD, SIGNED | HIGH_HALF, 1 },
	{ 0x5a, ALL_ISAS, "ds_read_u16_d16", { 1 }, OP_LOAD, LOW_HALF, 2 },
	{ 0x5b, ALL_ISAS, "ds_read_u16_d16_hi", { 1 }, OP_LOAD, HIGH_HALF, 2 },
	{ 0x5c, ALL_ISAS, "ds_add_f64", { 0, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x60, ALL_ISAS, "ds_add_rtn_u64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_ADD },
	{ 0x61, ALL_ISAS, "ds_sub_rtn_u64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_SUB },
	{ 0x62, ALL_ISAS, "ds_rsub_rtn_u64", { 2, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x63, ALL_ISAS, "ds_inc_rtn_u64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_INCREMENT },
	{ 0x64, ALL_ISAS, "ds_dec_rtn_u64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_DECREMENT },
	{ 0x65, ALL_ISAS, "ds_min_rtn_i64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MIN },
	{ 0x66, ALL_ISAS, "ds_max_rtn_i64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_SIGNED_MAX },
	{ 0x67, ALL_ISAS, "ds_min_rtn_u64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MIN },
	{ 0x68, ALL_ISAS, "ds_max_rtn_u64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_UNSIGNED_MAX },
	{ 0x69, ALL_ISAS, "ds_and_rtn_b64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_AND },
	{ 0x6a, ALL_ISAS, "ds_or_rtn_b64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_OR },
	{ 0x6b, ALL_ISAS, "ds_xor_rtn_b64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_XOR },
	{ 0x6c, ALL_ISAS, "ds_mskor_rtn_b64", { 2, 2, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x6d, ALL_ISAS, "ds_wrxchg_rtn_b64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_SWAP },
	{ 0x6e, ALL_ISAS, "ds_wrxchg2_rtn_b64", { 4, 2, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x6f, ALL_ISAS, "ds_wrxchg2st64_rtn_b64", { 4, 2, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0x70, ALL_ISAS, "ds_cmpst_rtn_b64", { 2, 2, 2 }, OP_ATOMIC, 0, ATOMIC_COMPARE_SWAP },
	{ 0x71, ALL_ISAS, "ds_cmpst_rtn_f64", { 2, 2, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x72, ALL_ISAS, "ds_min_rtn_f64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x73, ALL_ISAS, "ds_max_rtn_f64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x76, ALL_ISAS, "ds_read_b64", { 2 }, OP_LOAD, 0, 8 },
	{ 0x77, ALL_ISAS, "ds_read2_b64", { 4 }, OP_LOAD, PAIR, 8 },
	{ 0x78, ALL_ISAS, "ds_read2st64_b64", { 4 }, OP_LOAD, PAIR | STRIDE_64, 8 },
	{ 0x7c, ALL_ISAS, "ds_add_rtn_f64", { 2, 2 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0x7e, ALL_ISAS, "ds_condxchg32_rtn_b64", { 2, 2 }, OP_UNSUPPORTED, 0, 0 },
	{ 0xb6, ALL_ISAS, "ds_read_addtid_b32", { 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0xb7, GFX942_UP, "ds_pk_add_rtn_f16", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0xb8, GFX942_UP, "ds_pk_add_rtn_bf16", { 1, 1 }, OP_ATOMIC, 0, ATOMIC_FLOAT },
	{ 0xbd, ALL_ISAS, "ds_consume", { 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0xbe, ALL_ISAS, "ds_append", { 1 }, OP_UNSUPPORTED, 0, 0 },
	{ 0xde, ALL_ISAS, "ds_write_b96", { 0, 3 }, OP_STORE, 0, 12 },
	{ 0xdf, ALL_ISAS, "ds_write_b128", { 0, 4 }, OP_STORE, 0, 16 },
	{ 0xe0, GFX950, "ds_read_b64_tr_b4", { 2 }, OP_UNKNOWN, 0, 0 },
	{ 0xe1, GFX950, "ds_read_b96_tr_b6", { 3 }, OP_UNKNOWN, 0, 0 },
	{ 0xe2, GFX950, "ds_read_b64_tr_b8", { 2 }, OP_UNKNOWN, 0, 0 },
	{ 0xe3, GFX950, "ds_read_b64_tr_b16", { 2 }, OP_UNKNOWN, 0, 0 },
	{ 0xfe, ALL_ISAS, "ds_read_b96", { 3 }, OP_LOAD, 0, 12 },
	{ 0xff, ALL_ISAS, "ds_read_b128", { 4 }, OP_LOAD, 0, 16 },
};

const struct opcode_table smem_opcodes = { smem_rows, COUNT_OF(smem_rows) };
const struct opcode_table flat_opcodes = { flat_rows, COUNT_OF(flat_rows) };
const struct opcode_table scratch_opcodes = { scratch_rows, COUNT_OF(scratch_rows) };
const struct opcode_table global_opcodes = { global_rows, COUNT_OF(global_rows) };
const struct opcode_table mubuf_opcodes = { mubuf_rows, COUNT_OF(mubuf_rows) };
const struct opcode_table ds_opcodes = { ds_rows, COUNT_OF(ds_rows) };
