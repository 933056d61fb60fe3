-- Every undelivered write crosses between hosts, and one host has a part in them all.
INSERT INTO finding_kinds (kind, rank, area, needs_two_looks, advice) VALUES ('unreachable_host', 460, 'network', 1,
  'Check that host''s NIC, its routes, and the set-up of traffic between hosts.');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM undelivered);

WITH crossings AS (
  SELECT u.*, s.host AS from_host, r.host AS to_host FROM undelivered u
  LEFT JOIN job_pes js ON js.round_id = u.round_id AND js.pe = u.sender
  LEFT JOIN job_pes jr ON jr.round_id = u.round_id AND jr.pe = u.receiver
  LEFT JOIN snapshots s ON s.snapshot_id = js.snapshot_id
  LEFT JOIN snapshots r ON r.snapshot_id = jr.snapshot_id),
totals AS (
  SELECT round_id, count(*) AS total, pe_list(sender) AS senders, pe_list(receiver) AS receivers
  FROM crossings GROUP BY round_id HAVING min(coalesce(from_host <> to_host, 0)) AND count(*) > 1),
ends AS (
  SELECT round_id, host, count(*) AS count, pe_list(pe) AS pes FROM (
    SELECT round_id, from_host AS host, sender AS pe FROM crossings
    UNION ALL SELECT round_id, to_host, receiver FROM crossings)
  GROUP BY round_id, host)
INSERT INTO findings (kind, round_id, certainty, fault_key, message, evidence)
SELECT 'unreachable_host', round_id, 'suspected', '',
  printf('Writes are not getting through between %s%s.', group_concat(printf('%s (%s)', host, pes), ' and '),
    CASE count(*) WHEN 1 THEN ' and the other hosts' END),
  printf('Writes from %s have not reached %s. All %d such paths cross between hosts; none within a host is affected.',
    senders, receivers, total)
FROM totals JOIN ends USING (round_id) WHERE count = total GROUP BY round_id;
