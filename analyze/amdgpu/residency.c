#include "analyze/amdgpu/residency.h"

#include "schema/amdgpu/family.h"

enum {
	SIMDS_PER_CU = 4,
	SGPRS_PER_SIMD = 800,
	VECTORS_PER_SIMD = 512, /* VGPRs and AGPRs together; on gfx908 half of each */
	BARRIERS_PER_CU = 16,
	LDS_PER_CU = 64 << 10,
	GFX950_LDS_PER_CU = 160 << 10,
};

static void lower_to(struct residency *limit, uint64_t workgroups, const char *cause)
{
	if (workgroups < limit->workgroups)
		*limit = (struct residency){ workgroups, cause };
}

struct residency residency_limit(const struct gpu_device *device, const struct wave_slot *wave,
				 uint64_t waves_per_workgroup)
{
	const struct gpu_family *family = device->family;
	struct residency limit = { UINT64_MAX, NULL };
	uint64_t vectors = (uint64_t)wave->vgpr_count + wave->agpr_count;
	uint64_t lds = wave->workgroup->lds.size;

	if (!family || family->generation != GFX9 || !waves_per_workgroup || !vectors ||
	    !wave->sgpr_count)
		return (struct residency){ 0 };
	lower_to(&limit, (uint64_t)device->max_waves_per_simd * SIMDS_PER_CU / waves_per_workgroup,
		 "waves");
	if (waves_per_workgroup > 1)
		lower_to(&limit, BARRIERS_PER_CU, "waves");
	lower_to(&limit, VECTORS_PER_SIMD / vectors * SIMDS_PER_CU / waves_per_workgroup, "vgprs");
	lower_to(&limit,
		 (uint64_t)SGPRS_PER_SIMD / wave->sgpr_count * SIMDS_PER_CU / waves_per_workgroup,
		 "sgprs");
	if (lds)
		lower_to(&limit, (family->isa == ISA_GFX950 ? GFX950_LDS_PER_CU : LDS_PER_CU) / lds,
			 "lds");
	limit.workgroups *= device->simd_count / SIMDS_PER_CU;
	return limit.workgroups ? limit : (struct residency){ 0 };
}
