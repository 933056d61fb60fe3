/* What the parts of a running trace share. */
#pragma once

#include "schema/replay/trace.h"

static inline uint32_t source_bits(taint_t taint)
{
	return (uint32_t)((taint >> TAINT_FIRST_FREE_BIT) & low_bits(SOURCE_COUNT));
}

static inline void trace_end(struct trace *trace, enum ending ending)
{
	if (!trace->ended)
		trace->ending = ending;
	trace->ended = true;
}

static inline uint64_t site_at(const struct trace *trace, uint64_t pc)
{
	return hash_mix(
		innermost_call(trace, trace->callers.innermost)->hash + trace->callers.returns, pc);
}

/* trace_polls.c */
bool trace_on_access(struct bus *bus, struct machine *machine, struct access *access);
/* Stores a number for each lane, or only the first if they are UNIFORM. Returns their hash. */
uint64_t trace_keep_numbers(struct trace *trace, const uint64_t numbers[MAX_LANES], uint64_t lanes,
			    bool uniform);

/* trace_tests.c */
void trace_on_compared(struct bus *bus, const struct machine *machine,
		       struct comparison *comparison);
void trace_on_select(struct bus *bus, struct machine *machine, unsigned flag);
/* After the conditional branch at PC. */
void trace_on_branch(struct trace *trace, struct machine *machine, uint64_t pc);
