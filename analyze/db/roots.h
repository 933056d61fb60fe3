/* Searches the wait-for graph, which is the tables `actors` and `awaits`.
 *
 * Following edges from any actor ends in a strongly connected component that no edge leaves. One of
 * a single actor is a root, and a larger one a cycle. Every other actor is a victim of one of them.
 * With 0 -> 1 -> 2 and 3 <-> 4 <- 5, actor 2 is a root, 3 and 4 are a cycle, and 0, 1 and 5
 * victims. */
#pragma once

#include "analyze/db/database.h"

/* Sets `role`, `next_id` and `root_id` of each actor that has an edge. */
void find_roots(struct db *db);
