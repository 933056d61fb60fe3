SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM snapshots WHERE gpu_status IN ('none', 'unread'));

-- shmemcap 0.1 did not know of NVIDIA's GPUs. A process with a CUDA context has a thread of this name.
UPDATE snapshots SET gpu_status = 'unread'
WHERE gpu_status = 'none' AND snapshot_id IN (SELECT snapshot_id FROM threads WHERE name = 'cuda-EvtHandlr');

INSERT INTO problems
SELECT snapshot_id, 'gpu', 'its NVIDIA GPU was not read; capture with --attach-cuda, or give NVIDIA''s core too'
FROM snapshots WHERE gpu_status = 'unread' AND snapshot_id NOT IN (SELECT snapshot_id FROM problems WHERE part = 'gpu');
