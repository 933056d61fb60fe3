/* What reading a stranger's DWARF can take, judged before libdw has read any of its units. */
#pragma once

#include <elfutils/libdw.h>

/* In bytes of memory, beyond the sections themselves. Counting stops soon after it passes LIMIT. */
uint64_t dwarf_cost(Dwarf *dwarf, uint64_t limit);
