/* Works out the address of a wave's memory fault, which dumps and cores do not record.
 *
 * The hardware may stop a wave some instructions after the access that faulted. So every global
 * access from the last branch up to the PC is a suspect, and its addresses are computed again from
 * the saved registers. A suspect is cleared if the snapshot holds memory at all of them. If just
 * one is left, that is the answer. There is none if a later instruction has overwritten a suspect's
 * address registers or the exec mask, as `global_load_dword v0, v[0:1]` does to itself. */
#pragma once

#include "schema/gpu/wave.h"

/* From the lowest to the highest byte that the lanes of that access touch. The size is 0 if it is
 * unknown. FUNCTION is the start of the function that holds the PC. */
struct address_range find_fault_range(const struct wave *wave, struct memory *memory,
				      uint64_t function);
