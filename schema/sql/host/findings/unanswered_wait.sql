-- Processes stay in a communication library's calls, and the graph has no edge to say whom they wait for.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('unanswered_wait', 798, 'job', 1,
  'Check that every receive has a send that is made before the sender waits, and that the ranks of a collective agree '
  || 'on its root and size.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM actors WHERE kind = 'thread' AND state = 'waiting' AND activity IS NOT NULL);

-- In a collective that all have joined, data may still be moving. That takes CPU time.
CREATE TEMP TABLE stuck AS
SELECT a.*, t.call FROM activities a CROSS JOIN actors t ON t.actor_id = a.thread_id
WHERE a.is_still AND a.state = 'host' AND (thread_id IN (SELECT actor_id FROM blind_waits)
  OR thread_id IN (SELECT actor_id FROM present) AND (
    SELECT sum(cpu_ms) * 50 <= max(watched_ms) FROM thread_progress g WHERE g.snapshot_id = a.snapshot_id));

CREATE TEMP VIEW stories AS
SELECT round_id, list_of(call, ' and ', 3) AS calls, list_of(fault_key, ' and ', 3) AS fault_key,
  list_of(sentence(label || ' ' || description), ' ', 3) AS story, sum(count) AS count, sum(pe_count) AS pe_count
FROM (SELECT *, count(*) AS count, count(pe) AS pe_count FROM stuck GROUP BY round_id, fault_key, host_place)
GROUP BY round_id;

INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'unanswered_wait', round_id, 'suspected', fault_key,
  printf('Every PE waits for another, in %s, and none has returned between the looks.', calls), story
FROM stories s JOIN rounds r USING (round_id) WHERE s.pe_count = r.pe_count AND r.repeated_pes IS NULL;

-- Before the rendezvous ends, processes may have no rank. A sibling that runs the same program is then the late one.
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'unanswered_wait', a.snapshot_id, 'suspected', s.fault_key || ' lacks ' || a.fault_key,
  printf('%s has not reached %s, where the others that were started with it wait.', a.label, s.calls),
  sentence(a.label || ' ' || a.description) || ' ' || s.story
FROM stories s CROSS JOIN activities a USING (round_id) CROSS JOIN snapshots own USING (snapshot_id)
WHERE s.pe_count = 0 AND a.is_still AND a.host_state IN ('idle', 'blocked')
  AND (s.round_id, own.host, own.parent_pid, own.program) IN (
    SELECT round_id, host, parent_pid, program FROM stuck JOIN snapshots USING (snapshot_id));
