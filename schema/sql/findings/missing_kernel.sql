-- Waves wait for a word that nothing names the writer of, and a peer has no kernel.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, is_last_resort, supersedes, advice) VALUES
  ('missing_kernel', 730, 'job', 1, 1, 'wait_cycle',
   'If it has finished, compare the count that it passed with the others''. If not, find what keeps it from the launch.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM idle_peers);

-- The peer may have gone on to a later call on the host, and so be in a cycle with the waiters.
WITH found AS (
  SELECT i.*, coalesce(r.story, a.label || ' ' || a.description) AS story, a.fault_key, a.host_state
  FROM idle_peers i JOIN activities a USING (snapshot_id) JOIN actors t ON t.actor_id = a.thread_id
  LEFT JOIN roots r ON r.actor_id = t.root_id AND r.pe = i.pe
  WHERE i.reading = 'awaited' AND (r.is_blamed OR t.role = 'cycle' AND t.root_id NOT IN (SELECT root_id FROM cycles WHERE is_deadlock))),
waiters AS (
  SELECT o.round_id, pe_list(o.pe) AS pes, count(DISTINCT o.pe) AS count, min(actor_id), a.label, a.description,
    a.fault_key, g.routine, o.round_id IN (SELECT round_id FROM unset_slots) AS has_slots,
    (SELECT nullif(d.grid_workgroups - d.resident_workgroups, 0) || ' of its ' || d.grid_workgroups
     FROM wave_classes c JOIN dispatches d USING (dispatch_id)
     WHERE c.snapshot_id = o.snapshot_id AND c.group_id = o.group_id AND d.last_workgroup + 1 = d.grid_workgroups) AS ended
  FROM open_waits o JOIN actors a USING (actor_id) JOIN group_places g ON g.group_id = o.group_id GROUP BY o.round_id),
alike AS (SELECT round_id, fault_key, pe_list(pe) AS pes FROM found GROUP BY 1, 2 HAVING count(*) > 1)
INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence, headline)
SELECT 'missing_kernel', snapshot_id, 'suspected', printf('%s lacks %s', routine, f.fault_key),
  printf('%s %s in %s for PE %d, which has no kernel: it has finished early, or has yet to launch one.',
    w.pes, CASE count WHEN 1 THEN 'waits' ELSE 'wait' END, routine, pe),
  printf('%s %s %s%s%s%s', story, w.label, w.description, ' ' || ended || ' workgroups have ended.',
    CASE WHEN has_slots THEN printf(' The polled array has a slot for each rank, and that of PE %d is not set.', pe) END,
    -- With only one waiter, no majority says which side is at fault.
    CASE WHEN count = 1 AND f.host_state = 'idle'
      THEN printf(' If PE %d has already written the word, a late reset may have erased it.', pe) END),
  w.pes || CASE count WHEN 1 THEN ' waits' ELSE ' wait' END || ' in ' || routine || ' for ' || alike.pes
    || ', which have no kernel: they have finished early, or have yet to launch one.'
FROM found f JOIN waiters w USING (round_id) LEFT JOIN alike ON alike.round_id = f.round_id AND alike.fault_key = f.fault_key;
