// The small parts that every view is made of. Values in an `html` template are always text.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

// In the order in which they deserve attention.
export const WORDS = {
  failed: "failed",
  stopped: "not running",
  waiting: "waiting",
  working: "in progress",
  pending: "not started",
  complete: "complete",
  written: "in the template",
  // Those of a plan.
  loss: "loses data",
  delete: "to delete",
  replace: "to replace",
  update: "to update",
  create: "to create",
  keep: "unchanged",
};
export const CONDITIONS = Object.keys(WORDS);

// Each condition has a shape as well as a colour.
const SHAPES = {
  failed: "M5.5 5.5l5 5m0-5l-5 5",
  waiting: "M6.3 5.3v5.4m3.4-5.4v5.4",
  working: "M8 3.8a4.2 4.2 0 1 1-4.2 4.2",
  complete: "M4.8 8.3l2.2 2.2 4.2-4.8",
  stopped: "M5.8 5.8h4.4v4.4h-4.4z",
  loss: "M8 4.4v4.2m0 2.8v.1",
  delete: "M5 8h6",
  replace: "M4.8 6.3h6l-1.6-1.6m2 5h-6l1.6 1.6",
  update: "M4.6 8.8q1.7-3 3.4-.8t3.4-.8",
  create: "M5 8h6M8 5v6",
};

const NUMBERS = new Intl.NumberFormat("en");

export const number = (count) => NUMBERS.format(count);
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const total = (tally) => Object.values(tally).reduce((sum, count) => sum + count, 0);

// Whether a key that is pressed there is meant as text.
export const takesText = (element) => element.matches("input:not([type=checkbox])");

export function inWords(state, condition) {
  if (condition === "stopped") return inWords(state).replace("in progress", WORDS.stopped);
  if (state.startsWith("INIT")) return "Not started";
  return state[0] + state.slice(1).toLowerCase().replaceAll("_", " ");
}

export function Mark({ condition }) {
  return html`<svg class="mark ${condition}" viewBox="0 0 16 16" aria-hidden="true">
    <circle cx="8" cy="8" r="7.25" />
    <path d=${SHAPES[condition]} />
  </svg>`;
}

export function Lock({ label = "Protected" }) {
  return html`<svg class="lock" viewBox="0 0 16 16" role="img" aria-label=${label}>
    <title>${label}</title>
    <rect x="3.5" y="7" width="9" height="6.5" rx="1.5" />
    <path d="M5.5 7V5a2.5 2.5 0 0 1 5 0v2" />
  </svg>`;
}

// A bar that shows what share of some resources is in each condition.
export function Shares({ tally }) {
  const present = CONDITIONS.filter((each) => tally[each]).reverse();
  const label = present.map((each) => `${number(tally[each])} ${WORDS[each]}`).join(", ");
  return html`<span class="shares" title=${label}>
    ${present.map((each) => html`<i key=${each} class=${each} style=${{ flexGrow: tally[each] }} />`)}
  </span>`;
}
