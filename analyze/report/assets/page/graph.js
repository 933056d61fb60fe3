// Draws the outline of the wait-for graph on a CSS grid. Every label has a row of its own, so it
// wraps and cannot collide. An edge to the node just above is an arrow between the two; any other
// runs through a lane on the left.

/** @param {GraphEdge} edge */
function edgeClasses(edge) {
  return edge.certainty === "shown" ? "edge" : "edge suspected";
}

/**
 * @param {JobReport} report
 * @param {GraphNode} node
 */
function membersOf(report, node) {
  const ids = new Set(node.members ?? [node.id]);
  return report.processes.filter((process) => ids.has(process.node_id ?? NaN));
}

/**
 * @param {GraphNode} node
 * @param {Process[]} members
 */
function captionOf(node, members) {
  if (node.kind === "gap") return members.length > 0 && nameProcesses(members);
  if (node.kind === "actor") return node.place && `in ${node.place}`;
  if (node.kind !== "pes") return node.kind;
  return node.place && `${node.is_on_host ? "on the host in" : "in"} ${node.place}`;
}

/**
 * @param {GraphNode} node
 * @param {Process[]} members
 * @param {GraphEdge[]} detours its edges that run through lanes, which it names
 * @param {Palette} colorOf
 * @param {(process: Process) => void} choose
 */
function drawNode(node, members, detours, colorOf, choose) {
  const isClass = node.kind === "pes" && members.length > 0;
  const groups = [...new Set(members.map(tileKey))];
  const color = stripes(
    groups.map((group) => [group, 1]),
    colorOf,
  );
  const itself = members.length > 1 ? "each other" : "itself";
  const parts = [
    make(
      "b",
      "",
      isClass && swatch(color),
      make("span", "", ...breakAtCommas(node.label)),
      node.is_root && make("em", "badge shown", "root"),
    ),
    make("small", "", captionOf(node, members)),
    ...detours.map(({ waiter, awaited, awaited_label, reason }) =>
      make("small", "detour", `→ ${waiter === awaited ? itself : awaited_label} (${reason})`),
    ),
  ];
  const classes = `node ${node.kind.replace(/ /g, "-")}${node.is_root ? " root" : ""}`;
  const element = isClass
    ? button(classes, () => choose(members[0]), ...parts)
    : make("div", classes, ...parts);
  return withAttributes(element, { title: node.example ?? node.label, "data-id": node.id });
}

/**
 * A lane for each awaited node, which its edges share. Nodes whose edges do not overlap share one too.
 * @param {GraphEdge[]} detours
 * @param {(id: number) => number} rowOf
 */
function assignLanes(detours, rowOf) {
  const spans = [...new Set(detours.map((edge) => edge.awaited))].map((id) => {
    const rows = [id, ...detours.filter((e) => e.awaited === id).map((e) => e.waiter)].map(rowOf);
    return { id, top: Math.min(...rows), bottom: Math.max(...rows), lane: -1 };
  });
  spans.sort((a, b) => a.bottom - a.top - (b.bottom - b.top));
  for (const span of spans) {
    const taken = spans
      .filter((o) => o.top <= span.bottom && span.top <= o.bottom)
      .map((o) => o.lane);
    while (taken.includes(span.lane)) span.lane++;
  }
  return new Map(spans.map(({ id, lane }) => [id, lane]));
}

/**
 * @param {JobReport} report
 * @param {Graph} graph
 * @param {Palette} colorOf
 * @param {(process: Process) => void} choose
 */
function drawGraph(report, { nodes, edges }, colorOf, choose) {
  /** @param {number} id */
  const rowOf = (id) => 2 * nodes.findIndex((node) => node.id === id) + 1;
  const detours = edges.filter((edge) => rowOf(edge.waiter) - rowOf(edge.awaited) !== 2);
  const lanes = assignLanes(detours, rowOf);
  const laneCount = Math.max(-1, ...lanes.values()) + 1;
  const picture = make("div", "graph");
  picture.style.gridTemplateColumns = `${"16px ".repeat(laneCount)}minmax(0, 440px)`;
  /** @type {(element: HTMLElement, area: string) => void} */
  const place = (element, area) => {
    picture.appendChild(element).style.gridArea = area;
  };

  for (const node of nodes) {
    const own = detours.filter((edge) => edge.waiter === node.id);
    const box = drawNode(node, membersOf(report, node), own, colorOf, choose);
    place(box, `${rowOf(node.id)} / -2`);
  }
  for (const edge of edges) {
    const [from, to] = [rowOf(edge.waiter), rowOf(edge.awaited)];
    const ends = { "data-from": edge.waiter, "data-to": edge.awaited };
    if (!detours.includes(edge)) {
      const arrow = make("div", `${edgeClasses(edge)} direct`, edge.reason);
      place(withAttributes(arrow, ends), `${to + 1} / -2`);
      continue;
    }
    const way = from === to ? "loop" : from > to ? "up" : "down";
    const rows = `${Math.min(from, to)} / ${laneCount - (lanes.get(edge.awaited) ?? 0)}`;
    const line = withAttributes(make("div", `${edgeClasses(edge)} lane ${way}`), ends);
    place(line, `${rows} / ${Math.max(from, to)} / -2`);
  }
  picture.style.gridTemplateRows = `${"auto minmax(14px, auto) ".repeat(nodes.length - 1)}auto`;
  return picture;
}

/**
 * The graph of classes, led on through the threads, helpers and kernels that the culprit waits for.
 * @param {JobReport} report
 * @returns {Graph}
 */
function withChain({ nodes, edges, chain, processes, has_gpu }) {
  const start = chain.find((actor) => actor.is_start);
  const home = processes.find((process) => process.id === start?.process_id)?.node_id;
  const firstId = Math.max(0, ...nodes.map((node) => node.id)) + 1;
  /** @param {number} id */
  const nodeId = (id) => (id === start?.id && home ? home : firstId + id);
  const inner = chain
    .filter((actor) => nodeId(actor.id) !== home)
    .map((actor) => ({
      ...actor,
      id: nodeId(actor.id),
      kind: "actor",
      is_root: actor.role === "root",
    }));
  const links = chain
    .filter((actor) => actor.awaited !== null)
    .map((actor) => ({
      ...actor,
      waiter: nodeId(actor.id),
      awaited: nodeId(actor.awaited ?? 0),
      waiter_label: actor.label,
    }));
  const classes = nodes
    .filter((node) => !node.is_helper || node.id === home)
    .map((node) => ({
      ...node,
      is_root: node.is_root && node.id !== home,
      is_on_host: has_gpu && node.group_id === null,
    }));
  return { nodes: [...inner, ...classes], edges: [...links, ...edges] };
}

/**
 * @param {JobReport} report
 * @param {Palette} colorOf
 * @param {(process: Process) => void} choose
 */
function graphCard(report, colorOf, choose) {
  const whole = withChain(report);
  const graph = outlineOf(whole);
  const isPart = graph.hidden > 0 || graph.nodes.some((node) => node.members);
  /** @type {TableRow[]} */
  const rows = whole.edges.map(({ waiter_label, awaited_label, reason, certainty }) => ({
    who: waiter_label,
    waits_for: awaited_label,
    reason,
    certainty,
  }));
  return card(
    "Who waits for whom",
    whole.edges.some((edge) => edge.certainty !== "shown") && "dashed arrows are suspected",
    graph.nodes.length > 0 && drawGraph(report, graph, colorOf, choose),
    !rows.length && make("p", "note", "The dumps show no process waiting for a particular other."),
    graph.hidden > 0 && make("p", "note", `${counted(graph.hidden, "more node")} did not fit.`),
    isPart &&
      rows.length > 0 &&
      make(
        "details",
        "fold",
        make("summary", "", `List ${counted(Math.min(rows.length, ROW_LIMIT), "edge")}`),
        table(rows, "who waits_for reason certainty"),
      ),
  );
}
