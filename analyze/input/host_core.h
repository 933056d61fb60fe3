/* The host side of a core that another program wrote: the kernel, gcore or rocgdb. */
#pragma once

#include "analyze/dump/reader.h"
#include "schema/host/modules.h"
#include "schema/host/notes.h"

struct host_core {
	struct memory *memory;
	struct host_state state;
	struct host_modules modules;
	struct error *damage;
};

/* Reads the notes and lists the modules. The arguments must outlive the result, and MEMORY must
 * stay on DUMP while it is used. Damage becomes `problems` facts, so this cannot fail. */
struct host_core *host_core_open(const struct dump *dump, struct memory *memory,
				 const struct file_search *search);
/* Unwinds, and adds the rows of tables/host.sql, and `program`, `parent_pid`, `signal` and
 * `signalled_tid` of `snapshots`. */
void host_core_describe(struct host_core *core, struct facts *facts);
void host_core_close(struct host_core *core);
DEFINE_CLEANUP(struct host_core, host_core_close)
