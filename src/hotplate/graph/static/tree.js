// A picture as it arrives is a tree of boxes. This adds addresses and tallies, and searches it.

import { WORDS, inWords } from "graph/widgets";

export function indexed(root) {
  const boxes = new Map();
  const visit = (box, address) => {
    boxes.set(address, box);
    box.address = address;
    if (!box.inside) return;
    box.tally = {};
    const count = (condition, more) => (box.tally[condition] = (box.tally[condition] ?? 0) + more);
    for (const child of box.inside) {
      visit(child, address ? `${address}/${child.name}` : child.name);
      count(child.condition, 1);
      for (const [condition, more] of Object.entries(child.tally ?? {})) count(condition, more);
    }
  };
  visit(root, "");
  return { root, boxes };
}

// The addresses of the scopes around a resource, outermost first.
export function around(address) {
  const names = address.split("/");
  return names.slice(1).map((_, index) => names.slice(0, index + 1).join("/"));
}

// A scope that is in progress, or holds a loss, looks like the most pressing thing inside it.
export function urgency(box) {
  if (box.tally?.loss) return "loss";
  if (box.condition !== "working") return box.condition;
  return ["failed", "waiting"].find((each) => box.tally?.[each]) ?? "working";
}

const folded = (text) => text.normalize("NFKC").toUpperCase().toLowerCase();

// What is shown of a box. One that has not started is INIT_COMPLETE only to Heat's clients.
function textOf({ address, type, state = "", condition, note = "", ...box }) {
  const status = state && (state.startsWith("INIT") ? inWords(state) : state);
  return `${address} ${type} ${status} ${WORDS[condition]} ${note} ${box.protected ? "protected" : ""}`;
}

// Every word must occur in what is shown of the box. An exact address comes first.
export function matching(tree, query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  if (!words.length) return [];
  const exact = tree.boxes.get(query.trim());
  const found = exact ? [exact] : [];
  for (const box of tree.boxes.values()) {
    const text = folded(textOf(box));
    if (box.address && box !== exact && words.every((word) => text.includes(word))) found.push(box);
  }
  return found;
}
