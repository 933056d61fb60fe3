-- Draws the wait-for graph with one node for each class of PEs.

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

CREATE TEMP TABLE classed_nodes AS
SELECT *, dense_rank() OVER (ORDER BY round_id, is_root DESC, kind DESC, class, is_awaited) AS node_id
FROM (
  SELECT *, is_awaited AND kind <> 'collective' AND NOT EXISTS (
    SELECT 1 FROM wait_edges e WHERE e.round_id = n.round_id AND e.waiter = n.node) AS is_root
  FROM (SELECT *, coalesce((round_id, node) IN (SELECT round_id, awaited FROM wait_edges), 0) AS is_awaited
        FROM nodes) n);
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
