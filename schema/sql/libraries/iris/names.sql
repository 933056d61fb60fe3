INSERT INTO hint_rules (name, scope, base_name, priority, hint) VALUES
  ('iris_barrier', '', '_device_barrier_kernel', 40, 'Iris''s barrier. It polls the epoch of another rank, in that rank''s heap; that rank has not arrived.');
