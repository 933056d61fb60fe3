-- Pairs of collectives that each lack a PE which waits in the other.
CREATE TABLE mismatches (
  round_id    INTEGER NOT NULL, -- the round
  most_id     INTEGER NOT NULL, -- the collective that has more PEs in it
  few_id      INTEGER NOT NULL, -- the other
  difference  TEXT NOT NULL,    -- `side`, `operation` or `team`: the first of these that differs
  snapshot_id INTEGER NOT NULL, -- the first process in `few_id` that `most_id` lacks
  group_id    INTEGER,          -- its waves; NULL on the host
  certainty   TEXT NOT NULL,    -- `shown` or `suspected`
  fault_key   TEXT NOT NULL,    -- the two operations
  message     TEXT NOT NULL,    -- who is in which, in a sentence
  evidence    TEXT NOT NULL     -- what the first PE in each is doing
);

-- The PEs that are in the wrong call: those of the smaller side that the larger lacks, or of both if
-- neither is smaller.
CREATE VIEW mismatched_pes AS SELECT
  m.round_id,   -- the round
  m.difference, -- as in `mismatches`
  x.pe          -- the PE
FROM mismatches m JOIN collectives most ON most.collective_id = m.most_id
JOIN collectives few ON few.collective_id = m.few_id
CROSS JOIN absent x ON x.collective_id = m.most_id
  OR x.collective_id = m.few_id AND few.pe_count = most.pe_count
CROSS JOIN present p ON p.pe = x.pe AND p.collective_id = m.most_id + m.few_id - x.collective_id;

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM absent JOIN present USING (snapshot_id));

-- A host call holds up no kernel that is already running, and a kernel surely holds up only a host that
-- waits for it. A barrier that no frame names may be the last step of the very same reduction.
CREATE TEMP TABLE held_up AS
SELECT x.collective_id, p.collective_id AS other_id, min(x.pe) AS pe, p.snapshot_id, p.group_id,
  sum(NOT (x.certainty = 'shown' AND (c.side = other.side OR c.side = 'gpu' OR a.awaits_gpu)
    AND NOT (other.operation = 'barrier' AND c.operation = 'reduce'
      AND NOT EXISTS (SELECT 1 FROM group_calls k WHERE k.group_id = p.group_id AND k.call IS NOT NULL)))) = 0
    AS is_shown,
  sum(w.role IS 'cycle') > 0 AS is_in_cycle
FROM absent x CROSS JOIN present p USING (snapshot_id) CROSS JOIN activities a USING (snapshot_id)
CROSS JOIN actors w ON w.actor_id = p.actor_id
JOIN collectives c ON c.collective_id = x.collective_id
JOIN collectives other ON other.collective_id = p.collective_id
WHERE p.state IN ('waiting', 'unknown') AND CASE WHEN c.side = other.side THEN 1
  WHEN c.side = 'gpu' THEN a.group_id IS NULL ELSE a.host_state IN ('idle', 'blocked') OR a.awaits_gpu END
GROUP BY 1, 2;

-- Where the teams are not known for sure, the two calls may both be waiting for a root elsewhere.
WITH found AS (
  SELECT one.*, one.is_shown AND back.is_shown AS is_sure, back.snapshot_id AS other_snapshot_id
  FROM held_up one JOIN held_up back ON back.collective_id = one.other_id AND back.other_id = one.collective_id
  WHERE one.collective_id < one.other_id)
INSERT INTO mismatches
SELECT most.round_id, most.collective_id, few.collective_id,
  CASE WHEN most.side <> few.side THEN 'side' WHEN most.operation <> few.operation THEN 'operation'
    ELSE 'team' END,
  f.snapshot_id, f.group_id, CASE WHEN is_sure THEN 'shown' ELSE 'suspected' END,
  printf('%s against %s', min(most.side || ' ' || most.operation, few.side || ' ' || few.operation),
    max(most.side || ' ' || most.operation, few.side || ' ' || few.operation)),
  printf('%s %s in %s, while %s %s in %s; each side is waiting for the other.',
    few.pes, CASE few.pe_count WHEN 1 THEN 'is' ELSE 'are' END, few.name,
    most.pes, CASE most.pe_count WHEN 1 THEN 'is' ELSE 'are' END, most.name),
  (SELECT group_concat(w.label || ' ' || w.description, ' ') FROM present k CROSS JOIN actors w USING (actor_id)
   WHERE k.snapshot_id IN (f.snapshot_id, other_snapshot_id) AND k.collective_id IN (f.collective_id, f.other_id))
FROM found f JOIN collectives most USING (collective_id) JOIN collectives few ON few.collective_id = f.other_id
WHERE is_sure OR is_in_cycle OR most.side <> few.side;
