/* Memory for SQLite, which spends a fifth of its time in malloc when built without lookaside, as
 * distributions build it. */
#pragma once

/* Call it before any other use of SQLite. It takes no lock: one thread at a time may use SQLite. */
void allocator_install(void);
