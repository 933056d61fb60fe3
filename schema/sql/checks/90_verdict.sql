-- Chooses the finding that explains each round, or says why none does.

CREATE TEMP TABLE round_states AS
SELECT r.*,
  max(a.is_moving) AS is_moving,
  min(a.is_still) AS is_still,
  max(a.state = 'satisfied' AND NOT a.is_still) AS may_be_moving,
  max(a.state IN ('waiting', 'satisfied', 'unknown', 'barrier'))
    OR max(a.snapshot_id IN (SELECT snapshot_id FROM dispatches WHERE type <> 'invalid'))
    OR r.round_id IN (SELECT round_id FROM collectives) AS has_waits,
  coalesce(pe_list(CASE WHEN a.is_moving THEN a.pe END), min(CASE WHEN a.is_moving THEN a.label END)) AS movers,
  coalesce(pe_list(CASE WHEN a.state = 'unseen' THEN a.pe END), min(CASE WHEN a.state = 'unseen' THEN a.label END)) AS unseen,
  (SELECT k.snapshot_id FROM activities k JOIN graph_members USING (snapshot_id) JOIN graph_nodes n USING (node_id)
   WHERE k.round_id = r.round_id
   ORDER BY k.is_moving DESC, k.state = 'satisfied' DESC, n.is_root DESC, k.group_id IS NULL,
     k.snapshot_id NOT IN (SELECT snapshot_id FROM dispatches), k.pe IS NULL, k.pe LIMIT 1) AS telling_id
FROM rounds r JOIN activities a USING (round_id) GROUP BY r.round_id;

-- when: EXISTS (SELECT 1 FROM findings)
-- While any part of a job moves, the rest may only be waiting its turn, and its snapshots are not of
-- one instant. A process that two snapshots show unchanged is still worth a suspicion.
CREATE TEMP TABLE unsettled AS
SELECT f.finding_id, coalesce(a.is_still, 0) AS is_still
FROM findings f JOIN finding_kinds k USING (kind) JOIN round_states r USING (round_id)
LEFT JOIN activities a ON a.snapshot_id = f.snapshot_id
WHERE NOT k.while_moving AND (r.is_moving OR r.may_be_moving AND f.kind <> 'condition_holds');
DELETE FROM findings WHERE finding_id IN (SELECT finding_id FROM unsettled WHERE NOT is_still);
UPDATE findings SET certainty = 'suspected' WHERE finding_id IN (SELECT finding_id FROM unsettled);

INSERT INTO finding_summaries (round_id, finding_id, kind, certainty, count, message, evidence)
SELECT f.round_id, f.finding_id, f.kind, f.certainty, x.count,
  coalesce(f.headline, f.message || coalesce(' Likewise ' || (
    SELECT pe_list(o.pe) FROM findings o
    WHERE x.count > 1 AND o.round_id = f.round_id AND o.kind = f.kind AND o.fault_key = f.fault_key
      AND o.certainty = f.certainty AND o.pe <> f.pe) || '.', '')),
  f.evidence
FROM (SELECT finding_id, count(*) AS count, min(coalesce(pe, -1)) FROM findings GROUP BY round_id, kind, fault_key, certainty) x
JOIN findings f USING (finding_id) JOIN finding_kinds k USING (kind)
ORDER BY f.round_id, k.rank, f.certainty, f.group_id IS NULL, x.count, f.pe, f.fault_key;

-- Misused arguments may explain a hang, if there is one. So may a condition that holds in two
-- snapshots, and a forked process that waits for the GPU.
INSERT INTO verdicts (round_id, outcome, kind, finding_id, summary, detail, signed)
SELECT r.round_id, CASE WHEN f.argument IS NOT NULL THEN 'suspected' ELSE s.certainty END,
  s.kind, s.finding_id, s.message,
  s.evidence || coalesce((
    SELECT CASE o.certainty WHEN 'shown' THEN ' Also: ' ELSE ' Also suspected: ' END || o.message
    FROM finding_summaries o JOIN findings f2 USING (finding_id) JOIN finding_kinds USING (kind)
    WHERE o.round_id = r.round_id AND o.position > s.position AND o.kind <> s.kind 
      AND (f2.snapshot_id = f.snapshot_id OR f2.argument IS NOT NULL)
    ORDER BY o.position LIMIT 1), ''),
  s.kind || ': ' || f.fault_key
FROM round_states r JOIN finding_summaries s ON s.position = (
  SELECT min(o.position) FROM finding_summaries o JOIN finding_kinds k USING (kind) JOIN findings USING (finding_id)
  WHERE o.round_id = r.round_id AND (k.explains_hang OR o.kind = 'condition_holds' AND r.is_still
    OR o.kind = 'forked_after_gpu_init' AND snapshot_id IN (
      SELECT snapshot_id FROM activities WHERE host_activity IN ('gpu_wait', 'hidden_sync')))
    AND (NOT r.is_moving OR k.while_moving AND argument IS NULL))
JOIN findings f USING (finding_id);

-- when: EXISTS (SELECT 1 FROM round_states WHERE round_id NOT IN (SELECT round_id FROM verdicts))
INSERT INTO verdicts (round_id, outcome, summary, detail, signed)
SELECT r.round_id,
  CASE WHEN r.is_moving OR NOT r.has_waits AND r.unseen IS NULL THEN 'none' ELSE 'cannot tell' END,
  CASE
    WHEN r.is_moving THEN printf('No hang is shown: there is progress in %s.', r.movers)
    WHEN NOT r.has_waits AND r.unseen IS NULL THEN 'No hang is shown: no wave is on a GPU, and no thread is in a collective.'
    ELSE 'Cannot tell what holds the job up, because ' || CASE
      WHEN r.may_be_moving THEN 'a condition that waves wait for already holds. Take two samples.'
      WHEN r.repeated_pes IS NOT NULL THEN printf('several processes claim to be %s.', r.repeated_pes)
      WHEN r.unseen IS NOT NULL THEN printf('the GPU state of %s is not in the dumps.', r.unseen)
      WHEN r.missing_pes IS NOT NULL THEN printf('there is no dump of %s.', r.missing_pes)
      WHEN a.state = 'unknown' THEN 'replay could not follow the waves.'
      WHEN a.state = 'barrier' THEN 'every wave is at a workgroup barrier, which may be about to open. Take two samples.'
      WHEN c.name IS NOT NULL THEN printf('every PE has joined %s, and nothing shows a lost signal.', c.name)
      WHEN a.state = 'host' THEN 'work is queued but no wave runs, and nothing records what should start it.'
      ELSE 'nothing records who should write the awaited word.' END END,
  printf('%s %s', a.label, a.description)
    || coalesce((SELECT ' Since the earlier snapshot, ' || v.detail || '.' FROM movements v
                 WHERE v.snapshot_id = a.snapshot_id AND v.moved LIMIT 1), '')
    || coalesce((SELECT printf(' %s %s for it in %s.', k.pes, CASE k.pe_count WHEN 1 THEN 'waits' ELSE 'wait' END, k.name)
                 FROM absent x JOIN collectives k USING (collective_id) WHERE x.snapshot_id = a.snapshot_id LIMIT 1), ''),
  CASE WHEN NOT r.is_moving AND r.has_waits THEN 'unexplained: ' || a.fault_key END
FROM round_states r JOIN activities a ON a.snapshot_id = r.telling_id
LEFT JOIN collectives c ON c.collective_id = (SELECT min(collective_id) FROM present p WHERE p.snapshot_id = a.snapshot_id)
WHERE r.round_id NOT IN (SELECT round_id FROM verdicts);

-- when: 1
UPDATE verdicts SET signature = printf('%016x', hash_text(signed)) WHERE signed IS NOT NULL;
