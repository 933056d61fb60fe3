#include "schema/base/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "schema/base/bits.h"

enum { FIRST_DRAW_NS = 1000000000, REDRAW_NS = 100000000 };

void progress_begin(struct progress *progress, const char *label, uint64_t total)
{
	*progress = (struct progress){
		.label = label,
		.total = MAX(total, 1),
		.next_draw_ns = isatty(STDERR_FILENO) ? monotonic_ns() + FIRST_DRAW_NS : UINT64_MAX,
	};
}

void progress_add(struct progress *progress, uint64_t amount)
{
	uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
	uint64_t due = atomic_load(&progress->next_draw_ns), now = monotonic_ns();

	if (now < due ||
	    !atomic_compare_exchange_strong(&progress->next_draw_ns, &due, now + REDRAW_NS))
		return;
	progress->drawn = true;
	fprintf(stderr, "\r%s: %.0f%%\033[K", progress->label,
		100.0 * (double)MIN(done, progress->total) / (double)progress->total);
}

void progress_end(struct progress *progress)
{
	if (atomic_exchange(&progress->drawn, false))
		fputs("\r\033[K", stderr);
}
