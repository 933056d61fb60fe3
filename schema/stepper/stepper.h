/* All that replay knows of a GPU's instructions. Each vendor has one of these. */
#pragma once

#include "schema/stepper/machine.h"

struct wave;

struct stepper {
	/* Allocates a machine, embedded first in whatever else the vendor needs, such as a cache of
	 * decoded instructions. It serves one snapshot, which is MEMORY, and is freed with free().
	 */
	struct machine *(*create)(struct memory *memory);
	/* Sets the PC, the lane count, the apertures and the scalar registers as WAVE was saved.
	 * All but machine.vectors has been zeroed. WAVE outlasts the run. False if this GPU's
	 * instructions cannot be stepped; is_at_barrier() is still asked. */
	bool (*start)(struct machine *machine, const struct wave *wave);
	/* After start(), makes the machine a wave at the kernel's first instruction instead: number
	 * wave->wave_in_group of the first workgroup of wave->dispatch. False if there is no such
	 * wave, or its registers are unknown. May be NULL. */
	bool (*launch)(struct machine *machine);
	/* Fetches, decodes and runs the instruction at the PC. */
	enum step_result (*step)(struct machine *machine, struct bus *bus);

	/* These read the started wave as it was saved, and are false if the bytes are unknown.
	 * Private space is read a whole row at a time; see private_address(). Global memory is
	 * never asked for. */
	bool (*read_vector)(struct machine *machine, unsigned number, uint32_t lanes[MAX_LANES]);
	bool (*read_space)(struct machine *machine, enum address_space space, uint64_t address,
			   void *out, size_t size);

	/* Whether the started wave waits at a workgroup barrier. It may have been saved past the
	 * barrier's instruction, so this gives that instruction's address. May also set REASON
	 * to a constant string that qualifies the answer. */
	bool (*is_at_barrier)(struct machine *machine, uint64_t *pc, const char **reason);
	/* Whether ADDRESS is a return address: the instruction before it is a call. */
	bool (*follows_call)(struct machine *machine, uint64_t address);
	/* The mnemonic of the instruction at the PC, or NULL. */
	const char *(*mnemonic)(struct machine *machine);
};
