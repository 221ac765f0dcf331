// An operation against time, with its critical path.

import { Mark, WORDS, html, inWords, number, plural } from "graph/widgets";
import { useLive, viewOf } from "./data.js";
import { duration, loaded } from "./parts.js";
import { amend, go, linkTo } from "./route.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];
const GROWS_EVERY = 2; // seconds: bars that are under way grow, though nothing is stored

export function Timeline({ stack, route }) {
  const { operation, only, most } = route;
  const onlyCritical = only === "critical";
  const set = (values) => amend(linkTo(stack, "timeline", { operation, only, most, ...values }));
  const beat = stack.state.endsWith("IN_PROGRESS") && !stack.abandoned && Math.floor(stack.now / GROWS_EVERY);
  const operations = useLive(viewOf(stack, "history"), stack.stamp).data ?? [];
  const answer = useLive(
    viewOf(stack, "timeline", { operation, most }),
    `${stack.stamp} ${beat}`,
    `timeline ${operation}`,
  );
  return html`<div class="controls">
      <select
        aria-label="Operation"
        value=${route.operation ?? stack.operation}
        onChange=${(event) => go(linkTo(stack, "timeline", { operation: event.target.value, only }))}
      >
        ${operations.map((each) => html`<option value=${each.number}>${each.number}. ${inWords(each.state, each.condition)}</option>`)}
      </select>
      <label>
        <input type="checkbox" checked=${onlyCritical} onChange=${() => set({ only: onlyCritical ? null : "critical" })} />
        Only the critical path
      </label>
      ${answer.data && html`<${Caption} ...${answer.data} />`}
    </div>
    ${loaded(answer, (data) => html`<${Chart} stack=${stack} ...${data} onlyCritical=${onlyCritical} />`)}
    ${answer.data?.count > answer.data?.bars.length && html`<button class="further" onClick=${() => set({ most: answer.data.bars.length * 4 })}>Show more steps</button>`}`;
}

function Caption({ length, count, bars, has_path }) {
  const part = bars.length < count ? `; the ${number(bars.length)} that matter most are drawn` : "";
  return html`<span class="caption">
    <span>${plural(count, "step")} in ${duration(length)}${part}</span>
    ${has_path ? html`<span class="state"><i class="key" />critical path</span>` : html`<span>· An older release ran it, and recorded no critical path.</span>`}
  </span>`;
}

function Chart({ stack, number: operation, length, bars, onlyCritical }) {
  if (!bars.length) return html`<p class="empty">This operation has touched no resource.</p>`;
  const share = (seconds) => `${(100 * seconds) / length}%`;
  return html`<div class="panel chart">
    <div class="axis">
      <div>${TICKS.map((tick) => html`<small style=${{ left: `${100 * tick}%` }}>${tick ? duration(tick * length) : 0}</small>`)}</div>
    </div>
    ${bars
      .filter((bar) => bar.critical || !onlyCritical)
      .map(
        (bar) => html`<a
          key="${bar.address} ${bar.what} ${bar.start}"
          class="step ${bar.condition} ${bar.critical ? "critical" : ""} ${bar.is_hook ? "hook" : ""}"
          title="${bar.address}: ${bar.what}, ${WORDS[bar.condition]}${bar.critical ? ", on the critical path" : ""}"
          href=${linkTo(stack, "resources", { at: bar.address, operation })}
        >
          <span class="name"><${Mark} condition=${bar.condition} /><span>${bar.address}</span><small>${bar.what}</small></span>
          <span class="track"><i style=${{ left: share(bar.start), width: share(bar.end - bar.start) }} /></span>
          <small>${duration(bar.end - bar.start)}</small>
        </a>`,
      )}
  </div>`;
}
