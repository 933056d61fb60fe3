SELECT 'done' WHERE NOT EXISTS (SELECT 1 FROM collectives WHERE operation GLOB 'MPI_* with root *');

-- If ranks make one call with different roots, they lack each other. The other members may well have passed through.
CREATE TEMP TABLE rivals AS
SELECT one.collective_id, p.pe FROM collectives one JOIN collectives other USING (round_id, team)
JOIN present p ON p.collective_id = other.collective_id
WHERE one.operation GLOB 'MPI_* with root *' AND one.operation <> other.operation
  AND rtrim(one.operation, '0123456789') = rtrim(other.operation, '0123456789');
DELETE FROM absent WHERE collective_id IN (SELECT collective_id FROM rivals) AND (collective_id, pe) NOT IN rivals;
