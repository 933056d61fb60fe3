#include "analyze/db/roots.h"

#include "schema/base/bits.h"

/* A victim that waits for several is ascribed to the first kind of end that it leads to. */
enum chain_end { END_SURE_ROOT, END_CYCLE, END_WAITING_ROOT, END_KINDS };

/* Actors are indexed by their ids, and 0 is none. */
struct actor {
	VEC(size_t) awaited, waiters;
	bool may_wait; /* for something that no edge shows */
	bool is_visited, is_in_cycle;
	size_t followed;  /* how many of `awaited` the depth-first search has taken */
	size_t component; /* one of its actors */
	bool has_exit;	  /* for that one: an edge leaves the component */
	size_t next, root;
};

struct wait_graph {
	struct actor *actors;
	size_t count;
	VEC(size_t) finished; /* in the order in which the depth-first search left them */
	VEC(size_t) pending;
};

static void wait_graph_deinit(struct wait_graph *graph)
{
	for (size_t id = 0; id < graph->count; id++) {
		free(graph->actors[id].awaited.items);
		free(graph->actors[id].waiters.items);
	}
	free(graph->actors);
	free(graph->finished.items);
	free(graph->pending.items);
}

static void read_graph(struct db *db, struct wait_graph *graph)
{
	graph->count = 1 + (size_t)db_int(db, "SELECT max(actor_id) FROM actors");
	graph->actors = xcalloc(graph->count, sizeof(*graph->actors));
	each_row(row, db,
		 "SELECT e.actor_id, awaited_id, a.state IN ('waiting', 'unknown', 'barrier') "
		 "FROM awaits e JOIN actors USING (actor_id) "
		 "JOIN actors a ON a.actor_id = awaited_id ORDER BY certainty, e.rowid") {
		size_t waiter = (size_t)row_int(&row, 0), awaited = (size_t)row_int(&row, 1);

		vec_push(&graph->actors[waiter].awaited, awaited);
		vec_push(&graph->actors[awaited].waiters, waiter);
		graph->actors[awaited].may_wait = row_int(&row, 2);
	}
}

/* It keeps its own stack, as a chain of waits may be as long as the job is large. */
static void search_depth_first(struct wait_graph *graph, size_t start)
{
	graph->actors[start].is_visited = true;
	vec_push(&graph->pending, start);
	while (graph->pending.count) {
		size_t id = graph->pending.items[graph->pending.count - 1];
		struct actor *actor = &graph->actors[id];

		if (actor->followed == actor->awaited.count) {
			vec_push(&graph->finished, id);
			graph->pending.count--;
			continue;
		}
		id = actor->awaited.items[actor->followed++];
		if (!graph->actors[id].is_visited)
			vec_push(&graph->pending, id);
		graph->actors[id].is_visited = true;
	}
}

static void gather_component(struct wait_graph *graph, size_t first)
{
	graph->actors[first].component = first;
	vec_push(&graph->pending, first);
	while (graph->pending.count) {
		struct actor *actor = &graph->actors[graph->pending.items[--graph->pending.count]];

		vec_each(id, &actor->waiters) {
			struct actor *waiter = &graph->actors[*id];

			if (!waiter->component) {
				waiter->component = first;
				vec_push(&graph->pending, *id);
			}
			graph->actors[waiter->component].has_exit |= waiter->component != first;
		}
	}
}

/* Kosaraju's algorithm. */
static void find_components(struct wait_graph *graph)
{
	for (size_t id = 1; id < graph->count; id++)
		if (!graph->actors[id].is_visited)
			search_depth_first(graph, id);
	for (size_t i = graph->finished.count; i--;)
		if (!graph->actors[graph->finished.items[i]].component)
			gather_component(graph, graph->finished.items[i]);
}

/* Goes breadth first against the edges, so that each victim's `next` is on a shortest chain. */
static void ascribe_victims(struct wait_graph *graph, enum chain_end end)
{
	for (size_t id = 1; id < graph->count; id++) {
		struct actor *actor = &graph->actors[id];

		if (actor->component != id || actor->has_exit || !actor->waiters.count ||
		    end != (actor->awaited.count ? END_CYCLE :
			    actor->may_wait	 ? END_WAITING_ROOT :
						   END_SURE_ROOT))
			continue;
		actor->root = id;
		actor->next = actor->awaited.count ? actor->awaited.items[0] : 0;
		vec_push(&graph->pending, id);
	}
	for (size_t i = 0; i < graph->pending.count; i++) {
		size_t id = graph->pending.items[i];
		struct actor *actor = &graph->actors[id];

		actor->is_in_cycle = end == END_CYCLE && actor->component == actor->root;
		vec_each(waiter, &actor->waiters) {
			if (graph->actors[*waiter].root)
				continue;
			graph->actors[*waiter].root = actor->root;
			graph->actors[*waiter].next = id;
			vec_push(&graph->pending, *waiter);
		}
	}
	graph->pending.count = 0;
}

void find_roots(struct db *db)
{
	CLEANUP(wait_graph_deinit) struct wait_graph graph = { 0 };

	read_graph(db, &graph);
	find_components(&graph);
	for (enum chain_end end = 0; end < END_KINDS; end++)
		ascribe_victims(&graph, end);
	for (size_t id = 1; id < graph.count; id++) {
		const struct actor *actor = &graph.actors[id];
		const char *role = actor->is_in_cycle ? "cycle" : actor->next ? "victim" : "root";

		if (actor->root)
			db_int(db,
			       "UPDATE actors SET role = ?, next_id = ?, root_id = ? WHERE actor_id = ?",
			       SQL_TEXT(role), SQL_INT_IF(actor->next, actor->next),
			       SQL_INT(actor->root), SQL_INT(id));
	}
}
