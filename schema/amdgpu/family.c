#include "schema/amdgpu/family.h"

#include "schema/amdgpu/layout.h"
#include "schema/base/alloc.h"

/* clang-format off */
#define GFX9_COMMON \
	.scratch_slot = { 8, 0 }, .scratch_bit = 15, .last_bit = 16, .first_bit = 17, \
	.scratch_size = { 24, 12 }, .scratch_unit = 1024, \
	.hwreg_bytes = 128, .padding_bytes = 64, .ttmp_offset = 64, .pc_bits = 48

#define GFX10_COMMON \
	.vectors = VECTORS_BY_WAVE_SIZE, .lds = { 17, 10 }, .lds_unit = 512, \
	.scratch_slot = { 9, 0 }, .scratch_bit = 11, .first_bit = 12, .last_bit = 29, \
	.hwreg_bytes = 128, .ttmp_offset = 64, .pc_bits = 48

static const struct save_layout gfx908 = {
	GFX9_COMMON, .vectors = VECTORS_TWIN, .parking = PARKS_ALWAYS,
	.lds = { 17, 9 }, .lds_unit = 512, .engine = { 13, 11 },
}, gfx90a = {
	GFX9_COMMON, .vectors = VECTORS_UNIFIED, .parking = PARKS_ALWAYS,
	.lds = { 16, 9 }, .lds_unit = 512, .engine = { 11, 9 },
}, gfx942 = {
	GFX9_COMMON, .vectors = VECTORS_UNIFIED, .ttmps = TTMPS_GFX942,
	.lds = { 16, 9 }, .lds_unit = 512, .engine = { 10, 9 },
}, gfx950 = {
	GFX9_COMMON, .vectors = VECTORS_UNIFIED, .ttmps = TTMPS_GFX942,
	.lds = { 16, 9 }, .lds_unit = 1280, .engine = { 10, 9 },
}, gfx101 = {
	GFX10_COMMON, .parking = PARKS_ALWAYS,
	.engine = { 25, 24 }, .scratch_size = { 24, 12 }, .scratch_unit = 1024,
}, gfx103 = {
	GFX10_COMMON,
	.engine = { 25, 24 }, .scratch_size = { 24, 12 }, .scratch_unit = 1024,
}, gfx11 = {
	GFX10_COMMON, .parking = PARKS_SINCE_RUNTIME_9,
	.engine = { 26, 24 }, .scratch_size = { 26, 12 }, .scratch_unit = 256,
}, gfx12 = {
	GFX10_COMMON, .ttmps = TTMPS_GFX12, .parking = PARKS_SINCE_RUNTIME_9,
	.has_large_lds_bit = true,
	.engine = { 26, 24 }, .scratch_size = { 29, 12 }, .scratch_unit = 256,
}, gfx1250 = {
	.vectors = VECTORS_WIDE, .ttmps = TTMPS_GFX1250, .lds = { 18, 10 }, .lds_unit = 1024,
	.scratch_slot = { 9, 0 }, .scratch_bit = 11, .first_bit = 12, .last_bit = 13,
	.engine = { 26, 24 }, .scratch_size = { 29, 12 }, .scratch_unit = 256,
	.hwreg_bytes = 512, .ttmp_offset = -64, .pc_bits = 57,
};

#define INSTINCT(lds_kib) { 4, (lds_kib) << 10, 128 << 10, 2048 }
#define RADEON(vector_kib, granule) { 2, 64 << 10, (vector_kib) << 10, granule }

static const struct {
	uint32_t first, last; /* gfx_target_version */
	struct gpu_family family;
} families[] = {
	{  90008,  90008, { "gfx908",  GFX9,  ISA_GFX908,  false, &gfx908,  INSTINCT(64) } },
	{  90010,  90010, { "gfx90a",  GFX9,  ISA_GFX90A,  false, &gfx90a,  INSTINCT(64) } },
	{  90400,  90402, { "gfx942",  GFX9,  ISA_GFX942,  true,  &gfx942,  INSTINCT(64) } },
	{  90500,  90500, { "gfx950",  GFX9,  ISA_GFX950,  true,  &gfx950,  INSTINCT(160) } },
	{ 100100, 100103, { "gfx10.1", GFX10, ISA_GFX10,   false, &gfx101,  RADEON(128, 1024) } },
	{ 100300, 100306, { "gfx10.3", GFX10, ISA_GFX10,   false, &gfx103,  RADEON(128, 2048) } },
	{ 110000, 110001, { "gfx11",   GFX11, ISA_GFX11,   true,  &gfx11,   RADEON(192, 3072) } },
	{ 110002, 110003, { "gfx11",   GFX11, ISA_GFX11,   true,  &gfx11,   RADEON(128, 2048) } },
	{ 110500, 110500, { "gfx11.5", GFX11, ISA_GFX11,   true,  &gfx11,   RADEON(128, 2048) } },
	{ 110501, 110501, { "gfx11.5", GFX11, ISA_GFX11,   true,  &gfx11,   RADEON(192, 3072) } },
	{ 110502, 110503, { "gfx11.5", GFX11, ISA_GFX11,   true,  &gfx11,   RADEON(128, 2048) } },
	{ 120000, 120001, { "gfx12",   GFX12, ISA_GFX12,   true,  &gfx12,   RADEON(192, 3072) } },
	{ 120500, 120500, { "gfx1250", GFX12, ISA_GFX1250, true,  &gfx1250, INSTINCT(320) } },
};
/* clang-format on */

const struct gpu_family *gpu_family_find(uint32_t gfx_target_version)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (gfx_target_version >= families[i].first &&
		    gfx_target_version <= families[i].last)
			return &families[i].family;
	return NULL;
}
