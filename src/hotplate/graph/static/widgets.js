// The small parts that every view is made of. Values in an `html` template are always text.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

// In the order in which they deserve attention.
export const CONDITIONS = ["failed", "waiting", "working", "pending", "complete", "written"];
export const WORDS = {
  failed: "failed",
  waiting: "waiting",
  working: "in progress",
  pending: "not started",
  complete: "complete",
  written: "in the template",
};

// Each condition has a shape as well as a colour.
const SHAPES = {
  failed: "M5.5 5.5l5 5m0-5l-5 5",
  waiting: "M6.3 5.3v5.4m3.4-5.4v5.4",
  working: "M8 3.8a4.2 4.2 0 1 1-4.2 4.2",
  complete: "M4.8 8.3l2.2 2.2 4.2-4.8",
};

const NUMBERS = new Intl.NumberFormat("en");

export const number = (count) => NUMBERS.format(count);
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const total = (tally) => Object.values(tally).reduce((sum, count) => sum + count, 0);

export function inWords(state) {
  if (state.startsWith("INIT")) return "Not started";
  return state[0] + state.slice(1).toLowerCase().replaceAll("_", " ");
}

export function Mark({ condition }) {
  return html`<svg class="mark ${condition}" viewBox="0 0 16 16" aria-hidden="true">
    <circle cx="8" cy="8" r="7.25" />
    <path d=${SHAPES[condition]} />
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
