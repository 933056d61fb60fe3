// Cuts the wait-for graph down to what fits on a screen, and orders it as one column: under each
// node, those that wait for it. A cycle is kept whole, with one node for the middle of a long one.

const OUTLINE = { nodeLimit: 12, unfoldedLimit: 5, cycleLimit: 6, cycleSearches: 64 };

/** @typedef {{nodes: GraphNode[], edges: GraphEdge[]}} Graph */

/**
 * For each node, the edges whose END it is.
 * @param {Graph} graph
 * @param {"waiter" | "awaited"} end
 */
function edgesBy(graph, end) {
  /** @type {Map<number, GraphEdge[]>} */
  const lists = new Map(graph.nodes.map((node) => [node.id, []]));
  for (const edge of graph.edges) lists.get(edge[end])?.push(edge);
  /** @param {number} id */
  return (id) => lists.get(id) ?? [];
}

/**
 * Makes one edge of each collective that has one waiter and awaits one node.
 * @param {Graph} graph
 * @returns {Graph}
 */
function foldCollectives(graph) {
  const [ins, outs] = [edgesBy(graph, "awaited"), edgesBy(graph, "waiter")];
  const collectives = new Set(graph.nodes.filter((n) => n.kind === "collective").map((n) => n.id));
  const folded = [...collectives].filter(
    (id) =>
      ins(id).length === 1 &&
      outs(id).length === 1 &&
      !collectives.has(ins(id)[0].waiter) &&
      !collectives.has(outs(id)[0].awaited),
  );
  const joined = folded.map((id) => {
    const [[into], [out]] = [ins(id), outs(id)];
    const certainty = into.certainty === "shown" ? out.certainty : into.certainty;
    return { ...out, waiter: into.waiter, certainty, reason: `in ${into.awaited_label}` };
  });
  const gone = new Set(folded);
  return subgraph(
    { nodes: graph.nodes, edges: [...graph.edges, ...joined] },
    (node) => !gone.has(node.id),
  );
}

/**
 * @param {Graph} graph
 * @param {(node: GraphNode) => boolean} keeps
 * @returns {Graph}
 */
function subgraph(graph, keeps) {
  const nodes = graph.nodes.filter(keeps);
  const ids = new Set(nodes.map((node) => node.id));
  return { nodes, edges: graph.edges.filter((e) => ids.has(e.waiter) && ids.has(e.awaited)) };
}

/**
 * The edges of a cycle of two nodes or more, each leading on to the next; none if there is none.
 * Nodes that wait for nothing are peeled off, and any walk through the rest then meets itself.
 * @param {Graph} graph
 */
function findCycle({ nodes, edges }) {
  const graph = { nodes, edges: edges.filter((edge) => edge.waiter !== edge.awaited) };
  const [ins, outs] = [edgesBy(graph, "awaited"), edgesBy(graph, "waiter")];
  const live = new Map(nodes.map((node) => [node.id, outs(node.id).length]));
  const peeled = nodes.map((node) => node.id).filter((id) => !live.get(id));
  for (const id of peeled) {
    for (const { waiter } of ins(id)) {
      live.set(waiter, (live.get(waiter) ?? 0) - 1);
      if (!live.get(waiter)) peeled.push(waiter);
    }
  }
  /** @type {Map<number, GraphEdge>} */
  const walk = new Map();
  /** @param {GraphEdge} edge */
  const leadsOn = (edge) => live.get(edge.awaited);
  const first = nodes.find((node) => live.get(node.id));
  let edge = first && outs(first.id).find(leadsOn);
  for (; edge && !walk.has(edge.waiter); edge = outs(edge.awaited).find(leadsOn))
    walk.set(edge.waiter, edge);
  const steps = [...walk.values()];
  return edge ? steps.slice(steps.indexOf(edge)) : [];
}

/**
 * The ids to draw for a cycle. A long one adds to GRAPH a node that stands for its middle.
 * @param {Graph} graph
 * @param {GraphEdge[]} cycle
 */
function shortenCycle(graph, cycle) {
  const ids = cycle.map((edge) => edge.waiter);
  if (ids.length <= OUTLINE.cycleLimit) return ids;
  const members = ids.slice(3, -2);
  const id = -members[0];
  const label = `${members.length} more in the cycle`;
  graph.nodes.push({ id, kind: "gap", label, is_root: false, members });
  graph.edges.push(
    { ...cycle[2], awaited: id, awaited_label: label },
    { ...cycle[cycle.length - 3], waiter: id },
  );
  return [...ids.slice(0, 3), id, ...ids.slice(-2)];
}

/**
 * Roots come first, then whole cycles, then the nodes nearest to those.
 * @param {Graph} whole
 * @returns {Graph}
 */
function chooseNodes(whole) {
  const graph = { nodes: [...whole.nodes], edges: [...whole.edges] };
  const roots = whole.nodes.filter((node) => node.is_root).map((node) => node.id);
  const chosen = new Set(roots.slice(0, OUTLINE.nodeLimit / 2));
  const inCycles = new Set();
  for (let i = 0; i < OUTLINE.cycleSearches; i++) {
    const cycle = findCycle(subgraph(whole, (node) => !inCycles.has(node.id)));
    if (!cycle.length) break;
    for (const edge of cycle) inCycles.add(edge.waiter);
    if (chosen.size + Math.min(cycle.length, OUTLINE.cycleLimit) <= OUTLINE.nodeLimit)
      for (const id of shortenCycle(graph, cycle)) chosen.add(id);
  }
  const ins = edgesBy(whole, "awaited");
  /** @param {number} id */
  const choose = (id) => chosen.size < OUTLINE.nodeLimit && !inCycles.has(id) && chosen.add(id);
  for (const id of chosen) for (const { waiter } of ins(id)) choose(waiter);
  for (const { id } of whole.nodes) choose(id);
  return subgraph(graph, (node) => chosen.has(node.id));
}

/**
 * The part of a report's graph to draw, with its nodes from top to bottom.
 * @param {Graph} whole
 * @returns {Graph & {hidden: number}}
 */
function outlineOf(whole) {
  const folded = whole.nodes.length > OUTLINE.unfoldedLimit ? foldCollectives(whole) : whole;
  const graph = chooseNodes(folded);
  const [ins, outs] = [edgesBy(graph, "awaited"), edgesBy(graph, "waiter")];
  const cycle = findCycle(graph).map((edge) => edge.waiter);
  /** @type {Set<number>} */
  const order = new Set();
  /** @param {number} id */
  const visit = (id) => {
    if (order.has(id)) return;
    order.add(id);
    const waiters = ins(id).map((edge) => edge.waiter);
    for (const waiter of [...waiters.filter((w) => cycle.includes(w)), ...waiters]) visit(waiter);
  };
  const ids = graph.nodes.map((node) => node.id);
  const tops = ids.filter((id) => ins(id).length && !outs(id).length);
  /** @type {number[]} */
  const raised = []; // roots whose waiters are already placed; they go first
  for (const id of tops) {
    if (ins(id).every((edge) => order.has(edge.waiter))) raised.push(id);
    visit(id);
  }
  for (const id of [...cycle.slice(0, 1), ...ids]) visit(id);
  const nodes = [...new Set([...raised, ...order])].flatMap((id) =>
    graph.nodes.filter((node) => node.id === id),
  );
  const covered = nodes.reduce((sum, node) => sum + (node.members?.length ?? 1), 0);
  return { nodes, edges: graph.edges, hidden: folded.nodes.length - covered };
}
