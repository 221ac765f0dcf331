// One stack: what needs attention, the tabs, and the picture.

import { Picture } from "graph/picture";
import { Mark, html, number } from "graph/widgets";
import { useEffect } from "preact/hooks";
import { useLive, viewOf } from "./data.js";
import { History } from "./history.js";
import { Trouble, duration, loaded } from "./parts.js";
import { Drift, Events, Outputs } from "./records.js";
import { Details } from "./resource.js";
import { go, linkTo } from "./route.js";
import { Timeline } from "./timeline.js";

const VIEWS = new Map([
  ["resources", Resources],
  ["timeline", Timeline],
  ["history", History],
  ["outputs", Outputs],
  ["events", Events],
  ["drift", Drift],
]);

export function StackPage({ stack, route }) {
  const names = [...VIEWS.keys()];
  const View = VIEWS.get(route.view) ?? Resources;
  useEffect(() => {
    const press = ({ key, target, altKey, ctrlKey, metaKey }) => {
      if (altKey || ctrlKey || metaKey || target.matches("input, select")) return;
      if (names[key - 1]) go(linkTo(stack, names[key - 1]));
      else if (key === "Escape" && route.at !== undefined) go(linkTo(stack));
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [route.at]);
  return html`<${Attention} stack=${stack} />
    <nav class="tabs" aria-label="Views">
      ${names.map(
        (name, index) => html`<a
          href=${linkTo(stack, name)}
          aria-current=${VIEWS.get(name) === View ? "page" : undefined}
          aria-keyshortcuts=${index + 1}
        >${name[0].toUpperCase() + name.slice(1)}</a>`,
      )}
    </nav>
    <main class=${View === Resources ? "split" : "page"}><${View} stack=${stack} route=${route} /></main>`;
}

function Attention({ stack }) {
  const { failures, waits, tally } = stack;
  const others = (tally.waiting ?? 0) - waits.filter((each) => each.condition === "waiting").length;
  const abandoned = {
    message: "No process is working on this operation.",
    advice: "It is queued, or was interrupted. Running the same command again carries it on.",
  };
  return html`<section class="attention" aria-label="Failures and waits">
    ${stack.abandoned && html`<${Trouble} error=${abandoned} />`}
    ${waits.map(
      (
        wait,
      ) => html`<a key="wait ${wait.address}" class=${wait.condition} href=${linkTo(stack, "resources", { at: wait.address })}>
        <${Mark} condition=${wait.condition} /><b>${wait.address}</b>
        <span>waits for ${wait.for}</span><small>${duration(stack.now - wait.since)}</small>
      </a>`,
    )}
    ${others > 0 && html`<p class="waiting"><small>and ${number(others)} more that are waiting</small></p>`}
    ${failures.map(
      ({
        address,
        message,
        operation,
      }) => html`<a key="failure ${address}" class="failed" href=${linkTo(stack, "resources", { at: address, operation })}>
        <${Mark} condition="failed" /><b>${address || stack.name}</b>
        <span>${message}</span><small>Show the cause</small>
      </a>`,
    )}
    ${stack.condition === "failed" && !failures.length && html`<p class="failed"><${Mark} condition="failed" />${stack.reason}</p>`}
  </section>`;
}

function Resources({ stack, route }) {
  const select = (at) => go(linkTo(stack, "resources", { at }));
  const answer = useLive(viewOf(stack, "picture"), stack.stamp);
  return html`<div class="canvas">
      ${loaded(answer, (data) => html`<${Picture} data=${data} selected=${route.at} onSelect=${select} />`)}
    </div>
    ${route.at !== undefined && html`<${Details} stack=${stack} route=${route} />`}`;
}
