#include "analyze/amdgpu/unwind/registers.h"

#include "schema/base/alloc.h"

bool reg_is_preserved(unsigned reg)
{
	if (reg >= REG_AGPR)
		return reg >= REG_AGPR + 32;
	if (reg >= REG_VGPR)
		return reg >= REG_VGPR + 40 && (reg - REG_VGPR) % 16 >= 8;
	return reg_is_exec(reg) ||
	       (reg >= REG_STACK && reg < REG_VCC && (reg % 16 < 8 || reg >= 96));
}

struct register_span reg_from_dwarf(uint64_t number, unsigned lane_count)
{
	static const struct {
		uint16_t number, numbers, first;
		uint8_t count, lane_count;
	} banks[] = {
		{ 32, 64, 0, 1, 0 },
		{ 2560, 256, REG_VGPR, 1, 64 },
		{ 1536, 256, REG_VGPR, 1, 32 },
		{ 1088, 42, 64, 1, 0 },
		{ 3072, 256, REG_AGPR, 1, 64 },
		{ 2048, 256, REG_AGPR, 1, 32 },
		{ 17, 1, REG_EXEC, 2, 64 },
		{ 1, 1, REG_EXEC, 1, 32 },
		{ 768, 1, REG_VCC, 2, 0 },
		{ 512, 1, REG_VCC, 1, 0 },
	};

	for (size_t i = 0; i < COUNT_OF(banks); i++)
		if (number - banks[i].number < banks[i].numbers &&
		    (!banks[i].lane_count || banks[i].lane_count == lane_count))
			return (struct register_span){ banks[i].first +
							       (unsigned)(number - banks[i].number),
						       banks[i].count };
	return (struct register_span){ REG_NONE, 0 };
}
