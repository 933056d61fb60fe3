// The wait-for graph: roots on top, and under each node those that wait for it.

const GRAPH = {
  nodeLimit: 48,
  unfoldedRows: 5,
  labelLength: 56,
  width: 250,
  height: 54,
  gapX: 20,
  gapY: 48,
  margin: 8,
  detour: 96,
};

/** @typedef {{nodes: GraphNode[], edges: GraphEdge[]}} Graph */

/**
 * Draws each collective that has one waiter and awaits one node as a single edge.
 * @param {Graph} graph
 * @returns {Graph}
 */
function foldCollectives(graph) {
  /** @type {Map<number, GraphEdge[][]>} */
  const sides = new Map(
    graph.nodes.filter((node) => node.kind === "collective").map(({ id }) => [id, [[], []]]),
  );
  for (const edge of graph.edges) {
    sides.get(edge.awaited)?.[0].push(edge);
    sides.get(edge.waiter)?.[1].push(edge);
  }
  const folded = new Map(
    [...sides].filter(([, [ins, outs]]) => ins.length === 1 && outs.length === 1),
  );
  const joined = [...folded.values()].map(([[into], [out]]) => ({
    ...out,
    waiter: into.waiter,
    certainty: into.certainty === "shown" ? out.certainty : into.certainty,
    reason: `in ${into.awaited_label}`,
  }));
  return {
    nodes: graph.nodes.filter((node) => !folded.has(node.id)),
    edges: [
      ...graph.edges.filter((edge) => !folded.has(edge.waiter) && !folded.has(edge.awaited)),
      ...joined,
    ],
  };
}

/**
 * Rows of nodes, by their distance from a root. A cycle is cut at its first node.
 * @param {Graph} graph
 */
function layerNodes(graph) {
  const byId = new Map(graph.nodes.map((node) => [node.id, node]));
  /** @type {Map<number, number[]>} */
  const waiters = new Map(graph.nodes.map((node) => [node.id, []]));
  for (const edge of graph.edges) waiters.get(edge.awaited)?.push(edge.waiter);
  const waiting = new Set(graph.edges.map((edge) => edge.waiter));
  const awaited = graph.nodes.filter((node) => waiters.get(node.id)?.length);
  const tops = awaited.filter((node) => !waiting.has(node.id));

  /** @type {GraphNode[][]} */
  const rows = [];
  const placed = new Set();
  for (const starts of [tops, ...awaited.map((node) => [node])]) {
    const queue = starts.map((node) => ({ id: node.id, depth: 0 }));
    for (const { id, depth } of queue) {
      const node = byId.get(id);
      if (!node || placed.has(id) || placed.size >= GRAPH.nodeLimit) continue;
      placed.add(id);
      (rows[depth] = rows[depth] ?? []).push(node);
      for (const waiter of waiters.get(id) ?? []) queue.push({ id: waiter, depth: depth + 1 });
    }
  }
  const perRow = Math.max(2, ...rows.map((row) => row.length));
  const apart = graph.nodes.filter((node) => !placed.has(node.id));
  const shown = apart.slice(0, GRAPH.nodeLimit - placed.size);
  for (let i = 0; i < shown.length; i += perRow) rows.push(shown.slice(i, i + perRow));
  return rows;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
function drawing(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(element, attributes), children);
}

/** @typedef {{x: number, y: number}} Point */

/**
 * An edge that does not lead up one row goes around the right side.
 * @param {GraphEdge} edge
 * @param {Point} from the waiter's top left corner
 * @param {Point} to
 */
function drawEdge(edge, from, to) {
  const isDirect = from.y - to.y === GRAPH.height + GRAPH.gapY;
  const [half, bend] = [GRAPH.height / 2, GRAPH.gapY / 2];
  const [x1, x2] = [from.x, to.x].map((x) => x + (isDirect ? GRAPH.width / 2 : GRAPH.width + 2));
  const [y1, y2] = isDirect
    ? [from.y, to.y + GRAPH.height + 2]
    : [from.y + half + 9, to.y + half - 9];
  const side = Math.max(x1, x2) + GRAPH.detour * 0.6;
  const path = isDirect
    ? `M${x1},${y1} C${x1},${y1 - bend} ${x2},${y2 + bend} ${x2},${y2}`
    : `M${x1},${y1} C${side},${y1} ${side},${y2} ${x2},${y2}`;
  const label =
    edge.reason.length > GRAPH.labelLength
      ? `${edge.reason.slice(0, GRAPH.labelLength)}…`
      : edge.reason;
  const [x, y] = [isDirect ? (x1 + x2) / 2 : side - 2, (y1 + y2) / 2];
  const at = isDirect ? { x, y: y + 8, turn: 0 } : { x, y, turn: 90 };
  return drawing(
    "g",
    { class: edge.certainty === "shown" ? "edge" : "edge suspected" },
    drawing("path", { d: path, "marker-end": "url(#arrow)" }),
    drawing(
      "text",
      { transform: `translate(${at.x} ${at.y}) rotate(${at.turn})` },
      label,
      drawing("title", {}, edge.reason),
    ),
  );
}

/**
 * @param {GraphNode} node
 * @param {Point} at
 * @param {string} color
 * @param {(node: GraphNode) => void} choose
 */
function drawNode(node, at, color, choose) {
  const isClass = node.kind === "pes";
  const where = node.group_id === null ? "on the host in" : "in";
  const caption = isClass ? node.place && `${where} ${node.place}` : node.kind;
  const parts = [
    make(
      "b",
      "",
      isClass && swatch(color),
      make("span", "", node.label),
      node.is_root && make("em", "badge shown", "root"),
    ),
    make("small", "", caption),
  ];
  const classes = `node ${node.kind.replace(" ", "-")}${node.is_root ? " root" : ""}`;
  const element = isClass
    ? button(classes, () => choose(node), ...parts)
    : make("div", classes, ...parts);
  element.title = node.example ?? node.label;
  element.style.cssText = `left:${at.x}px;top:${at.y}px;width:${GRAPH.width}px;height:${GRAPH.height}px`;
  return element;
}

/**
 * The groups that stand for a class's processes, with equal weights.
 * @param {JobReport} report
 * @param {GraphNode} node
 * @returns {[number | null, number][]}
 */
function groupsOfClass(report, node) {
  const members = report.processes.filter((process) => process.node_id === node.id);
  return [...new Set(members.map((process) => process.group_id))].map((group) => [group, 1]);
}

/** @param {JobReport} report */
function describeEdges(report) {
  const sentences = report.edges
    .slice(0, GRAPH.nodeLimit)
    .map((edge) => `${edge.waiter_label} waits for ${edge.awaited_label} (${edge.certainty}).`);
  return sentences.join(" ") || "No edges";
}

/**
 * @param {JobReport} report
 * @param {Palette} colorOf
 * @param {(node: GraphNode) => void} choose
 */
function graphCard(report, colorOf, choose) {
  const graph = layerNodes(report).length > GRAPH.unfoldedRows ? foldCollectives(report) : report;
  const rows = layerNodes(graph);
  const [stepX, stepY] = [GRAPH.width + GRAPH.gapX, GRAPH.height + GRAPH.gapY];
  const widest = Math.max(...rows.map((row) => row.length));
  /** @type {Map<number, Point>} */
  const points = new Map();
  rows.forEach((row, y) =>
    row.forEach((node, x) =>
      points.set(node.id, {
        x: GRAPH.margin + (x + (widest - row.length) / 2) * stepX,
        y: GRAPH.margin + y * stepY,
      }),
    ),
  );

  let hasDetour = false;
  const edges = graph.edges.map((edge) => {
    const [from, to] = [points.get(edge.waiter), points.get(edge.awaited)];
    if (from && to && from.y - to.y !== stepY) hasDetour = true;
    return from && to && drawEdge(edge, from, to);
  });
  const width = widest * stepX - GRAPH.gapX + 2 * GRAPH.margin + (hasDetour ? GRAPH.detour : 0);
  const height = rows.length * stepY - GRAPH.gapY + 2 * GRAPH.margin;
  const arrow = drawing(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 10 10",
      refX: 9,
      refY: 5,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto",
    },
    drawing("path", { d: "M0,0 L10,5 L0,10 z" }),
  );
  const lines = drawing(
    "svg",
    { width, height, role: "img", "aria-label": describeEdges(report) },
    arrow,
  );
  const picture = make("div", "picture", fill(lines, edges));
  picture.style.cssText = `width:${width}px;height:${height}px`;
  for (const node of rows.flat()) {
    const color = stripes(groupsOfClass(report, node), colorOf);
    picture.append(drawNode(node, points.get(node.id) ?? { x: 0, y: 0 }, color, choose));
  }

  const hidden = graph.nodes.length - points.size;
  return card(
    "Who waits for whom",
    report.edges.some((edge) => edge.certainty !== "shown") && "dashed arrows are suspected",
    make("div", "graph", picture),
    !report.edges.length &&
      make("p", "note", "The dumps show no PE waiting for a particular other."),
    hidden > 0 &&
      make("p", "note", `${counted(hidden, "more node")}; --format=dot draws them all.`),
  );
}
