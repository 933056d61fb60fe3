/* Finds which tests decide a loop's exit, by replaying it with their outcomes forced. */
#pragma once

#include "schema/replay/trace.h"

enum { EXIT_LIMIT = 32 };

/* A wave that loops, with what is needed to probe it. */
struct loop {
	const struct wave *wave;
	const struct trace *trace;
	const struct steering *steering; /* under which it looped */
	struct sandbox *sandbox;
	struct trace *probe;
};

struct exits {
	size_t count;
	struct exit {
		struct force force; /* the outcome that helps to end the loop */
		bool retested;	    /* the word is tested elsewhere on the way out */
	} items[EXIT_LIMIT];
	bool has_deadline;
};

/* A hash of the last turn's instructions and outcomes. Loops with equal shapes have equal exits. */
uint64_t loop_shape(const struct loop *loop);
void loop_find_exits(const struct loop *loop, struct exits *exits);

/* The loop's steering, with only enough steps to go round a few times. */
struct steering loop_steering(const struct loop *loop);
/* Runs a probe into loop->probe. True if the wave still loops: it repeats one of its tests, or
 * tests only the same words. */
bool loop_persists(const struct loop *loop, const struct steering *steering);
