#include "schema/host/arch.h"

#include <elf.h>

#include "schema/base/alloc.h"

/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15 */
static const uint8_t x86_64_slots[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0 };

static const struct host_arch archs[] = {
	{
		.machine = EM_X86_64,
		.slot_count = 27,
		.pc_slot = 16,
		.link_slot = NO_REGISTER,
		.thread_pointer_slot = 21,
		.register_count = COUNT_OF(x86_64_slots),
		.stack_pointer = 7,
		.slot_of = x86_64_slots,
		.frame_pointer = 6,
		.return_address_offset = 8,
		.red_zone = 128,
		.code_mask = UINT64_MAX,
	},
	{
		.machine = EM_AARCH64,
		.slot_count = 34,
		.pc_slot = 32,
		.link_slot = 30,
		.thread_pointer_slot = NO_REGISTER,
		.register_count = 32,
		.stack_pointer = 31,
		.frame_pointer = 29,
		.return_address_offset = 8,
		.code_mask = (UINT64_C(1) << 48) - 1,
	},
	{
		.machine = EM_PPC64,
		.slot_count = 48,
		.pc_slot = 32,
		.link_slot = 36,
		.thread_pointer_slot = NO_REGISTER,
		.register_count = 32,
		.stack_pointer = 1,
		.frame_pointer = NO_REGISTER,
		.red_zone = 288,
		.code_mask = UINT64_MAX,
	},
};

const struct host_arch *host_arch_of(uint16_t machine)
{
	return array_find(arch, archs, arch->machine == machine);
}

const struct host_arch *host_arch_native(void)
{
	extern const Elf64_Ehdr __ehdr_start; /* from the linker */

	return host_arch_of(__ehdr_start.e_machine);
}
