-- Some lanes of a wave have what they wait for, and others never get it. An idle wave has nothing yet.
INSERT INTO finding_kinds (kind, rank, area, is_last_resort, advice) VALUES ('stuck_lanes', 785, 'wait', 1,
  'Compare those lanes with the others: the address that each computes, and whether its data can look like the marker '
  || 'for "not yet".');

SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM stuck_waits);

CREATE TEMP TABLE words AS
SELECT o.actor_id, w.* FROM stuck_waits o CROSS JOIN wait_words w USING (wait_set_id) WHERE NOT w.is_lock AND NOT w.in_lds;
CREATE INDEX temp.words_by_actor ON words (actor_id);

-- Either the lanes lack unequal numbers of words, or one lane other than the first lacks a word
-- among others that all hold something else.
WITH unequal AS (
  SELECT actor_id FROM (SELECT actor_id, count(*) AS lacks FROM words JOIN numbers ON lanes >> n & 1 GROUP BY actor_id, n)
  GROUP BY actor_id HAVING min(lacks) <> max(lacks)),
lone AS (
  SELECT actor_id, n.value AS beside,
    w.op IS NULL AND w.size = 4 AND w.value & 0x7fffffff BETWEEN 1 AND 0x7fffff AS is_subnormal
  FROM (SELECT * FROM words GROUP BY actor_id HAVING count(*) = 1) w CROSS JOIN neighbours n USING (wait_set_id, run)
  WHERE NOT w.lanes & 1 GROUP BY actor_id HAVING count(*) > 3 AND min(n.value NOT IN (w.value, 0))),
found AS (
  SELECT o.*, min(actor_id), beside, is_subnormal FROM stuck_waits o LEFT JOIN lone USING (actor_id)
  WHERE beside IS NOT NULL OR actor_id IN unequal GROUP BY snapshot_id)
INSERT INTO findings (kind, snapshot_id, group_id, certainty, fault_key, message, evidence)
SELECT 'stuck_lanes', f.snapshot_id, f.group_id, 'suspected', fault_key,
  printf('In %s, a wave is stuck partway through %s: %s.', label, place,
    CASE WHEN beside IS NULL THEN 'some of its lanes have got further than others'
      ELSE 'one word fails its test, though those around it have arrived' END),
  (SELECT list_of(printf('In %s it polls %s%s, which holds %s.', bit_ranges(lanes, 'lane'), coalesce(name, hex64(address)),
     ' for ' || condition, holds), ' ', 4) FROM words w WHERE w.actor_id = f.actor_id)
  || CASE WHEN is_subnormal THEN ' As a float that is subnormal, and may compare equal to zero.' ELSE '' END
  || coalesce(' A word beside it holds ' || hex64(beside) || '.', '')
FROM found f JOIN actors USING (actor_id);
