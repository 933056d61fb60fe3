/* Writes an incident's dumps, says what happened, and carries out --then. */
#pragma once

#include "capture/run/deadline.h"
#include "capture/run/report.h"
#include "capture/run/triggers.h"

struct dumper {
	const struct run_settings *settings;
	struct tracees *tracees;
	struct reporter *reporter;
	struct deadline *deadline;
	uint64_t capture_id;
	uint64_t last_advice; /* a hash, so that it is given once */
};

void dumper_handle(struct dumper *dumper, const struct incident *incident);
