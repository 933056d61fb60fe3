#include "schema/replay/endless.h"

#include "schema/base/bits.h"

enum {
	STEPS = 20000,
	/* What a dump of a healthy job may have to keep for this: 8 KiB. */
	LINE_SIZE = 64,
	LINE_LIMIT = 128,
	/* By this turn, unknown values have reached any branch that depends on them. */
	FIRST_COMPARED_TURN = 8,
};

struct loop_watch {
	struct bus bus;
	struct sandbox *sandbox;
	struct map lines;
	bool gave_up;
};

static bool on_access(struct bus *bus, struct machine *machine, struct access *access)
{
	struct loop_watch *watch = CONTAINER_OF(bus, struct loop_watch, bus);

	(void)machine;
	watch->gave_up |= access->space == SPACE_LDS; /* where other waves may write */
	if (access->space == SPACE_GLOBAL) {
		each_lane(lane, access->lanes)
			map_put(&watch->lines, 1 + access->addresses[lane] / LINE_SIZE, true);
		watch->gave_up |= watch->lines.count > LINE_LIMIT ||
				  (access->coherent && access->kind != ACCESS_STORE);
	}
	if (!watch->gave_up)
		sandbox_access(watch->sandbox, access);
	return !watch->gave_up;
}

static void on_fill_vector(struct bus *bus, unsigned number, struct vector *vector)
{
	sandbox_fill_vector(CONTAINER_OF(bus, struct loop_watch, bus)->sandbox, number, vector);
}

static uint64_t on_clock(struct bus *bus)
{
	CONTAINER_OF(bus, struct loop_watch, bus)->gave_up = true;
	return 0;
}

/* Brent's method: compares each turn with the one at the last power of two. */
static bool state_repeats(struct loop_watch *watch)
{
	struct sandbox *sandbox = watch->sandbox;
	struct machine *machine = sandbox->machine;
	uint64_t start = machine->pc, kept_pc = 0, kept_state = 0;
	bool passed_start = false;

	for (size_t turn = 0, next_kept = FIRST_COMPARED_TURN; sandbox->steps++ < STEPS;) {
		uint64_t pc = machine->pc;

		if (sandbox->stepper->step(machine, &watch->bus) >= STEP_BARRIER ||
		    watch->gave_up || sandbox->changed_count)
			return false;
		passed_start |= machine->pc == start;
		if (machine->pc > pc || (++turn < next_kept && machine->pc != kept_pc))
			continue;

		uint64_t state = sandbox_private_state(sandbox);

		if (machine->pc == kept_pc && state == kept_state)
			return passed_start;
		if (turn == next_kept) {
			kept_pc = machine->pc;
			kept_state = state;
			passed_start = false;
			next_kept *= 2;
		}
	}
	return false;
}

bool loops_for_ever(struct sandbox *sandbox)
{
	struct loop_watch watch = {
		.bus = { .access = on_access, .fill_vector = on_fill_vector, .clock = on_clock },
		.sandbox = sandbox,
	};
	bool repeats = state_repeats(&watch);

	map_deinit(&watch.lines);
	return repeats;
}
