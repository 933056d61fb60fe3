-- The queue pairs of the latest rounds that have failed or have unfinished work. Each counts whether or
-- not a wave polls it, since the hang often shows on the receiver.
CREATE TABLE troubled_pairs (
  snapshot_id INTEGER NOT NULL, -- the process
  pair_id     INTEGER NOT NULL, -- the row of `queue_pairs`
  round_id    INTEGER NOT NULL, -- the round
  pe          INTEGER, -- the sender; NULL if unknown
  peer        INTEGER, -- the receiver; NULL if unknown
  trouble     TEXT NOT NULL, -- `failed`, `not rung` (the NIC has done all that it was told of) or `silent`
  fault_key   TEXT NOT NULL, -- the NIC and its error
  evidence    TEXT NOT NULL  -- the pair's state, in sentences
);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM queue_pairs UNION ALL SELECT 1 FROM ro_commands);

INSERT INTO troubled_pairs
SELECT snapshot_id, pair_id, round_id, pe, peer,
  CASE WHEN failed THEN 'failed' WHEN doorbell <> posted AND doorbell = completed THEN 'not rung'
    ELSE 'silent' END,
  nic || coalesce(' ' || error, ''),
  printf('In %s, qp[%d] (%s) has posted %s%s%s.', label, pair_id, nic, coalesce(posted, 'work'),
    ', rung the doorbell for ' || doorbell, ', and completed ' || completed)
  || coalesce(CASE WHEN failed THEN ' The failed' ELSE ' The oldest unfinished' END
       || ' operation is a ' || operation
       || CASE WHEN remote_offset IS NOT NULL THEN printf(' to heap+0x%x', remote_offset)
            ELSE coalesce(' to ' || hex64(remote_address), '') END || '.', '')
FROM queue_pairs CROSS JOIN round_members USING (snapshot_id) JOIN rounds USING (round_id)
WHERE is_latest AND (failed OR outstanding > 0);

INSERT OR IGNORE INTO undelivered
SELECT round_id, pe, peer FROM troubled_pairs WHERE trouble <> 'not rung' AND pe <> peer
UNION ALL
SELECT round_id, pe, target_pe
FROM pending_commands CROSS JOIN round_members USING (snapshot_id) JOIN rounds USING (round_id)
WHERE is_latest AND pe <> target_pe AND command NOT GLOB 'GET*';
