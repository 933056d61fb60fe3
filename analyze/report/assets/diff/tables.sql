-- The database in which `diff` compares hangs. A hang is one job of one INPUT.

CREATE TABLE traits (
  position INTEGER, -- of the INPUT
  input    TEXT,
  round_id INTEGER, -- the job within it
  aspect   TEXT,    -- `verdict`, `job`, `culprit`, `host`, `stack` or `build`
  key      TEXT,    -- what is compared: the signature, the host, a stack's functions or a file's name
  text     TEXT,    -- what is shown of it
  who      TEXT,    -- the processes; for a verdict, what is signed
  number   INTEGER  -- for a host or stack, 1 if a culprit has it; for a verdict, the processes; for a job,
                    -- a hash of its processes and their times
);
CREATE INDEX traits_by_key ON traits (position, round_id, aspect, key);

CREATE VIEW hangs AS
SELECT row_number() OVER (ORDER BY v.position, v.round_id) AS id, v.position, v.round_id, v.input,
  v.key AS signature, v.who AS signed, v.text AS summary, v.number AS process_count, j.key AS time,
  j.text AS job, j.number AS capture_hash, c.who AS culprit,
  (SELECT first_few(key) FROM traits h
   WHERE (h.position, h.round_id, h.aspect, h.number) = (v.position, v.round_id, 'host', 1)) AS culprit_hosts
FROM traits v
LEFT JOIN traits j ON (j.position, j.round_id, j.aspect) = (v.position, v.round_id, 'job')
LEFT JOIN traits c ON (c.position, c.round_id, c.aspect) = (v.position, v.round_id, 'culprit')
WHERE v.aspect = 'verdict';

-- A folder and its bundle are one hang, and must not make its hosts recur.
CREATE VIEW distinct_hangs AS
SELECT * FROM hangs WHERE id IN (SELECT min(id) FROM hangs GROUP BY capture_hash, signature);

-- For two hangs: each trait, with what the first and the second have of it.
CREATE VIEW pairs AS
SELECT t.aspect, t.key, max(h.id = 1) AS in_a, max(h.id = 2) AS in_b, max(t.number) AS is_blamed,
  max(CASE h.id WHEN 1 THEN t.text END) AS text_a, max(CASE h.id WHEN 2 THEN t.text END) AS text_b,
  max(CASE h.id WHEN 1 THEN t.who END) AS who_a, max(CASE h.id WHEN 2 THEN t.who END) AS who_b
FROM hangs h CROSS JOIN traits t USING (position, round_id) GROUP BY t.aspect, t.key;
