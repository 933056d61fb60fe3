-- Lanes wait for a word that other lanes of the same wave would store after the loop.
INSERT INTO finding_kinds (kind, rank, area, supersedes, advice) VALUES ('writer_masked_off', 230, 'wait', 'wait_cycle',
  'The lanes of a wave go in step, so none runs past a loop until all leave it. Move the store before the wait, '
  || 'or into the loop.');

INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'writer_masked_off', h.snapshot_id, h.group_id, certainty, fault_key,
  printf('In %s, a wave waits in %s for its own %s, which cannot run until that wait ends.',
    label, waiting_lanes, writer_lanes),
  printf('%s %s The masked lanes would store the polled words%s.', sentence(label), description, ' at ' || source_line)
FROM held_writers h JOIN actors USING (actor_id) WHERE relation = 'masked lanes';
