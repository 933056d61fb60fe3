-- Weighs the findings against the job's progress, and folds those that are alike.

INSERT INTO findings (kind, round_id, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'site', r.round_id, coalesce(s.snapshot_id, j.snapshot_id), coalesce(s.pe, m.pe), certainty, message,
  message, evidence
FROM site_findings s LEFT JOIN round_members m USING (snapshot_id)
JOIN round_states r ON r.round_id = coalesce(s.round_id, m.round_id, r.round_id)
LEFT JOIN job_pes j ON j.round_id = r.round_id AND j.pe = s.pe;

DROP TRIGGER findings_get_their_round;

DELETE FROM findings WHERE (round_id, kind) IN (
  SELECT f.round_id, other.kind FROM (SELECT DISTINCT round_id, kind FROM findings) f
  JOIN finding_kinds k USING (kind) JOIN finding_kinds other ON instr(' ' || k.supersedes || ' ', ' ' || other.kind || ' '));

DELETE FROM findings WHERE (round_id, kind) IN (
  SELECT round_id, k.kind FROM finding_kinds k JOIN (
    SELECT round_id, min(rank) AS best FROM findings JOIN finding_kinds USING (kind) WHERE explains_hang GROUP BY round_id)
  WHERE k.is_last_resort AND k.rank > best);

-- While any part of a job moves, the rest may only be waiting its turn, and its snapshots are not of
-- one instant. A process that two looks show unchanged is still worth a suspicion.
CREATE TEMP TABLE unsettled AS
SELECT f.finding_id, a.is_still IS 1 AND NOT k.is_last_resort OR NOT r.is_moving AND NOT r.may_be_moving AS is_kept
FROM findings f JOIN finding_kinds k USING (kind) JOIN round_states r USING (round_id)
LEFT JOIN activities a ON a.snapshot_id = f.snapshot_id
WHERE k.when_moving = 'dropped'
  AND (r.is_moving OR (r.may_be_moving OR r.may_work OR f.snapshot_id IN gpu_gaps) AND f.explains_hang);
DELETE FROM findings WHERE finding_id IN (SELECT finding_id FROM unsettled WHERE NOT is_kept);

UPDATE findings SET evidence = evidence || ' These are its values now; the call may have changed them.'
WHERE argument IS NOT NULL AND certainty = 'suspected';
UPDATE findings SET certainty = 'suspected' WHERE finding_id IN (SELECT finding_id FROM unsettled);
UPDATE findings SET message = sentence(message);

-- Findings with one row for all the PEs that have the same fault, most important first.
CREATE TABLE finding_summaries (
  position   INTEGER PRIMARY KEY, -- counts from 1
  round_id   INTEGER NOT NULL, -- the round
  finding_id INTEGER NOT NULL, -- the first of the findings
  kind       TEXT NOT NULL,    -- as in `finding_kinds`
  certainty  TEXT NOT NULL,    -- `shown` or `suspected`
  count      INTEGER NOT NULL, -- how many findings it stands for
  message    TEXT NOT NULL,    -- names all their PEs
  evidence   TEXT NOT NULL     -- that of the first
);

WITH firsts AS (
  SELECT finding_id, round_id, kind, fault_key, certainty, count(*) AS count, min(coalesce(pe, -1)) AS first_pe
  FROM findings GROUP BY round_id, kind, fault_key, certainty),
others AS (
  SELECT x.finding_id, pe_list(f.pe) AS pes FROM findings f JOIN firsts x USING (round_id, kind, fault_key, certainty)
  WHERE f.pe > x.first_pe AND x.first_pe >= 0 GROUP BY x.finding_id)
INSERT INTO finding_summaries (round_id, finding_id, kind, certainty, count, message, evidence)
SELECT f.round_id, f.finding_id, f.kind, f.certainty, x.count,
  coalesce(f.headline, f.message || coalesce(' Likewise ' || o.pes || '.', '')), f.evidence
FROM firsts x JOIN findings f USING (finding_id) LEFT JOIN others o USING (finding_id)
JOIN finding_kinds k ON k.kind = f.kind
ORDER BY f.round_id, k.rank, f.certainty, f.group_id IS NULL, x.count, f.pe, f.fault_key;
