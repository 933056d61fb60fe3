-- Two ranks are in the same RCCL or NCCL operation, and what one has sent does not reach the other.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, supersedes, advice) VALUES
  ('nccl_stalled_link', 385, 'network', 1, 'wait_cycle',
   'Look at the path between these two ranks: the NICs and the switch, or else peer access between the GPUs.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM nccl_broken_links);

-- Each communicator may have a proxy thread. One that has nothing to relay sleeps on a condition variable.
-- In a stripped library only the thread's name marks it, if NCCL_SET_THREAD_NAME is set.
CREATE TEMP TABLE proxies (snapshot_id INTEGER PRIMARY KEY, tid, entry_depth);
INSERT OR IGNORE INTO proxies
SELECT snapshot_id, tid, coalesce(max(CASE base_name WHEN 'ncclProxyProgress' THEN depth END), max(depth))
FROM threads t CROSS JOIN thread_frames USING (snapshot_id, tid)
WHERE snapshot_id IN (SELECT snapshot_id FROM nccl_operations JOIN nccl_broken_links ON operation_id IN (sender_id, receiver_id))
GROUP BY snapshot_id, tid HAVING max(base_name = 'ncclProxyProgress') OR t.name GLOB 'NCCL Progress*'
ORDER BY max(base_name GLOB '*pthread_cond_*wait*'), tid;

CREATE TEMP VIEW proxy_stories AS
SELECT snapshot_id, printf(' The proxy thread %d of %s is in %s.', tid, label, (
  SELECT list_of(base_name, ', called from ', 4) FROM (
    SELECT base_name FROM thread_frames f WHERE f.snapshot_id = p.snapshot_id AND f.tid = p.tid AND base_name NOT NULL
      AND depth <= entry_depth
    ORDER BY depth))) AS story
FROM proxies p JOIN round_members USING (snapshot_id);

INSERT INTO findings (kind, snapshot_id, certainty, fault_key, message, evidence)
SELECT 'nccl_stalled_link', s.snapshot_id, 'suspected',
  printf('%s %s a proxy', coalesce(s.operation, 'a collective'), CASE WHEN has_proxy THEN 'with' ELSE 'without' END),
  printf('The link from %s to %s is stalled in %s, which both have joined.', sender.label, receiver.label, s.name),
  printf('On channel %d: %s%s%s%s', channel, discrepancy,
    CASE WHEN has_proxy THEN ' Proxy threads relay this link.'
      WHEN (SELECT hash FROM nccl_communicators c WHERE c.communicator_id = s.communicator_id) IS NULL
      THEN ' The GPUs write to each other directly, so the two may instead be in different communicators of the same ranks.'
      ELSE ' The GPUs write to each other directly.' END,
    (SELECT story FROM proxy_stories p WHERE has_proxy AND p.snapshot_id = s.snapshot_id),
    (SELECT story FROM proxy_stories p WHERE has_proxy AND p.snapshot_id = r.snapshot_id))
FROM nccl_broken_links JOIN nccl_operations s ON s.operation_id = sender_id JOIN nccl_operations r ON r.operation_id = receiver_id
JOIN round_members sender ON sender.snapshot_id = s.snapshot_id
JOIN round_members receiver ON receiver.snapshot_id = r.snapshot_id;

INSERT INTO suspects
SELECT o.round_id, 'nccl_stalled_link', pe
FROM nccl_broken_links JOIN nccl_operations o ON o.operation_id = receiver_id JOIN round_members USING (snapshot_id);
