-- A member has not joined a collective that others wait in, and its own waits lead no further.
INSERT INTO finding_kinds (kind, rank, area, advice) VALUES ('absent_pe', 600, 'job',
  'Find why it did not reach the call. Every member must make it, even one with nothing to send.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM absent);

-- Waves that wait for an unnamed word in unnamed code may be in this very collective.
CREATE TEMP TABLE found AS
SELECT x.*, w.group_id, r.fault_key, r.story, r.is_blamed, r.victims, s.host
FROM actors c CROSS JOIN awaits e USING (actor_id) CROSS JOIN actors w ON w.actor_id = e.awaited_id
CROSS JOIN roots r ON r.actor_id = w.root_id AND r.pe = w.pe AND r.state NOT IN ('running', 'satisfied')
CROSS JOIN absent x ON x.collective_id = c.collective_id AND x.pe = w.pe
LEFT JOIN snapshots s ON s.snapshot_id = x.snapshot_id
WHERE c.kind = 'collective' AND (x.evidence IS NOT NULL OR NOT EXISTS (
  SELECT 1 FROM places p JOIN groups USING (group_id) JOIN stack_frames f USING (stack_id)
  WHERE p.snapshot_id = w.snapshot_id AND p.group_id = w.group_id AND p.state = 'waiting'
    AND p.region_kind IS NULL AND f.depth = 0 AND f.file IS NULL
    AND p.group_id NOT IN (SELECT group_id FROM group_calls)));

-- The absentees that do the same, and their host if they share one that has no PE inside.
CREATE TEMP TABLE alike AS
SELECT collective_id, fault_key, certainty, count(*) AS count, pe_list(pe) AS absentees,
  CASE WHEN min(host) = max(host) AND (collective_id, min(host)) NOT IN (
    SELECT collective_id, host FROM present JOIN snapshots USING (snapshot_id) WHERE host IS NOT NULL)
  THEN min(host) END AS only_host
FROM found GROUP BY collective_id, fault_key, certainty;

-- A PE that several collectives lack is reported for the surest and largest.
INSERT INTO findings
  (kind, round_id, snapshot_id, pe, group_id, explains_hang, certainty, fault_key, message, evidence, headline)
SELECT 'absent_pe', x.round_id, snapshot_id, pe, group_id, is_blamed, certainty,
  printf('%s lacks %s', operation, fault_key),
  printf(CASE WHEN snapshot_id IS NULL THEN 'The signal of PE %d has not reached %s; %s waiting for it.'
    ELSE 'PE %d has not joined %s; %s waiting for it.' END, pe, name, waiters),
  printf('%s%s%s%s', story, ' ' || evidence,
    CASE WHEN count = 1 AND victims <> pes AND absentees_in_all > 1 THEN ' In all it holds up ' || victims || '.' END,
    CASE team WHEN '' THEN ' The dumps do not show which PEs the call is for.' END),
  CASE WHEN count > 1 AND snapshot_id IS NOT NULL THEN
    printf('%s%s have not joined %s; %s waiting for them.', absentees, ', all on ' || only_host || ',', name, waiters)
  END
FROM (SELECT *, row_number() OVER (PARTITION BY round_id, pe ORDER BY certainty, collective_id) AS choice
      FROM found) x
JOIN (SELECT *, pes || CASE pe_count WHEN 1 THEN ' is' ELSE ' are' END AS waiters, size - pe_count AS absentees_in_all
      FROM collectives)
  USING (collective_id)
JOIN alike USING (collective_id, fault_key, certainty)
WHERE choice = 1;
