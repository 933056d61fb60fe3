/* What differs between host processors. Any machine reads any core, so this is data. */
#pragma once

#include <stdint.h>

enum { HOST_SLOT_LIMIT = 48, HOST_REGISTER_LIMIT = 32, NO_REGISTER = 0xff };

/* A slot is a place in the kernel's list of general registers. A register has DWARF's number. */
struct host_arch {
	uint16_t machine;
	uint8_t slot_count, pc_slot;
	uint8_t link_slot;	     /* NO_REGISTER if a call pushes its return address */
	uint8_t thread_pointer_slot; /* NO_REGISTER unless it points at the pthread_t */
	uint8_t register_count, stack_pointer;
	const uint8_t *slot_of; /* by register; NULL if the numbers are the same */
	/* The register that points at a record of its caller's value and the return address. */
	uint8_t frame_pointer, return_address_offset;
	uint16_t red_zone;  /* bytes in use below the stack pointer */
	uint64_t code_mask; /* the bits of a return address that are not a signature */
};

/* NULL for an unknown EM_ value. */
const struct host_arch *host_arch_of(uint16_t machine);
const struct host_arch *host_arch_native(void);

static inline unsigned host_arch_slot(const struct host_arch *arch, unsigned number)
{
	return arch->slot_of ? arch->slot_of[number] : number;
}
