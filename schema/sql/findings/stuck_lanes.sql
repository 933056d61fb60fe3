-- Some lanes of a wave have what they wait for, and others never get it. An idle wave has nothing yet.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('stuck_lanes', 785, 'wait', 1,
  'Compare those lanes with the others: the address that each computes, and whether its data can look like the marker '
  || 'for "not yet".');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM open_waits JOIN activities USING (snapshot_id) WHERE is_still);

CREATE TEMP TABLE waits AS
SELECT o.* FROM open_waits o JOIN activities a USING (snapshot_id) JOIN actors w USING (actor_id)
WHERE a.is_still AND a.host_state IS 'waiting' AND coalesce(w.role, 'root') = 'root'
  AND o.round_id NOT IN (SELECT round_id FROM idle_peers);

CREATE TEMP TABLE words AS
SELECT o.actor_id, w.* FROM waits o CROSS JOIN wait_words w USING (wait_set_id) WHERE NOT w.is_lock AND NOT w.in_lds;
CREATE INDEX temp.words_by_actor ON words (actor_id);

-- Either the lanes lack unequal numbers of words, or one lane other than the first lacks a word
-- among others that all hold something else.
WITH unequal AS (
  SELECT actor_id FROM (SELECT actor_id, count(*) AS lacks FROM words JOIN numbers ON lanes >> n & 1 GROUP BY actor_id, n)
  GROUP BY actor_id HAVING min(lacks) <> max(lacks)),
lone AS (
  SELECT actor_id, n.value AS beside
  FROM (SELECT * FROM words GROUP BY actor_id HAVING count(*) = 1) w CROSS JOIN neighbours n USING (wait_set_id, run)
  WHERE NOT w.lanes & 1 GROUP BY actor_id HAVING count(*) > 3 AND min(n.value NOT IN (w.value, 0))),
found AS (
  SELECT o.*, min(actor_id), beside FROM waits o LEFT JOIN lone USING (actor_id)
  WHERE beside IS NOT NULL OR actor_id IN unequal GROUP BY snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'stuck_lanes', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('In %s, a wave is stuck partway through %s: %s.', label, place,
    CASE WHEN beside IS NULL THEN 'some of its lanes have got further than others'
      ELSE 'one word fails its test, though those around it have arrived' END),
  (SELECT list_of(printf('Lane(s) %s poll %s%s, which holds %s.', bit_ranges(lanes), coalesce(name, hex64(address)),
     ' for ' || condition, holds), ' ', 4) FROM words w WHERE w.actor_id = f.actor_id)
  || coalesce(' A word beside it holds ' || hex64(beside) || '.', '')
FROM found f JOIN actors USING (actor_id);
