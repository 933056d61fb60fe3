SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM actors WHERE call = 'DDP''s forward pass');

-- DDP broadcasts buffers before each forward pass. Ranks that are in the backward pass have had theirs, if some other
-- rank is missing too.
CREATE TEMP TABLE passed AS
SELECT x.collective_id, x.pe FROM absent x CROSS JOIN activities a USING (snapshot_id) JOIN actors t ON t.actor_id = a.thread_id
WHERE t.call = 'DDP''s backward pass' AND x.collective_id IN (
  SELECT p.collective_id FROM present p JOIN actors USING (actor_id) WHERE call = 'DDP''s forward pass');
DELETE FROM absent WHERE (collective_id, pe) IN passed
  AND collective_id IN (SELECT collective_id FROM absent WHERE (collective_id, pe) IN passed IS NOT TRUE);
