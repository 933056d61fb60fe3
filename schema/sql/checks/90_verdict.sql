-- Chooses the finding that explains each round, or says why none does.

-- Beside PEs, a helper with no waves is no part of the job's progress. A job whose every PE is in a
-- call of MPI or rocSHMEM on the host is `all_in_calls`: no such call is known to be stuck.
CREATE TEMP TABLE round_states AS
SELECT *, has_satisfied OR workers IS NOT NULL OR all_in_calls AND NOT is_still AS may_be_moving FROM (
  SELECT r.*,
    max(a.is_moving) AS is_moving,
    min(a.is_still) AS is_still,
    max(a.has_satisfied AND NOT a.is_still) AS has_satisfied,
    max(a.may_work) AS may_work,
    min(a.state = 'host' AND NOT a.awaits_gpu AND coalesce(a.activity NOT IN ('sleep', 'background'), 0))
      AS all_in_calls,
    max(a.state IN ('waiting', 'satisfied', 'unknown', 'barrier') OR a.queued IS NOT NULL
        OR a.awaits_gpu OR a.activity IS 'mpi')
      OR r.round_id IN (SELECT round_id FROM collectives) AS has_waits,
    coalesce(pe_list(CASE WHEN a.is_moving THEN a.pe END), min(CASE WHEN a.is_moving THEN a.label END))
      AS movers,
    coalesce(pe_list(CASE WHEN a.may_work AND NOT a.is_still THEN a.pe END),
      min(CASE WHEN a.may_work AND NOT a.is_still THEN a.label END)) AS workers,
    coalesce(pe_list(CASE WHEN a.snapshot_id IN gpu_gaps THEN a.pe END),
      min(CASE WHEN a.snapshot_id IN gpu_gaps THEN a.label END)) AS unseen,
    (SELECT k.snapshot_id
     FROM activities k JOIN process_states s USING (snapshot_id)
     JOIN graph_members USING (snapshot_id) JOIN graph_nodes n USING (node_id)
     WHERE k.round_id = r.round_id
     ORDER BY k.pe IS NULL AND k.group_id IS NULL, k.is_moving DESC, s.has_satisfied DESC,
       s.may_work DESC, n.is_root DESC, k.group_id IS NULL, s.queued IS NULL, s.activity IS NOT 'mpi',
       k.pe IS NULL, k.pe
     LIMIT 1) AS telling_id
  FROM rounds r JOIN process_states a USING (round_id)
  WHERE a.pe IS NOT NULL OR a.group_id IS NOT NULL
    OR a.round_id NOT IN (SELECT round_id FROM activities WHERE pe IS NOT NULL)
  GROUP BY r.round_id);

-- when: EXISTS (SELECT 1 FROM findings)
-- While any part of a job moves, the rest may only be waiting its turn, and its snapshots are not of
-- one instant. A process that two snapshots show unchanged is still worth a suspicion.
CREATE TEMP TABLE unsettled AS
SELECT f.finding_id, a.is_still IS 1 OR NOT r.is_moving AND NOT r.may_be_moving AS is_kept
FROM findings f JOIN finding_kinds k USING (kind) JOIN round_states r USING (round_id)
LEFT JOIN activities a ON a.snapshot_id = f.snapshot_id
WHERE NOT k.while_moving AND (r.is_moving OR (r.may_be_moving OR r.may_work) AND f.kind <> 'condition_holds');
DELETE FROM findings WHERE finding_id IN (SELECT finding_id FROM unsettled WHERE NOT is_kept);
UPDATE findings SET certainty = 'suspected' WHERE finding_id IN (SELECT finding_id FROM unsettled);
-- The waves that a process's dump lacks may have been moving.
UPDATE findings SET certainty = 'suspected'
WHERE snapshot_id IN gpu_gaps AND kind IN (SELECT kind FROM finding_kinds WHERE NOT while_moving);

-- A label may start a sentence.
UPDATE findings SET message = upper(substr(message, 1, 1)) || substr(message, 2);

INSERT INTO finding_summaries (round_id, finding_id, kind, certainty, count, message, evidence)
SELECT f.round_id, f.finding_id, f.kind, f.certainty, x.count,
  coalesce(f.headline, f.message || coalesce(' Likewise ' || (
    SELECT pe_list(o.pe) FROM findings o
    WHERE x.count > 1 AND o.round_id = f.round_id AND o.kind = f.kind AND o.fault_key = f.fault_key
      AND o.certainty = f.certainty AND o.pe <> f.pe) || '.', '')),
  f.evidence
FROM (SELECT finding_id, count(*) AS count, min(coalesce(pe, -1))
      FROM findings GROUP BY round_id, kind, fault_key, certainty) x
JOIN findings f USING (finding_id) JOIN finding_kinds k USING (kind)
ORDER BY f.round_id, k.rank, f.certainty, f.group_id IS NULL, x.count, f.pe, f.fault_key;

-- A misused call may explain a hang, if there is one. So may a condition that holds in two
-- snapshots, and a forked process that waits for the GPU.
INSERT INTO verdicts (round_id, outcome, kind, finding_id, summary, detail, signed)
SELECT r.round_id, CASE WHEN f.argument IS NOT NULL THEN 'suspected' ELSE s.certainty END,
  s.kind, s.finding_id, s.message,
  s.evidence || coalesce((
    SELECT CASE o.certainty WHEN 'shown' THEN ' Also: ' ELSE ' Also suspected: ' END || o.message
    FROM finding_summaries o JOIN findings f2 USING (finding_id) JOIN finding_kinds USING (kind)
    WHERE o.round_id = r.round_id AND o.position > s.position AND o.kind <> s.kind
      AND (f2.snapshot_id = f.snapshot_id OR f2.argument IS NOT NULL)
    ORDER BY o.position LIMIT 1), '')
  || CASE WHEN s.kind IN ('doorbell_not_rung', 'unreachable_host', 'silent_nic', 'pending_command',
      'lost_signal') AND NOT r.is_still
    THEN ' One snapshot cannot tell this from work in flight: take two samples.' ELSE '' END,
  s.kind || ': ' || f.fault_key
FROM round_states r JOIN finding_summaries s ON s.position = (
  SELECT min(o.position)
  FROM finding_summaries o JOIN finding_kinds k USING (kind) JOIN findings USING (finding_id)
  WHERE o.round_id = r.round_id AND (k.explains_hang OR o.kind = 'condition_holds' AND r.is_still
    OR o.kind = 'forked_after_gpu_init' AND snapshot_id IN (
      SELECT snapshot_id FROM process_states WHERE awaits_gpu))
    AND (NOT r.is_moving AND NOT r.may_be_moving AND r.has_waits OR k.while_moving AND k.area <> 'usage'))
JOIN findings f USING (finding_id);

-- when: EXISTS (SELECT 1 FROM round_states WHERE round_id NOT IN (SELECT round_id FROM verdicts))
INSERT INTO verdicts (round_id, outcome, summary, detail, signed)
SELECT r.round_id,
  CASE WHEN r.is_moving OR NOT r.has_waits AND coalesce(r.unseen, r.missing_pes) IS NULL
    THEN 'none' ELSE 'cannot tell' END,
  CASE
    WHEN r.is_moving THEN printf('No hang is shown: there is activity in %s.', r.movers)
    WHEN NOT r.has_waits AND coalesce(r.unseen, r.missing_pes) IS NULL
      THEN 'No hang is shown: no wave is on a GPU, and no thread is in a collective.'
    WHEN r.has_satisfied
      THEN 'This may not be a hang, because a condition that waves wait for already holds. Take two samples.'
    WHEN a.state = 'waiting' AND s.reason IS NOT NULL AND s.may_work
      THEN printf('This may not be a hang, because %s may be at work in a loop that also polls.', a.label)
    ELSE 'Cannot tell what holds the job up, because ' || CASE
      WHEN r.repeated_pes IS NOT NULL THEN printf('several processes claim to be %s.', r.repeated_pes)
      WHEN r.unseen IS NOT NULL THEN printf('the GPU state of %s is not in the dumps.', r.unseen)
      WHEN r.missing_pes IS NOT NULL THEN printf('there is no dump of %s.', r.missing_pes)
      WHEN a.state = 'barrier'
        THEN 'every wave is at a workgroup barrier, which may be about to open. Take two samples.'
      WHEN r.workers IS NOT NULL AND r.round_id IN (SELECT round_id FROM absent)
        THEN printf('%s may only be slow. Take two samples.', r.workers)
      WHEN a.state = 'unknown' THEN 'replay could not follow the waves.'
      WHEN r.all_in_calls AND NOT r.is_still THEN 'the calls on the host may only be slow. Take two samples.'
      WHEN c.pe_count >= coalesce(c.size, r.pe_count)
        THEN printf('every PE has joined %s, and nothing shows a lost signal.', c.name)
      WHEN c.name IS NOT NULL THEN printf('nothing shows what keeps the other PEs from %s.', c.name)
      WHEN a.state = 'host' AND s.queued IS NULL THEN 'nothing records what should end the wait on the host.'
      WHEN a.state = 'host' THEN 'work is queued but no wave runs, and nothing records what should start it.'
      ELSE 'nothing records who should write the awaited word.' END END,
  printf('%s%s %s', upper(substr(a.label, 1, 1)), substr(a.label, 2), a.description)
    || coalesce((SELECT ' Since the earlier snapshot, ' || v.detail || '.' FROM movements v
                 WHERE v.snapshot_id = a.snapshot_id AND v.moved LIMIT 1), '')
    || coalesce((
      SELECT printf(' %s %s for it in %s.', k.pes, CASE k.pe_count WHEN 1 THEN 'waits'
        ELSE 'wait' END, k.name)
      FROM absent x JOIN collectives k USING (collective_id) WHERE x.snapshot_id = a.snapshot_id), ''),
  CASE WHEN NOT r.is_moving AND r.has_waits THEN 'unexplained: ' || a.fault_key END
FROM round_states r JOIN activities a ON a.snapshot_id = r.telling_id
JOIN process_states s USING (snapshot_id)
LEFT JOIN collectives c ON c.collective_id = (
  SELECT min(collective_id) FROM present p WHERE p.snapshot_id = a.snapshot_id)
WHERE r.round_id NOT IN (SELECT round_id FROM verdicts);

-- when: 1
UPDATE verdicts SET signature = printf('%016x', hash_text(signed)) WHERE signed IS NOT NULL;
