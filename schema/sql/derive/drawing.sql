-- `awaits` between whole PEs. Many PEs that wait for the same ones do so through their collective.
CREATE TABLE wait_edges (
  round_id  INTEGER NOT NULL, -- the round
  waiter    INTEGER NOT NULL, -- a PE, or minus a `collective_id`
  awaited   INTEGER NOT NULL, -- likewise
  certainty TEXT NOT NULL,    -- `shown` or `suspected`
  reason    TEXT NOT NULL,    -- such as `not joined`
  PRIMARY KEY (round_id, waiter, awaited)
) WITHOUT ROWID;
INSERT OR IGNORE INTO wait_edges
SELECT w.round_id, coalesce(w.pe, -w.collective_id) AS waiter, coalesce(a.pe, -a.collective_id) AS awaited,
  e.certainty, e.reason
FROM awaits e CROSS JOIN actors w USING (actor_id) CROSS JOIN actors a ON a.actor_id = e.awaited_id
WHERE waiter <> awaited ORDER BY e.certainty;

-- The wait-for graph as reports draw it, with PEs that do the same drawn as one node.
CREATE TABLE graph_nodes (
  node_id       INTEGER PRIMARY KEY, -- counts from 1; within a round, roots come first
  round_id      INTEGER NOT NULL, -- the round
  kind          TEXT NOT NULL,    -- `pes` (a class of processes), `collective` or `no dump`
  label         TEXT NOT NULL,    -- such as `PEs 0-1,3`, or the collective's name
  process_count INTEGER NOT NULL, -- its processes; 0 for the other kinds
  snapshot_id   INTEGER,          -- the first of them, for `activities`; NULL for the other kinds
  is_root       INTEGER NOT NULL  -- 1 if others wait for it and it is not known to wait for any
);

-- The node of each process of the latest rounds.
CREATE TABLE graph_members (
  snapshot_id INTEGER PRIMARY KEY, -- the process
  node_id     INTEGER NOT NULL     -- its class
);

-- `wait_edges` between those nodes.
CREATE TABLE graph_edges (
  waiter    INTEGER NOT NULL, -- a `node_id`
  awaited   INTEGER NOT NULL, -- a `node_id`, which may be the same
  certainty TEXT NOT NULL,    -- `shown`, or `suspected` if any of its edges is
  reason    TEXT NOT NULL,    -- that of one of its edges
  PRIMARY KEY (waiter, awaited)
) WITHOUT ROWID;

-- Processes are in one class if they are in the same calls and have the same part in the graph.
CREATE TEMP TABLE nodes AS
SELECT a.round_id, a.pe AS node, a.snapshot_id, 'pes' AS kind, a.label,
  printf('%s|%s|%s|%s|%s', a.state, a.is_moving, a.fault_key, a.pe IS NULL,
    (SELECT group_concat(collective_id) FROM present p WHERE p.snapshot_id = a.snapshot_id)) AS class
FROM activities a
UNION ALL
SELECT round_id, -collective_id, NULL, 'collective', name, collective_id FROM collectives
UNION ALL
SELECT round_id, pe, NULL, 'no dump', 'PE ' || pe, '' FROM job_pes WHERE snapshot_id IS NULL;

CREATE TEMP TABLE awaited_nodes (round_id INTEGER, node INTEGER, PRIMARY KEY (round_id, node)) WITHOUT ROWID;
INSERT OR IGNORE INTO awaited_nodes SELECT round_id, awaited FROM wait_edges;

CREATE TEMP TABLE classed_nodes AS
SELECT *, dense_rank() OVER (ORDER BY round_id, is_root DESC, kind DESC, class, is_awaited) AS node_id
FROM (
  SELECT *, is_awaited AND kind <> 'collective' AND NOT EXISTS (
    SELECT 1 FROM wait_edges e WHERE e.round_id = n.round_id AND e.waiter = n.node) AS is_root
  FROM (SELECT n.*, k.node IS NOT NULL AS is_awaited FROM nodes n LEFT JOIN awaited_nodes k USING (round_id, node)) n);
CREATE INDEX temp.classed_nodes_by_node ON classed_nodes (round_id, node);

INSERT INTO graph_nodes
SELECT node_id, round_id, kind,
  CASE WHEN count(*) = 1 THEN label ELSE coalesce(pe_list(node), count(*) || ' processes') END,
  count(snapshot_id), min(snapshot_id), is_root
FROM classed_nodes GROUP BY node_id;

INSERT INTO graph_members SELECT snapshot_id, node_id FROM classed_nodes WHERE snapshot_id IS NOT NULL;

INSERT INTO graph_edges
SELECT w.node_id, a.node_id, max(e.certainty), e.reason
FROM wait_edges e CROSS JOIN classed_nodes w ON w.round_id = e.round_id AND w.node = e.waiter
CROSS JOIN classed_nodes a ON a.round_id = e.round_id AND a.node = e.awaited
GROUP BY w.node_id, a.node_id;
