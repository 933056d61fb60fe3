INSERT INTO code_owners VALUES
  ('module', 'libtorch*', 'PyTorch'), ('module', 'libc10*', 'PyTorch'), ('module', 'libgloo*', 'PyTorch'),
  ('file', '*-packages/torch/*', 'PyTorch');

INSERT INTO host_activities VALUES
  ('c10d::ProcessGroupGloo', 'runLoop', 'background', NULL, 0, 90),
  ('gloo::transport::*', 'run', 'background', NULL, 0, 90),
  ('c10d::ProcessGroupNCCL*', '*[wW]atchdog*', 'background', NULL, 0, 90),
  ('c10d::ProcessGroupNCCL*', 'runLoop', 'background', NULL, 0, 90),
  ('c10d::ProcessGroupNCCL', 'heartbeatMonitor', 'background', NULL, 0, 90),
  ('c10d::detail::*Daemon', 'run', 'background', NULL, 0, 90),
  ('c10d::*Work*', 'wait', 'torch', NULL, 0, 35),
  ('c10d::Reducer', 'finalize_backward', 'torch', NULL, 0, 35),
  ('c10d::ProcessGroupGloo', 'monitoredBarrier', 'torch', NULL, 0, 35),
  ('c10d::*Store', 'wait*', 'torch', NULL, 0, 35),
  ('c10d::*Store', 'doWait', 'torch', NULL, 0, 35),
  ('c10d::*Store', 'get', 'torch', NULL, 0, 35),
  ('c10d::TCPStore', 'TCPStore', 'torch', NULL, 0, 35),
  ('gloo::rendezvous::Context', 'connectFullMesh', 'torch', NULL, 0, 35);
