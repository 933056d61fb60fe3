-- What `diff` keeps of each hang, as rows for the table `traits` of assets/diff/tables.sql. It reads
-- what selection.sql made. ?1 is 0 if stacks and builds are not wanted.
WITH members AS (
  SELECT a.*, s.host, s.pid, s.time_ms AS captured_ms, a.snapshot_id IN report_blamed AS is_blamed
  FROM activities a CROSS JOIN snapshots s USING (snapshot_id))
SELECT r.round_id, 'verdict', v.signature, CASE v.outcome WHEN 'suspected' THEN 'Suspected: ' ELSE '' END
  || v.summary, v.signed, r.process_count
FROM verdicts v CROSS JOIN rounds r USING (round_id)
UNION ALL
SELECT round_id, 'job', strftime('%Y-%m-%dT%H:%M:%SZ', time_ms / 1000, 'unixepoch'), job, NULL,
  sum(hash_text(printf('%s %d %d', host, pid, captured_ms)) >> 24)
FROM (SELECT r.*, m.host, m.pid, m.captured_ms FROM members m CROSS JOIN rounds r USING (round_id))
GROUP BY round_id
UNION ALL
SELECT round_id, 'culprit', NULL, NULL, pe_list(pe), NULL FROM blamed GROUP BY round_id
UNION ALL
SELECT round_id, 'host', host, NULL, NULL, max(is_blamed) FROM members WHERE host IS NOT NULL
GROUP BY round_id, host
UNION ALL
-- Stacks are compared by their functions' base names from the library's entry outward, so that they still
-- match after an edit or a rebuild. A run of one name, such as RCCL's tree of `call`, counts once.
SELECT a.round_id, 'stack', g.key, min(g.place), process_list(a.snapshot_id, a.pe, a.label), max(a.is_blamed)
FROM members a CROSS JOIN snapshot_groups sg USING (snapshot_id)
JOIN (
  SELECT p.group_id, 'GPU: ' || p.place AS place, (
    SELECT group_concat(coalesce(f.base_name, f.function, '??'), ' < ') FROM group_frames f
    WHERE f.group_id = p.group_id AND f.depth >= coalesce(k.depth, 0) AND NOT EXISTS (
      SELECT 1 FROM group_frames o
      WHERE o.group_id = f.group_id AND o.depth = f.depth + 1 AND o.base_name = f.base_name))
    AS key
  FROM group_places p LEFT JOIN group_calls k USING (group_id) LIMIT -1 OFFSET 0) g ON g.group_id = sg.group_id
WHERE ?1 GROUP BY a.round_id, g.key
UNION ALL
SELECT round_id, 'stack', key, 'host: ' || min(place), process_list(snapshot_id, pe, label), max(is_blamed)
FROM (
  SELECT a.*, p.place, printf('%s%s%s', p.call,
    (SELECT group_concat(' < ' || base_name, '') FROM owned_frames f
     WHERE f.snapshot_id = p.snapshot_id AND f.tid = p.tid AND f.owner IS NULL AND depth > coalesce(p.entry_depth, 0)),
    (SELECT group_concat(' < ' || function, '') FROM owned_python_frames f
     WHERE f.snapshot_id = p.snapshot_id AND f.tid = p.tid AND f.owner IS NULL)) AS key
  FROM members a CROSS JOIN thread_places p ON p.snapshot_id = a.snapshot_id
  WHERE ?1 AND (p.tid = a.tid OR coalesce(p.own_depth, p.python_depth) IS NOT NULL))
GROUP BY round_id, key
UNION ALL
SELECT round_id, 'build', name, group_concat(build, ', '), NULL, NULL FROM (
  SELECT a.round_id, m.name, m.build_id AS build
  FROM activities a CROSS JOIN modules m USING (snapshot_id) WHERE ?1 AND m.build_id IS NOT NULL
  UNION
  SELECT g.round_id, 'the GPU code of ' || f.function, printf('%016x', f.code_hash)
  FROM report_groups g CROSS JOIN group_frames f USING (group_id)
  WHERE ?1 AND f.level = 0 AND f.function IS NOT NULL AND f.code_hash IS NOT NULL)
GROUP BY round_id, name;
