-- Gives each actor its round, rank and label. Python does not pass its threads' names on to the kernel.
UPDATE actors SET (round_id, pe, label) = (
  SELECT m.round_id, coalesce(m.pe, owner.pe),
    CASE WHEN actors.kind = 'thread' AND NOT t.is_main AND NOT actors.is_lead
      THEN printf('thread %d%s of ', t.tid, ' (' || coalesce((
        SELECT thread_name FROM python_frames y WHERE y.snapshot_id = t.snapshot_id AND y.tid = t.tid AND thread_name NOT NULL),
        t.name) || ')') ELSE '' END
    || m.label || coalesce(', a helper of ' || owner.label || ',', '')
  FROM round_members m LEFT JOIN helpers h USING (snapshot_id)
  LEFT JOIN round_members owner ON owner.snapshot_id = h.owner_id
  LEFT JOIN threads t ON t.snapshot_id = m.snapshot_id AND t.tid = actors.tid
  WHERE m.snapshot_id = actors.snapshot_id);
