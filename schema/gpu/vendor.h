/* What differs between the makers of GPUs. Each device points at its vendor. Callers use the
 * functions of wave.h, which check their arguments first. */
#pragma once

#include "schema/gpu/wave.h"

enum vector_bank { BANK_VGPR, BANK_AGPR };

struct gpu_vendor {
	const char *name;			       /* as in the `devices` table */
	const char *sgpr_name, *vgpr_name, *agpr_name; /* what comes before a register's number */
	/* WAVE has its slot and device, and is otherwise zero. */
	bool (*read_wave)(const struct gpu_state *state, struct memory *memory, struct wave *wave);
	bool (*read_vector)(const struct wave *wave, struct memory *memory, enum vector_bank bank,
			    unsigned number, uint32_t lanes[MAX_LANES]);
	bool (*read_private)(const struct wave *wave, struct memory *memory, unsigned lane,
			     uint64_t address, void *out, size_t size);
	size_t (*system_registers)(const struct wave *wave,
				   struct system_register registers[SYSTEM_REGISTER_LIMIT]);
	const struct stepper *stepper;
	/* Only for a vendor whose instructions have one size, and need no library to print. False
	 * if the bytes are not in memory. The text is empty if they cannot be decoded. */
	unsigned instruction_size;
	bool (*print_instruction)(const struct wave *wave, struct memory *memory, uint64_t address,
				  char *text, size_t size);
};
