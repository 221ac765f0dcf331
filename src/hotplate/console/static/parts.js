// What several views of the console show alike.

import { Mark, html, inWords } from "graph/widgets";
import { linkTo } from "./route.js";

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.max(Math.round(seconds * 1000), 0)} ms`;
  if (seconds < 60) return `${seconds < 10 ? seconds.toFixed(1) : Math.floor(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const TIME = new Intl.DateTimeFormat(undefined, CLOCK);
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export function Time({ at }) {
  const date = new Date(at * 1000);
  const day = DATE.format(date) === DATE.format(new Date()) ? "" : `${DATE.format(date)} `;
  return html`<time title=${date.toISOString()}>${day}${TIME.format(date)}</time>`;
}

export function State({ state, condition }) {
  return html`<span class="state" title=${state}><${Mark} condition=${condition} />${inWords(state, condition)}</span>`;
}

export function ResourceLink({ stack, address }) {
  if (!address) return html`<span class="muted">the stack</span>`;
  return html`<a class="address" href=${linkTo(stack, "resources", { at: address })}>${address}</a>`;
}

export function protectionInWords(rules) {
  const patterns = rules.map(({ pattern, protects }) => (protects ? pattern : `but not ${pattern}`));
  return `Protected: ${patterns.join(", ")}`;
}

// Messages mark commands with backquotes.
export function Prose({ text }) {
  return text
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
}

export function Trouble({ error }) {
  return html`<p class="trouble waiting" role="alert">
    <b>${error.message}</b> <${Prose} text=${error.advice} />
  </p>`;
}

// What `show` makes of an answer's data. After an error, the last good data stays in view.
export function loaded({ data, error }, show) {
  if (data === undefined && !error) return html`<p class="empty loading">Loading…</p>`;
  return html`${error && html`<${Trouble} error=${error} />`}${data !== undefined && show(data)}`;
}

export function Table({ headings, children }) {
  return html`<table class="panel">
    <thead><tr>${headings.map((each) => html`<th scope="col">${each}</th>`)}</tr></thead>
    <tbody>${children}</tbody>
  </table>`;
}

// The reason that every ordinary event has says nothing.
export const remark = (reason) => (reason === "state changed" ? "" : reason);
