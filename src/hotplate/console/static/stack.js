// One stack: what needs attention, the tabs, and the picture.

import { Picture } from "graph/picture";
import { Mark, html, takesText } from "graph/widgets";
import { useLayoutEffect } from "preact/hooks";
import { useLive, viewOf } from "./data.js";
import { History } from "./history.js";
import { Trouble, duration, loaded } from "./parts.js";
import { Drift, Events, Outputs } from "./records.js";
import { Details } from "./resource.js";
import { go, linkTo } from "./route.js";
import { Stage } from "./stages.js";
import { Timeline } from "./timeline.js";

const VIEWS = new Map([
  ["resources", Resources],
  ["timeline", Timeline],
  ["history", History],
  ["outputs", Outputs],
  ["events", Events],
  ["drift", Drift],
  ["stage", Stage],
]);

export function StackPage({ stack, route, onMore }) {
  const names = [...VIEWS.keys()].filter((name) => name !== "stage" || stack.stage);
  const View = names.includes(route.view) ? VIEWS.get(route.view) : Resources;
  useLayoutEffect(() => {
    const press = (event) => {
      const { key, target, altKey, ctrlKey, metaKey } = event;
      if (altKey || ctrlKey || metaKey || takesText(target)) return;
      if (names[key - 1]) {
        event.preventDefault(); // a menu would take the digit for a choice
        go(linkTo(stack, names[key - 1]));
      } else if (key === "Escape" && route.at !== undefined) go(linkTo(stack));
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [route.at, names.length]);
  return html`<${Attention} stack=${stack} onMore=${onMore} />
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

function Attention({ stack, onMore }) {
  const { failures, waits } = stack;
  const abandoned = {
    message: "No process is working on this operation.",
    advice: "It is queued, or was interrupted. Running the same command again carries it on.",
  };
  return html`<section class="attention ${stack.abandoned ? "abandoned" : ""}" aria-label="Failures and waits">
    ${stack.abandoned && html`<${Trouble} error=${abandoned} />`}
    ${waits.map(
      (
        wait,
      ) => html`<a key="wait ${wait.address}" class="entry ${wait.condition}" href=${linkTo(stack, "resources", { at: wait.address })}>
        <${Mark} condition=${wait.condition} /><b>${wait.address}</b>
        <span>waits for ${wait.for}</span><small>${duration(stack.now - wait.since)}</small>
      </a>`,
    )}
    ${stack.more_waits && html`<button class="further" onClick=${onMore}>Show more waits</button>`}
    ${failures.map(
      ({
        address,
        message,
        operation,
      }) => html`<a key="failure ${address}" class="entry failed" href=${linkTo(stack, "resources", { at: address, operation })}>
        <${Mark} condition="failed" /><b>${address || stack.name}</b>
        <span>${message}</span><small>Show the cause</small>
      </a>`,
    )}
    ${stack.more_failures && html`<button class="further" onClick=${onMore}>Show more failures</button>`}
    ${stack.condition === "failed" && !failures.length && html`<p class="failed"><${Mark} condition="failed" />${stack.reason}</p>`}
  </section>`;
}

function Resources({ stack, route }) {
  const select = (at) => go(linkTo(stack, "resources", { at }));
  const answer = useLive(viewOf(stack, "picture"), stack.stamp);
  return html`<div class="canvas">
      ${loaded(answer, (data) => html`<${Picture} name=${stack.id} data=${data} selected=${route.at} visit=${route} onSelect=${select} />`)}
    </div>
    ${route.at !== undefined && html`<${Details} key=${route.at} stack=${stack} route=${route} />`}`;
}
