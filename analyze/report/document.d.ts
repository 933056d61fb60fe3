// The fields of the document that the page's script reads. docs/report-json.md describes them all.

interface ReportDocument {
  generator: string;
  reports: JobReport[];
  notes: { message: string }[];
  failed_inputs: { source: string; message: string }[];
}

type TableRow = Record<string, string | number | boolean | null>;

interface JobReport {
  job: string | null;
  time: string | null;
  process_count: number;
  host_count: number;
  pe_count: number | null;
  wave_count: number;
  missing_pes: string | null;
  repeated_pes: string | null;
  has_gpu: boolean;
  wave_name: string;
  verdict: Verdict;
  totals: { culled_groups: number; culled_waves: number; thread_groups: number };
  findings: Finding[];
  nodes: GraphNode[];
  edges: GraphEdge[];
  chain: Actor[];
  groups: WaveGroup[];
  thread_groups: ThreadGroup[];
  processes: Process[];
  stats: { who: string; status: string; counters: TableRow[] }[];
  movements: TableRow[];
  unmade_checks: TableRow[];
  thread_places: TableRow[];
  stalled_links: TableRow[];
  queue_pairs: TableRow[];
  commands: TableRow[];
  messages: TableRow[];
  operations: TableRow[];
  dispatches: TableRow[];
  problems: TableRow[];
}

interface Verdict {
  outcome: string;
  summary: string;
  detail: string;
  advice: string | null;
  signature: string | null;
  signed: string | null;
}

interface Finding {
  certainty: string;
  message: string;
  evidence: string;
  advice: string;
  is_verdict: boolean;
}

interface GraphNode {
  id: number;
  kind: string;
  label: string;
  is_root: boolean;
  is_helper?: boolean;
  group_id?: number | null;
  place?: string | null;
  example?: string | null;
  /** The page's own: the nodes that this one stands for. */
  members?: number[];
  /** The page's own: its processes have no waves, in a job that uses GPUs. */
  is_on_host?: boolean;
}

interface GraphEdge {
  waiter: number;
  awaited: number;
  waiter_label: string;
  awaited_label: string;
  certainty: string;
  reason: string;
}

interface Actor {
  id: number;
  label: string;
  place: string | null;
  role: string | null;
  process_id: number;
  is_start: boolean;
  awaited: number | null;
  awaited_label: string;
  reason: string;
  certainty: string;
}

interface Frame {
  depth: number;
  function: string | null;
  file: string | null;
  line: number | null;
  offset?: string | null;
  arguments?: string | null;
  module?: string | null;
  has_gil?: boolean;
  folded_into: string | null;
}

interface Excerpt {
  file: string;
  line: number;
  lines: { line: number; text: string }[];
}

interface Wait {
  group_id: number;
  name: string | null;
  address: string;
  word_count: number;
  value: string;
  condition: string | null;
  is_impossible: boolean | null;
  is_lock: boolean;
  is_satisfied: boolean;
  is_sample: boolean;
  neighbours: string | null;
}

interface WaveGroup {
  id: number;
  first_process: string;
  wave_count: number;
  is_culprit: boolean;
  source: Excerpt | null;
  waiting: number;
  barrier: number;
  running: number;
  stopped: number;
  unknown: number;
  reason: string | null;
  place: string | null;
  entry_depth: number | null;
  hint: string | null;
  end_reason: string | null;
  frames: Frame[];
  waits: { name: string | null; word_count: number; is_sample: boolean }[];
}

interface ThreadGroup {
  place: string;
  id: number;
  first_process: string;
  is_culprit: boolean;
  source: Excerpt | null;
  is_background: boolean;
  shared_depth: number;
  fault_address: string | null;
  is_unstoppable: boolean;
  kernel_wait: string | null;
  waits: { who: string; process_ids: string; description: string; total: number }[];
  thread_count: number;
  process_ids: string;
  telling_ids: string | null;
  names: string | null;
  signal: number | null;
  call_depth: number | null;
  hint: string | null;
  end_reason: string | null;
  frames: Frame[];
  python_frames: Frame[];
}

interface Workgroups {
  dispatch_id: number | null;
  kernel: string | null;
  mix: string;
  count: number;
  width: number | null;
  height: number | null;
  positions: string | null;
}

interface Process {
  id: number;
  label: string;
  pe: number | null;
  helped_pe: number | null;
  pid: number | null;
  host: string | null;
  node_id: number | null;
  state: string;
  group_id: number | null;
  description: string;
  is_blamed: boolean;
  is_culprit: boolean;
  waits: Wait[];
  workgroups: Workgroups[];
}
