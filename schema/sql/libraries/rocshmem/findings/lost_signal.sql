-- A PE is past its write to a sync slot that is not set, or a barrier's root has left without its members.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('lost_signal', 610, 'job', 1,
  'Check the path between those PEs, and that no two callers used the sync array at once.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM lost_signals UNION ALL SELECT 1 FROM rootless_barriers);

-- Receivers that lack the same senders are named together.
WITH paths AS (
  SELECT collective_id, printf('from %s to %s', senders, pe_list(receiver)) AS path
  FROM (SELECT collective_id, receiver, pe_list(sender) AS senders FROM lost_signals GROUP BY 1, 2)
  GROUP BY collective_id, senders),
found AS (
  SELECT *, min(rowid), (SELECT list_of(path, ' and ', 3) FROM paths p WHERE p.collective_id = s.collective_id) AS paths
  FROM lost_signals s GROUP BY collective_id)
INSERT INTO findings (kind, round_id, group_id, certainty, fault_key, message, evidence)
SELECT 'lost_signal', c.round_id, p.group_id, 'suspected', c.operation || ' arrival',
  printf('In %s, signals that were sent %s have not arrived.', c.name, paths),
  printf('PE %d is past its write, yet %s[%d] on PE %d is not set.', sender, f.name, slot, receiver)
FROM found f JOIN collectives c USING (collective_id)
JOIN present p ON p.collective_id = f.collective_id AND p.pe = f.receiver;

INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'lost_signal', c.round_id, 'suspected', c.operation || ' release',
  printf('%s still %s in %s, but its root, PE %d, holds no arrival: a release or an arrival was lost.',
    c.pes, CASE c.pe_count WHEN 1 THEN 'waits' ELSE 'wait' END, c.name, c.pe_start),
  printf('Every slot of %s on PE %d is 0. PE %d %s', r.name, c.pe_start, c.pe_start, a.description)
FROM rootless_barriers r JOIN collectives c USING (collective_id)
JOIN activities a ON a.round_id = c.round_id AND a.pe = c.pe_start
WHERE r.is_released;
