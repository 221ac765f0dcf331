// Places the boxes that are in view. Each open scope is laid out by itself, and is then one large
// box to the scope around it, so the cost follows what is open and not the size of the stack.

import * as dagre from "dagre";
import { urgency } from "graph/tree";

export const CARD = { width: 196, height: 52 };
const FOLDED_HEIGHT = 70;
const HEADER = 50;
const PADDING = 14;
const GAP = 12;
const FOOTER = 34;
const MOSAIC = { width: 4 * CARD.width + 3 * GAP, height: 260, smallest: 1, largest: 18 };

// A scope with more boxes than `crowd` shows a mosaic of all, and cards for a page of them.
const MEMBERS = { crowd: 12, page: 8 };
const RESOURCES = { crowd: 120, page: 24 };

const PRESSING = ["failed", "waiting", "loss", "delete", "replace", "update", "create"];

// Dagre is the slow part, and a change of status does not move anything.
const REMEMBERED = 200;
const remembered = new Map();

// `view` has `open` (addresses), `pages` (a count by address) and `selected` (an address).
export function layOut(scope, view) {
  const { crowd, page } = scope.group ? MEMBERS : RESOURCES;
  const crowded = scope.inside.length > crowd;
  const shown = crowded ? notable(scope, view, page) : scope.inside;
  const items = shown.map((box) => sized(box, view));
  const mosaic = crowded ? mosaicOf(scope.inside.length) : null;
  const top = mosaic ? mosaic.height + PADDING : 0;
  const { edges, width, height } = arrange(items, top, crowded ? 4 : 0);
  const hidden = scope.inside.length - shown.length;
  return {
    scope,
    items,
    edges,
    mosaic,
    hidden,
    width: Math.max(width, mosaic?.width ?? 0),
    height: height + (hidden ? FOOTER : 0),
  };
}

function sized(box, view) {
  if (!box.inside?.length) return { box, ...CARD };
  if (!view.open.has(box.address)) return { box, width: CARD.width, height: FOLDED_HEIGHT };
  const inner = layOut(box, view);
  return {
    box,
    inner,
    inset: { left: PADDING, top: HEADER },
    width: Math.max(inner.width, CARD.width + 60) + 2 * PADDING,
    height: inner.height + HEADER + PADDING,
  };
}

// What is in trouble, what the user has picked with its neighbours, and the first of the rest.
function notable(scope, view, page) {
  const most = page * (view.pages.get(scope.address) ?? 1);
  const boxes = scope.inside;
  const picked = boxes.find((box) => `${view.selected}/`.startsWith(`${box.address}/`));
  const near = (box) => picked?.after?.includes(box.name) || box.after?.includes(picked?.name);
  const chosen = new Set([
    ...(picked ? [picked] : []),
    ...boxes.filter((box) => view.open.has(box.address)).slice(0, most),
    ...PRESSING.flatMap((each) => boxes.filter((box) => urgency(box) === each)).slice(0, most),
    ...boxes.filter(near).slice(0, most),
  ]);
  for (const box of boxes) {
    if (chosen.size >= most) break;
    chosen.add(box);
  }
  return boxes.filter((box) => chosen.has(box));
}

function mosaicOf(count) {
  const fitting = Math.floor(Math.sqrt((MOSAIC.width * MOSAIC.height) / count));
  const cell = Math.min(Math.max(fitting, MOSAIC.smallest), MOSAIC.largest);
  const columns = Math.floor(MOSAIC.width / cell);
  return { cell, columns, width: MOSAIC.width, height: Math.ceil(count / columns) * cell };
}

// Gives each item an `x` and a `y`. Those with no edge stand in rows below the rest.
function arrange(items, top, columns) {
  const numbers = new Map(items.map((item, index) => [item.box.name, index]));
  const links = items.flatMap((item, later) =>
    (item.box.after ?? [])
      .filter((name) => numbers.has(name))
      .map((name) => [numbers.get(name), later]),
  );
  const linked = new Set(links.flat());
  const graph = layered(
    [...linked].map((index) => [index, items[index]]),
    links,
  );
  for (const [index, { x, y }] of graph.places) Object.assign(items[index], { x, y: y + top });
  const edges = links.map(([earlier, later], index) => ({
    from: items[earlier],
    to: items[later],
    bends: graph.bends[index].map(({ x, y }) => ({ x, y: y + top })),
  }));
  const loose = items.filter((_, index) => !linked.has(index));
  const across = columns || Math.min(Math.ceil(Math.sqrt(loose.length / 2)), 4);
  const room = Math.max(graph.width, across * (CARD.width + GAP));
  inRows(loose, top + (linked.size ? graph.height + 2 * GAP : 0), room);
  return {
    edges,
    width: Math.max(graph.width, ...items.map((item) => item.x + item.width)),
    height: Math.max(top + graph.height, ...items.map((item) => item.y + item.height)),
  };
}

function inRows(items, top, room) {
  let [x, y, bottom] = [0, top, top];
  for (const item of items) {
    if (x && x + item.width > room) [x, y] = [0, bottom + GAP];
    Object.assign(item, { x, y });
    x += item.width + GAP;
    bottom = Math.max(bottom, y + item.height);
  }
}

function layered(items, links) {
  if (!links.length) return { places: [], bends: [], width: 0, height: 0 };
  const sizes = items.map(([index, { width, height }]) => [index, width, height]);
  const key = JSON.stringify([sizes, links]);
  if (!remembered.has(key)) {
    if (remembered.size >= REMEMBERED) remembered.clear();
    remembered.set(key, byDagre(sizes, links));
  }
  return remembered.get(key);
}

function byDagre(sizes, links) {
  const graph = new dagre.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 20, edgesep: 10, ranksep: 44 });
  for (const [index, width, height] of sizes) graph.setNode(`${index}`, { width, height });
  for (const [earlier, later] of links) graph.setEdge(`${earlier}`, `${later}`, {});
  dagre.layout(graph);
  const places = sizes.map(([index, width, height]) => {
    const { x, y } = graph.node(`${index}`);
    return [index, { x: x - width / 2, y: y - height / 2 }];
  });
  // Dagre puts a point in every gap between ranks too. Only those within a rank avoid a box.
  const bends = links.map(([earlier, later]) =>
    graph
      .edge(`${earlier}`, `${later}`)
      .points.slice(1, -1)
      .filter((_, index) => index % 2),
  );
  return { places, bends, width: graph.graph().width, height: graph.graph().height };
}
