SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM actors WHERE activity = 'torch');

-- Members that have passed through a rooted call have begun more collectives than one that skipped it.
CREATE TEMP TABLE counts (collective_id INTEGER, pe INTEGER, is_outside, calls, PRIMARY KEY (collective_id, pe)) WITHOUT ROWID;
INSERT INTO counts
SELECT collective_id, pe, is_outside, (
  SELECT max(calls) FROM torch_groups g WHERE g.snapshot_id = m.snapshot_id
    AND c.team = CASE g.name WHEN '0' THEN 'world' ELSE printf('torch %s/%d', g.name, g.size) END)
FROM rooted_calls CROSS JOIN collectives c USING (collective_id) CROSS JOIN members m USING (collective_id)
WHERE c.operation NOT GLOB 'MPI_*';

CREATE TEMP TABLE spans (collective_id INTEGER PRIMARY KEY, inside, fewest, most);
INSERT INTO spans
SELECT collective_id, min(CASE WHEN NOT is_outside THEN calls END), min(CASE WHEN is_outside THEN calls END),
  max(CASE WHEN is_outside THEN calls END)
FROM counts GROUP BY collective_id HAVING count(calls) = count(*);

-- A member that is level with those inside has passed through too, unless the group has another call under way.
CREATE TEMP TABLE skipped AS
SELECT s.* FROM spans s CROSS JOIN collectives c USING (collective_id)
WHERE most > fewest AND most >= inside + EXISTS (
  SELECT 1 FROM collectives k WHERE k.round_id = c.round_id AND k.team = c.team AND k.collective_id <> c.collective_id);

UPDATE rooted_calls SET is_skipped = 1 WHERE collective_id IN (SELECT collective_id FROM skipped);
DELETE FROM absent WHERE (collective_id, pe) IN (
  SELECT collective_id, pe FROM skipped CROSS JOIN counts USING (collective_id) WHERE calls = most);
UPDATE absent SET evidence = (
  SELECT printf('PE %d has begun %d collectives in this process group, and those that passed through %d.', pe, calls, most)
  FROM spans CROSS JOIN counts USING (collective_id) WHERE collective_id = absent.collective_id AND pe = absent.pe)
WHERE collective_id IN (SELECT collective_id FROM skipped);

-- If those outside are level, they all did the same, so the ones inside are the exception.
DELETE FROM rooted_calls WHERE collective_id IN (SELECT collective_id FROM spans WHERE fewest = most);

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM actors WHERE call = 'DDP''s forward pass');

-- DDP broadcasts buffers before each forward pass. Ranks that are in the backward pass have had theirs, if some other
-- rank is missing too. This needs no counts.
CREATE TEMP TABLE passed AS
SELECT x.collective_id, x.pe FROM absent x CROSS JOIN activities a USING (snapshot_id) JOIN actors t ON t.actor_id = a.thread_id
WHERE t.call = 'DDP''s backward pass' AND x.collective_id IN (
  SELECT p.collective_id FROM present p JOIN actors USING (actor_id) WHERE call = 'DDP''s forward pass');
DELETE FROM absent WHERE (collective_id, pe) IN passed
  AND collective_id IN (SELECT collective_id FROM absent WHERE (collective_id, pe) IN passed IS NOT TRUE);
