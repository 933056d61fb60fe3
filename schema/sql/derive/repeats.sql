-- A dump's earlier look leaves out the frames of a thread that the later look found unchanged. Unless Python's
-- frames gave such a thread a place of its own, it takes the later one.
SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM snapshots WHERE sample = 0);

INSERT OR REPLACE INTO thread_places
SELECT m.earlier_id, tid, p.entry_depth, p.own_depth, p.python_depth, p.activity, p.call, p.caller, p.own_function,
  p.place, p.place_hash
FROM round_members m CROSS JOIN thread_places p USING (snapshot_id) CROSS JOIN thread_places before USING (tid)
WHERE before.snapshot_id = m.earlier_id AND before.own_function IS NULL
  AND NOT EXISTS (SELECT 1 FROM thread_frames f WHERE f.snapshot_id = m.earlier_id AND f.tid = p.tid);
