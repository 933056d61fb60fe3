-- Work that the network has not done. Every queue pair counts, since the hang often shows on the
-- receiver.

-- Writes from one PE that have not reached another.
CREATE TEMP TABLE undelivered (
  round_id INTEGER, sender INTEGER, receiver INTEGER,
  PRIMARY KEY (round_id, sender, receiver)) WITHOUT ROWID;

-- when: EXISTS (SELECT 1 FROM queue_pairs) OR EXISTS (SELECT 1 FROM ro_commands)
CREATE TEMP TABLE troubled_pairs AS
SELECT a.round_id, a.pe, a.label, q.*, coalesce('PE ' || q.peer, 'an unknown PE') AS peer_label,
  q.nic || coalesce(' ' || q.error, '') AS fault_key,
  coalesce(q.error, 'error ' || q.error_code, 'an unknown error') AS error_text,
  CASE WHEN q.failed THEN 'queue_pair_error'
    WHEN q.doorbell <> q.posted AND q.doorbell = q.completed THEN 'doorbell_not_rung'
    ELSE 'silent_nic' END AS kind,
  printf('qp[%d] (%s) has posted %s%s%s.', q.pair_id, q.nic, coalesce(q.posted, 'work'),
    ', rung the doorbell for ' || q.doorbell, ', and completed ' || q.completed)
  || coalesce(CASE WHEN q.failed THEN ' The failed' ELSE ' The oldest unfinished' END
       || ' operation is a ' || q.operation
       || CASE WHEN q.remote_offset IS NOT NULL THEN printf(' to heap+0x%x', q.remote_offset)
            ELSE coalesce(' to ' || hex64(q.remote_address), '') END || '.', '') AS evidence
FROM queue_pairs q JOIN activities a USING (snapshot_id)
WHERE q.failed OR q.outstanding > 0;

INSERT INTO findings (kind, round_id, snapshot_id, pe, certainty, fault_key, message, evidence, headline)
SELECT kind, round_id, snapshot_id, pe, CASE WHEN failed THEN 'shown' ELSE 'suspected' END,
  fault_key,
  CASE kind
    WHEN 'queue_pair_error' THEN printf('The queue pair from %s to %s has failed: %s.', label, peer_label,
      error_text)
    WHEN 'doorbell_not_rung' THEN printf('%s has queued work for %s without telling the NIC.',
      label, peers)
    ELSE printf('The NIC of %s has not completed its work for %s.', label, peers) END,
  printf('In %s, %s', label, evidence), headline
FROM (
  SELECT *, min(pair_id), coalesce(pe_list(peer), 'an unknown PE') AS peers FROM troubled_pairs
  GROUP BY snapshot_id, kind, CASE WHEN failed THEN pair_id END)
LEFT JOIN (
  SELECT round_id, kind, fault_key, printf(
    CASE kind WHEN 'queue_pair_error' THEN 'Queue pairs from %s to %s have failed: %s.'
      WHEN 'doorbell_not_rung' THEN '%s have queued work for %s without telling their NICs.'
      ELSE 'Work from %s to %s is unfinished on ' || count(*) || ' queue pairs: the NICs are silent.' END,
    pe_list(pe), pe_list(peer), error_text) AS headline
  FROM troubled_pairs WHERE pe IS NOT NULL AND peer IS NOT NULL
  GROUP BY round_id, kind, fault_key HAVING count(DISTINCT pe) > 1 OR failed AND count(peer) > 1)
USING (round_id, kind, fault_key);

INSERT OR IGNORE INTO undelivered
SELECT round_id, pe, peer FROM troubled_pairs WHERE kind <> 'doorbell_not_rung' AND pe <> peer
UNION ALL
SELECT a.round_id, a.pe, c.target_pe FROM pending_commands c JOIN activities a USING (snapshot_id)
WHERE a.pe <> c.target_pe AND c.command NOT GLOB 'GET*';

-- A collective's command is pending for as long as a PE is absent, which the stacks show better.
INSERT INTO findings (kind, round_id, snapshot_id, pe, certainty, fault_key, message, evidence)
SELECT 'pending_command', a.round_id, a.snapshot_id, a.pe, 'suspected', printf('%s %s', c.command, c.stage),
  printf('%s has a %s command%s that its host has not %s.', a.label, coalesce(c.command, 'network'),
    ' for PE ' || c.target_pe, CASE c.stage WHEN 'queued' THEN 'taken from the ring' ELSE 'finished' END),
  printf('It is command %d of ring %d, with %d pending in all. %s %s',
    c.position, c.ring_id, c.pending, a.label, a.description)
FROM (
  SELECT *, min(position), count(*) AS pending FROM pending_commands
  WHERE stage = 'queued' OR target_pe IS NOT NULL OR command IN ('QUIET', 'FENCE')
  GROUP BY snapshot_id) c
JOIN activities a USING (snapshot_id);
