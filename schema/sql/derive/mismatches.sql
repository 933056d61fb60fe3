-- Pairs of collectives that each lack a PE which waits in the other.
CREATE TABLE mismatches (
  round_id    INTEGER NOT NULL, -- the round
  most_id     INTEGER NOT NULL, -- the collective that has fewer PEs against it
  few_id      INTEGER NOT NULL, -- the other
  difference  TEXT NOT NULL,    -- `side`, `operation` or `team`: the first of these that differs
  snapshot_id INTEGER,          -- the first process in `few_id` that `most_id` lacks; NULL if either side may be wrong
  group_id    INTEGER,          -- its waves; NULL on the host
  certainty   TEXT NOT NULL,    -- `shown` or `suspected`
  fault_key   TEXT NOT NULL,    -- the two operations, and on the host their callers
  message     TEXT NOT NULL,    -- who is in which, in a sentence
  evidence    TEXT NOT NULL     -- what the first PE in each is doing
);

-- The PEs that are in the wrong call. Of two calls, that is the one with more PEs against it, or both if they are
-- level. A PE is against a call that lacks it while it waits in a mismatched one.
CREATE TABLE mismatched_pes (
  round_id   INTEGER NOT NULL, -- the round
  difference TEXT NOT NULL,    -- as in `mismatches`
  pe         INTEGER NOT NULL  -- the PE
);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM absent JOIN present USING (snapshot_id));

-- A host call holds up no kernel that is already running, and a kernel surely holds up only a host that
-- waits for it. A barrier that no frame names may be the last step of the very same reduction.
CREATE TEMP TABLE held_up AS
SELECT x.collective_id, p.collective_id AS other_id, min(x.pe) AS pe, count(*) AS pe_count, p.snapshot_id, p.group_id,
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
CREATE TEMP TABLE pairs AS
SELECT one.*, one.is_shown AND back.is_shown AS is_sure, back.snapshot_id AS other_snapshot_id
FROM held_up one JOIN held_up back ON back.collective_id = one.other_id AND back.other_id = one.collective_id
JOIN collectives c ON c.collective_id = one.collective_id JOIN collectives other ON other.collective_id = one.other_id
WHERE is_sure OR c.side <> other.side
  OR CASE WHEN one.collective_id < one.other_id THEN one.is_in_cycle ELSE back.is_in_cycle END;

CREATE TEMP TABLE opposition (collective_id INTEGER PRIMARY KEY, count);
INSERT INTO opposition SELECT collective_id, sum(pe_count) FROM pairs GROUP BY collective_id;
UPDATE opposition SET count = 0 WHERE collective_id IN (SELECT collective_id FROM rooted_calls WHERE is_skipped);

-- In each of these, `other_id` is the wrong call. That is in doubt if it has a root, and those against it may have
-- passed through it.
CREATE TEMP TABLE wrong_calls AS
SELECT p.*, own.count = other.count AS is_level, (
    SELECT k.collective_id FROM rooted_calls k
    WHERE other.count > 1 AND NOT k.is_skipped AND c.side = few.side AND c.operation <> few.operation
      AND k.collective_id IN (p.other_id, CASE own.count WHEN other.count THEN p.collective_id END)) AS doubted_id
FROM pairs p JOIN opposition own USING (collective_id) JOIN opposition other ON other.collective_id = p.other_id
JOIN collectives c ON c.collective_id = p.collective_id JOIN collectives few ON few.collective_id = p.other_id
WHERE other.count >= own.count;

INSERT INTO mismatches
SELECT most.round_id, most.collective_id, few.collective_id,
  CASE WHEN most.side <> few.side THEN 'side' WHEN most.operation <> few.operation THEN 'operation'
    ELSE 'team' END,
  CASE WHEN doubted_id IS NULL THEN f.snapshot_id END, f.group_id, CASE WHEN is_sure THEN 'shown' ELSE 'suspected' END,
  (SELECT min(side_key) || ' against ' || max(side_key) FROM (
    SELECT CASE w.kind WHEN 'thread' THEN w.fault_key ELSE 'gpu ' || c.operation END AS side_key
    FROM present k CROSS JOIN actors w USING (actor_id) JOIN collectives c ON c.collective_id = k.collective_id
    WHERE k.snapshot_id IN (f.snapshot_id, other_snapshot_id) AND k.collective_id IN (f.collective_id, f.other_id))),
  CASE WHEN most.collective_id IN (SELECT collective_id FROM rooted_calls WHERE is_skipped)
    THEN printf('PE %d has skipped %s, which holds up %s, and is in %s.', f.pe, most.name, most.pes, few.name)
    ELSE printf('%s %s in %s, while %s %s in %s; each side is waiting for the other.',
      few.pes, CASE few.pe_count WHEN 1 THEN 'is' ELSE 'are' END, few.name,
      most.pes, CASE most.pe_count WHEN 1 THEN 'is' ELSE 'are' END, most.name) END,
  (SELECT group_concat(w.label || ' ' || w.description, ' ') FROM present k CROSS JOIN actors w USING (actor_id)
   WHERE k.snapshot_id IN (f.snapshot_id, other_snapshot_id) AND k.collective_id IN (f.collective_id, f.other_id))
  || coalesce((SELECT printf(' Members can leave %s before all have joined. So either one of the others skipped it, '
      || 'or %s should not be in it.%s', name, pes, (
        SELECT ' ' || min(evidence) FROM absent x WHERE x.collective_id = doubted_id))
    FROM collectives WHERE collective_id = doubted_id), (
    SELECT ' ' || x.evidence FROM rooted_calls k CROSS JOIN absent x USING (collective_id)
    WHERE k.collective_id = f.collective_id AND k.is_skipped AND x.pe = f.pe), '')
FROM wrong_calls f JOIN collectives most USING (collective_id) JOIN collectives few ON few.collective_id = f.other_id
WHERE NOT is_level OR f.collective_id < f.other_id;

INSERT INTO mismatched_pes
SELECT m.round_id, m.difference, x.pe FROM wrong_calls f
JOIN mismatches m ON f.collective_id IN (m.most_id, m.few_id) AND f.other_id IN (m.most_id, m.few_id)
CROSS JOIN absent x ON x.collective_id = f.collective_id CROSS JOIN present p ON p.collective_id = f.other_id AND p.pe = x.pe
WHERE doubted_id IS NULL;
