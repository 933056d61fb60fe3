-- Ranks wait for a lock of MPI or OpenSHMEM, and every rank that could release it waits for them.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('held_lock', 595, 'wait', 'absent_pe',
  'Find the rank that took the lock, and make it release the lock before it waits for the others.');

CREATE TEMP TABLE lockers AS
SELECT * FROM actors WHERE role = 'root' AND kind = 'thread' AND call IN ('MPI_Win_lock', 'MPI_Win_lock_all', 'shmem_set_lock');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM lockers);

-- The dumps do not name the holder, so it is blamed only if there is one candidate.
WITH waiters AS (
  SELECT round_id, pe_list(pe) AS pes, count(DISTINCT pe) AS count, min(call) AS call, min(fault_key) AS fault_key,
    min(sentence(label || ' ' || description)) AS story
  FROM lockers GROUP BY round_id),
candidates AS (
  SELECT round_id, pe_list(pe) AS pes, count(*) AS count, min(pe) AS pe, min(fault_key) AS fault_key,
    min(sentence(label || ' ' || description)) AS story
  FROM actors WHERE is_lead AND role = 'victim' AND root_id IN (SELECT actor_id FROM lockers) GROUP BY round_id)
INSERT INTO findings (kind, round_id, pe, certainty, fault_key, message, evidence)
SELECT 'held_lock', round_id, CASE c.count WHEN 1 THEN c.pe END, 'suspected', w.fault_key || ' against ' || c.fault_key,
  printf('%s cannot get the lock in %s. It seems to be held by %s%s, which waits for %s.', w.pes, w.call,
    CASE WHEN c.count > 1 THEN 'one of ' END, c.pes, CASE w.count WHEN 1 THEN 'it' ELSE 'them' END),
  w.story || ' ' || c.story
FROM waiters w JOIN candidates c USING (round_id) JOIN rounds r USING (round_id) WHERE w.count + c.count = r.pe_count;
