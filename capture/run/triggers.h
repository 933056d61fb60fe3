/* Decides which events deserve a dump, and of which processes. Only the main thread calls these.
 * For --stall, see watchdog.h. */
#pragma once

#include "capture/run/dumps.h"
#include "capture/run/relay.h"
#include "schema/base/map.h"

struct triggers {
	struct dumper *dumper;
	struct relay *relay;
	int listener; /* for the catchers; -1 if there is none */
	uint64_t after_ns;
	VEC(struct open_incident *) incidents;
	/* Until these times, a further signal is a repeat and gives no dump. */
	uint64_t request_repeats_until_ns, termination_repeats_until_ns;
	struct map process_repeats_until_ns; /* by pid */
};

struct triggers triggers_create(struct dumper *dumper, struct relay *relay, int listener);
void triggers_deinit(struct triggers *triggers);

/* Call this when the listener is readable. */
void triggers_hear_notice(struct triggers *triggers);
/* The watcher itself has received these. */
void triggers_on_own_signals(struct triggers *triggers, const sigset_t *received);
/* SIGUSR1 has come to the watcher alone. True if the command is to get it as well. */
bool triggers_on_request(struct triggers *triggers);
/* Does what is due. Returns when there will next be something to do, or UINT64_MAX. */
uint64_t triggers_poll(struct triggers *triggers);
/* Until when the watcher's own signals wait, for a job that is ending to be looked at; or 0. */
uint64_t triggers_hold_signals_until(const struct triggers *triggers);
