-- A PE waits for the slot of a peer that is past its write, and now waits for that PE.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, supersedes, advice) VALUES
  ('signal_missed', 738, 'job', 1, 'wait_cycle',
   'Look for a reset of the flags that can run after a peer''s signal, and for a branch around the barrier.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM unset_slots JOIN cycles ON root_id = actor_id);

-- Each unset slot. `is_queued` is 0 if its owner's running kernel would set it once its own wait is over, 1 if only
-- a later kernel would, and NULL if none would.
CREATE TEMP TABLE slots AS
SELECT o.*, s.pe AS owner, own.actor_id AS owner_id, (
    SELECT min(p.is_queued) FROM peer_stores p WHERE p.actor_id = own.actor_id AND p.page_offset = w.address % 4096
      AND compare(p.value, w.op, w.awaited) IS NOT 0) AS is_queued
FROM unset_slots s JOIN open_waits o USING (actor_id)
CROSS JOIN wait_words w ON w.wait_set_id = o.wait_set_id AND w.lanes = 1 << s.pe
JOIN activities a ON a.round_id = o.round_id AND a.pe = s.pe JOIN open_waits own ON own.actor_id = a.waves_id
WHERE (SELECT min(ending <> 'unknown') FROM lookaheads l WHERE l.snapshot_id = own.snapshot_id);
CREATE INDEX temp.slots_by_actor ON slots (actor_id, owner);

CREATE TEMP TABLE overtaken AS
SELECT s.*, w.label, w.place, w.fault_key,
  printf('%s %s %s %s That is the slot of %s, which would set it next.',
    w.label, w.description, o.label, o.description, w.label) AS story
FROM slots s JOIN slots back ON back.actor_id = s.owner_id AND back.owner = s.pe
JOIN actors w ON w.actor_id = s.actor_id JOIN actors o ON o.actor_id = s.owner_id
WHERE s.is_queued IS NULL AND back.is_queued = 0;

-- The fewer PEs are at fault: those that are behind have lost a signal, or those that are ahead never sent it.
CREATE TEMP VIEW sides AS
SELECT round_id, 2 * count(DISTINCT pe) < pe_count AS few_are_behind, 2 * count(DISTINCT owner) < pe_count AS few_are_ahead
FROM overtaken JOIN rounds USING (round_id) GROUP BY round_id;

INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'signal_missed', snapshot_id, 'suspected', fault_key,
  printf('%s still waits in %s for %s, which %s already past that point: the signal may have been erased or overwritten.',
    label, place, pe_list(owner), CASE count(*) WHEN 1 THEN 'is' ELSE 'are' END), story
FROM overtaken JOIN sides USING (round_id) WHERE few_are_behind GROUP BY snapshot_id
UNION ALL
SELECT 'signal_missed', (SELECT snapshot_id FROM actors WHERE actor_id = owner_id), 'suspected', 'skipped ' || fault_key,
  printf('PE %d is already past %s, but its signal has not reached %s: it may have skipped that step.',
    owner, place, pe_list(pe)), story
FROM overtaken JOIN sides USING (round_id) WHERE few_are_ahead AND NOT few_are_behind GROUP BY owner_id;
