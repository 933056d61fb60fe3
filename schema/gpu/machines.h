/* The ELF machines that are GPUs. A core with one of them holds no host state. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* The OS ABI that the vendor's files have; 0 if MACHINE is no GPU. */
static inline uint8_t gpu_machine_abi(uint16_t machine)
{
	enum { OSABI_CUDA = 51, OSABI_AMDGPU_HSA = 64 };

	return machine == EM_AMDGPU ? OSABI_AMDGPU_HSA : machine == EM_CUDA ? OSABI_CUDA : 0;
}

static inline bool machine_is_gpu(uint16_t machine)
{
	return gpu_machine_abi(machine);
}
