/* A wave's system registers by name: those that its family saves. */
#include "schema/amdgpu/layout.h"
#include "schema/amdgpu/wave.h"

static const struct {
	const char *name;
	unsigned word;
	enum gpu_generation first, last;
} saved_words[] = {
	{ "trapsts", HWREG_TRAPSTS, GFX9, GFX11 },
	{ "xnack_mask_lo", HWREG_XNACK_MASK, GFX9, GFX9 },
	{ "xnack_mask_hi", HWREG_XNACK_MASK + 1, GFX9, GFX9 },
	{ "xnack_mask", HWREG_XNACK_MASK, GFX10, GFX10 },
	{ "state_priv", HWREG_GFX12_STATE, GFX12, GFX12 },
	{ "excp_flag_priv", HWREG_GFX12_EXCEPTIONS, GFX12, GFX12 },
	{ "excp_flag_user", HWREG_GFX12_USER_EXCEPTIONS, GFX12, GFX12 },
	{ "trap_ctrl", HWREG_GFX12_TRAP_CONTROL, GFX12, GFX12 },
	{ "barrier_state", HWREG_GFX12_BARRIER, GFX12, GFX12 },
};

/* The trap temporaries that the save area holds. */
static const char *const ttmp_names[TTMP_COUNT] = {
	[4] = "ttmp4", "ttmp5",	 "ttmp6",  "ttmp7",	    "ttmp8",
	"ttmp9",       "ttmp10", "ttmp11", [13] = "ttmp13",
};

size_t amdgpu_system_registers(const struct wave *wave,
			       struct system_register registers[SYSTEM_REGISTER_LIMIT])
{
	const struct amdgpu_wave *own = amdgpu_wave(wave);
	enum gpu_generation generation = wave->device->family->generation;
	unsigned mask_size = wave->slot->lane_count / 8U;
	struct system_register *next = registers;

	*next++ = (struct system_register){ "pc", 8, wave->pc };
	*next++ = (struct system_register){ "exec", mask_size, wave->exec };
	*next++ = (struct system_register){ "vcc", mask_size, own->vcc };
	*next++ = (struct system_register){ "flat_scratch", 8, own->flat_scratch };
	*next++ = (struct system_register){ "m0", 4, own->m0 };
	*next++ = (struct system_register){ "status", 4, own->status };
	*next++ = (struct system_register){ "mode", 4, own->mode };
	for (size_t i = 0; i < COUNT_OF(saved_words); i++)
		if (generation >= saved_words[i].first && generation <= saved_words[i].last)
			*next++ = (struct system_register){ saved_words[i].name, 4,
							    own->hwregs[saved_words[i].word] };
	for (size_t i = 0; i < TTMP_COUNT; i++)
		if (ttmp_names[i])
			*next++ = (struct system_register){ ttmp_names[i], 4, own->ttmps[i] };
	*next++ = (struct system_register){ "scc", 0, own->scc };
	return (size_t)(next - registers);
}
