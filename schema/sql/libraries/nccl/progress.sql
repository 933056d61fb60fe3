SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_connections);

-- A connection's counters move with every step, even where no wave polls them.
INSERT OR IGNORE INTO readings
SELECT snapshot_id, 'connections',
  printf('channel %d''s connection %s rank %d', channel, CASE direction WHEN 'send' THEN 'to' ELSE 'from' END, peer),
  printf('step %d, tail %d, head %d', min(first_step), min(tail), min(head)), 1
FROM compared CROSS JOIN nccl_connections USING (snapshot_id) WHERE tail NOT NULL AND head NOT NULL
GROUP BY snapshot_id, channel, direction, peer;
