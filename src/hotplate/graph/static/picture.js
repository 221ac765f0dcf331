// Draws a picture: cards that are real buttons, with the edges in an SVG behind them.

import { useKept } from "graph/kept";
import { CARD, layOut } from "graph/layout";
import { around, indexed, matching, urgency } from "graph/tree";
import {
  CONDITIONS,
  Lock,
  Mark,
  Shares,
  WORDS,
  html,
  inWords,
  number,
  plural,
  takesText,
  total,
} from "graph/widgets";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

const MARGIN = 32;
const ZOOM = { least: 0.2, readable: 0.7, most: 2, step: 1.25 };
const MATCHES_SHOWN = 50;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// A new `visit` brings the selection into view again. Folds and zoom are kept under the `name`.
export function Picture({ data, selected, onSelect, visit, name = "", opened = [], noun = "resource", counts = true }) {
  const tree = useMemo(() => indexed(data), [data]);
  const [open, setOpen] = useKept(`${name} open`, new Set(opened));
  const [pages, setPages] = useKept(`${name} pages`, new Map());
  const [chosenZoom, setZoom] = useKept(`${name} zoom`, null);
  const [picks, setPicks] = useState(0);
  const select = (address) => (setPicks(picks + 1), onSelect(address));
  const viewport = useRef();
  const room = useSize(viewport);
  const layout = useMemo(
    () => layOut(tree.root, { open, pages, selected }),
    [tree, open, pages, selected],
  );
  const fitting = Math.min(
    1,
    (room.width - 2 * MARGIN) / layout.width,
    (room.height - 2 * MARGIN) / layout.height,
  );
  const zoom = chosenZoom ?? Math.max(fitting, ZOOM.readable);
  const zoomTo = (wanted) => setZoom(Math.min(Math.max(wanted, ZOOM.least), ZOOM.most));

  useLayoutEffect(() => {
    if (selected) setOpen((before) => new Set([...before, ...around(selected)]));
  }, [selected, visit, picks]);
  useReveal(viewport, useMemo(() => ({ selected }), [selected, visit, picks]));
  useEffect(() => {
    const mark = viewport.current.querySelector(selected ? '.face[aria-current="true"]' : ".card.loss");
    mark?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [room.width]);

  const actions = {
    selected,
    select,
    toggle(address) {
      const next = new Set(open);
      if (!next.delete(address)) next.add(address);
      setOpen(next);
    },
    more: (address) => setPages(new Map(pages).set(address, (pages.get(address) ?? 1) * 2)),
  };
  return html`<div class="picture">
    <div class="tools">
      <${Finder} tree=${tree} noun=${noun} onSelect=${select} />
      <${Legend} tally=${tree.root.tally} counts=${counts} />
      <div class="buttons">
        <button aria-label="Zoom out" onClick=${() => zoomTo(zoom / ZOOM.step)}>−</button>
        <button onClick=${() => zoomTo(fitting)}>Fit</button>
        <button aria-label="Zoom in" onClick=${() => zoomTo(zoom * ZOOM.step)}>+</button>
      </div>
    </div>
    <div class="viewport" ref=${viewport} onKeyDown=${moveFocus} onPointerMove=${pan}>
      ${
        tree.root.inside.length
          ? html`<div class="sheet" style=${{ zoom, padding: `${MARGIN}px` }}>
            <${Scope} layout=${layout} actions=${actions} />
          </div>`
          : html`<p class="empty">There are no resources.</p>`
      }
    </div>
  </div>`;
}

const pixels = (lengths) =>
  Object.fromEntries(Object.entries(lengths).map(([name, length]) => [name, `${length}px`]));

function Scope({ layout, inset = {}, actions }) {
  const { scope, items, edges, mosaic, hidden, width, height } = layout;
  return html`<div class="scope" style=${pixels({ ...inset, width, height })}>
    ${mosaic && html`<${Mosaic} boxes=${scope.inside} shape=${mosaic} onSelect=${actions.select} />`}
    <svg class="edges" width=${width} height=${height} aria-hidden="true">
      ${edges.map((edge) => html`<${Edge} ...${edge} selected=${actions.selected} />`)}
    </svg>
    ${items.map((item) => html`<${Item} key=${item.box.name} ...${item} actions=${actions} />`)}
    ${
      hidden > 0 &&
      html`<button class="more" onClick=${() => actions.more(scope.address)}>
      Show more of the other ${number(hidden)}
    </button>`
    }
  </div>`;
}

function Edge({ from, to, bends, selected }) {
  const start = { x: from.x + from.width, y: from.y + from.height / 2 };
  const end = { x: to.x - 1, y: to.y + to.height / 2 };
  const past = bends.flatMap(({ x, y }) =>
    [-1, 1].map((side) => ({ x: x + (side * CARD.width) / 2, y })),
  );
  const points = [start, ...past, { x: end.x - 4, y: end.y }];
  const curves = points.slice(1).map(({ x, y }, index) => {
    const middle = (points[index].x + x) / 2;
    return `C${middle} ${points[index].y} ${middle} ${y} ${x} ${y}`;
  });
  const lit = [from, to].some((item) => item.box.address === selected);
  return html`<g class=${lit ? "edge lit" : "edge"}>
    <path d="M${start.x} ${start.y}${curves.join("")}" />
    <polygon points="${end.x},${end.y} ${end.x - 6},${end.y - 3.5} ${end.x - 6},${end.y + 3.5}" />
  </g>`;
}

function Item({ box, inner, inset, x, y, width, height, actions }) {
  const condition = urgency(box);
  const status = box.state ? inWords(box.state, box.condition) : "";
  const label = [box.address, box.type, status, box.note, box.protected && "protected"].filter(Boolean);
  const type = box.type.replace(/^OS::/, "");
  const isPlanned = !box.state && condition !== "written";
  const selected = box.address === actions.selected;
  const kind = inner ? "frame" : box.inside ? "card folded" : "card";
  return html`<div
    class="${kind} ${condition} ${selected ? "selected" : ""}"
    style=${pixels({ left: x, top: y, width, height })}
  >
    <button
      class="face"
      data-address=${box.address}
      aria-current=${selected}
      aria-label=${label.join(", ")}
      title=${label.join("\n")}
      onClick=${() => actions.select(box.address)}
    >
      ${condition !== "written" && html`<${Mark} condition=${condition} />`}
      <b>${box.name}</b>
      <small>${(isPlanned ? [box.note, type] : [type, box.note]).filter(Boolean).join(" · ")}</small>
      ${box.protected && html`<${Lock} />`}
    </button>
    ${
      box.inside?.length > 0 &&
      html`<button
      class="fold"
      aria-expanded=${Boolean(inner)}
      aria-label="Inside ${box.address}"
      onClick=${() => actions.toggle(box.address)}
    >
      <${Shares} tally=${box.tally} />
      ${box.group ? plural(box.inside.length, "member") : plural(total(box.tally), "resource")}
    </button>`
    }
    ${inner && html`<${Scope} layout=${inner} inset=${inset} actions=${actions} />`}
  </div>`;
}

// One square for each box, and one path for each colour.
function Mosaic({ boxes, shape: { cell, columns, width, height }, onSelect }) {
  const paths = useMemo(() => {
    const side = cell - (cell > 8 ? 2 : cell > 2 ? 1 : 0);
    const squares = {};
    boxes.forEach((box, index) => {
      const corner = `${(index % columns) * cell} ${Math.floor(index / columns) * cell}`;
      (squares[urgency(box)] ??= []).push(`M${corner}h${side}v${side}h-${side}z`);
    });
    return squares;
  }, [boxes, cell]);
  const under = (event) => {
    const frame = event.currentTarget.getBoundingClientRect();
    const size = (cell * frame.width) / width;
    const column = Math.floor((event.clientX - frame.left) / size);
    return (
      column < columns && boxes[Math.floor((event.clientY - frame.top) / size) * columns + column]
    );
  };
  return html`<div
    class="mosaic"
    style=${pixels({ width, height })}
    onPointerMove=${(event) => (event.currentTarget.title = under(event)?.address ?? "")}
    onClick=${(event) => under(event) && onSelect(under(event).address)}
  >
    <svg width=${width} height=${height} aria-hidden="true">
      ${CONDITIONS.toReversed().map((each) => paths[each] && html`<path class=${each} d=${paths[each].join("")} />`)}
    </svg>
  </div>`;
}

// A plan's summary has its counts, which leave out the scopes that only hold changes.
function Legend({ tally, counts }) {
  const present = CONDITIONS.filter((each) => tally[each] && each !== "written");
  return html`<ul class="legend">
    ${present.map((each) => html`<li><${Mark} condition=${each} />${counts && `${number(tally[each])} `}${WORDS[each]}</li>`)}
  </ul>`;
}

function Finder({ tree, noun, onSelect }) {
  const [query, setQuery] = useState("");
  const [active, setActive] = useState(0);
  const input = useRef();
  const found = useMemo(() => matching(tree, query), [tree, query]);
  const [most, setMost] = useState(MATCHES_SHOWN);
  const shown = found.slice(0, Math.max(most, active + 2));
  const ask = (text) => (setQuery(text), setActive(0), setMost(MATCHES_SHOWN));
  const pick = (box) => box && (ask(""), onSelect(box.address));

  useEffect(() => {
    const jump = (event) => {
      if (event.key !== "/" || takesText(event.target)) return;
      event.preventDefault();
      input.current.focus();
    };
    addEventListener("keydown", jump);
    return () => removeEventListener("keydown", jump);
  }, []);

  useLayoutEffect(() => {
    document.getElementById(`match-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active, query]);

  const onKeyDown = (event) => {
    const step = DIRECTIONS[event.key]?.[1];
    if (step && shown.length) setActive((active + step + shown.length) % shown.length);
    else if (event.key === "Enter") pick(shown[active]);
    else if (event.key === "Escape" && query) ask("");
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  return html`<div class="finder">
    <input
      ref=${input}
      role="combobox"
      aria-label="Find a resource"
      aria-controls="matches"
      aria-expanded=${Boolean(query)}
      aria-activedescendant="match-${active}"
      placeholder="Find by name, type or status"
      spellcheck=${false}
      value=${query}
      onInput=${(event) => ask(event.target.value)}
      onKeyDown=${onKeyDown}
    />
    <kbd>/</kbd>
    <ul id="matches" role="listbox" hidden=${!query.trim()}>
      ${shown.map(
        (
          box,
          index,
        ) => html`<li id="match-${index}" role="option" aria-selected=${index === active} onClick=${() => pick(box)}>
          <${Mark} condition=${box.condition} /><b>${box.address}</b><small>${box.type}</small>
        </li>`,
      )}
      <li role="presentation">
        <small>${plural(found.length, noun)}</small>
        ${found.length > shown.length && html`<button class="further" onClick=${() => setMost(shown.length * 4)}>Show more</button>`}
      </li>
    </ul>
  </div>`;
}

function useSize(element) {
  const [size, setSize] = useState({ width: innerWidth, height: innerHeight });
  useLayoutEffect(() => {
    const { current } = element;
    const watcher = new ResizeObserver(() =>
      setSize({ width: current.offsetWidth, height: current.offsetHeight }),
    );
    watcher.observe(current);
    return () => watcher.disconnect();
  }, []);
  return size;
}

// Brings the selection into view once for each wish. Its card appears only when the scopes around
// it are open.
function useReveal(viewport, wish) {
  const revealed = useRef();
  useEffect(() => {
    const face = viewport.current.querySelector('.face[aria-current="true"]');
    if (revealed.current === wish || (wish.selected && !face)) return;
    revealed.current = wish;
    face?.focus({ preventScroll: true });
    face?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

// An arrow key goes to the nearest button that lies that way.
function moveFocus(event) {
  const direction = DIRECTIONS[event.key];
  if (!direction || !event.target.matches("button")) return;
  const here = event.target.getBoundingClientRect();
  let [nearest, least] = [null, Infinity];
  for (const button of event.currentTarget.querySelectorAll("button")) {
    const there = button.getBoundingClientRect();
    const [x, y] = [there.left - here.left, there.top - here.top];
    const ahead = x * direction[0] + y * direction[1];
    const distance = ahead + 3 * Math.abs(x * direction[1] + y * direction[0]);
    if (ahead > 4 && distance < least) [nearest, least] = [button, distance];
  }
  event.preventDefault();
  nearest?.focus();
}

function pan(event) {
  if (event.buttons === 1 && event.pointerType === "mouse") {
    event.currentTarget.scrollBy(-event.movementX, -event.movementY);
  }
}
