-- The document of `diff`. gather.h explains the directives.

-- The commonest first. Jobs that did not hang have no signature, and come last.
-- @list signatures
SELECT signature, signed, count(*) AS count, summary, max(id) AS _last
FROM distinct_hangs GROUP BY signature ORDER BY signature IS NULL, count(*) DESC, _last;

-- @list signatures.hangs
SELECT input, job, time, process_count, summary, culprit, culprit_hosts FROM distinct_hangs
WHERE signature IS (SELECT signature FROM hangs WHERE id = :_last) ORDER BY time, id;

-- @list recurring_hosts
SELECT t.key AS host, count(*) AS hang_count, sum(t.number) AS culprit_count
FROM distinct_hangs h CROSS JOIN traits t USING (position, round_id)
WHERE t.aspect = 'host' AND h.signature IS NOT NULL
GROUP BY t.key HAVING count(*) > 1 ORDER BY culprit_count DESC, hang_count DESC, host;

-- @one comparison
SELECT a.signature = b.signature AS has_same_signature, a.culprit = b.culprit AS has_same_culprit,
  a.culprit_hosts = b.culprit_hosts AS has_same_culprit_hosts,
  (SELECT first_few(key) FROM pairs WHERE aspect = 'host' AND in_a AND in_b) AS shared_hosts,
  (SELECT first_few(key) FROM pairs WHERE aspect = 'host' AND NOT in_b) AS hosts_only_in_a,
  (SELECT first_few(key) FROM pairs WHERE aspect = 'host' AND NOT in_a) AS hosts_only_in_b,
  (SELECT count(*) FROM pairs WHERE aspect = 'build' AND text_a = text_b) AS same_builds
FROM hangs a, hangs b WHERE a.id = 1 AND b.id = 2 AND (SELECT count(*) FROM hangs) = 2;

-- @list comparison.hangs
SELECT char(64 + id) AS name, input, job, time, process_count, summary, signature, signed, culprit,
  culprit_hosts
FROM hangs ORDER BY id;

-- @list comparison.stacks
SELECT text_a AS place_a, text_b AS place_b, who_a, who_b, key AS functions, is_blamed
FROM pairs WHERE aspect = 'stack' ORDER BY is_blamed DESC, coalesce(text_a, text_b), key;

-- Files that differ, then those that only one has.
-- @list comparison.builds
SELECT key AS name, text_a AS build_a, text_b AS build_b FROM pairs
WHERE aspect = 'build' AND text_a IS NOT text_b ORDER BY in_a AND in_b DESC, key;
