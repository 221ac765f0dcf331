// The panel beside the picture: one resource, the cause of its failure, and its template's lines.

import { Lock, html } from "graph/widgets";
import { useState } from "preact/hooks";
import { useLive, viewOf } from "./data.js";
import { Prose, ResourceLink, State, Time, loaded, remark } from "./parts.js";
import { linkTo } from "./route.js";

export function Details({ stack, route: { at, operation } }) {
  const [most, setMost] = useState();
  const answer = useLive(viewOf(stack, "resource", { at, operation, most }), stack.stamp, at);
  return html`<aside class="details" aria-label="Details" tabindex="0">
    <header>
      <h2>${at || stack.name}</h2>
      <a class="dismiss" href=${linkTo(stack)} aria-label="Close" aria-keyshortcuts="Escape">×</a>
    </header>
    ${loaded(
      answer,
      ({ row, failure, source, events }) => html`
        <p class="facts">
          ${row ? html`<${State} ...${row} /><span class="muted">${row.type}</span>` : at && html`<span class="muted">It is no longer in the stack.</span>`}
          ${row?.protected && html`<span class="protection"><${Lock} />Protected from being deleted or replaced</span>`}
        </p>
        <${Cause} stack=${stack} at=${at} row=${row} failure=${failure} />
        ${source && html`<${Source} ...${source} condition=${failure ? "failed" : (row?.condition ?? "")} />`}
        ${row && html`<${Facts} stack=${stack} row=${row} onMore=${() => setMost(row.after.length * 8)} />`}
        ${events.length > 0 && html`<${Recent} events=${events} />`}
        <a class="further" href=${linkTo(stack, "events", { search: at })}>All of its events</a>
      `,
    )}
  </aside>`;
}

function Cause({ stack, at, row, failure }) {
  if (failure) {
    return html`<div class="cause failed">
      ${failure.address !== at && html`<${ResourceLink} stack=${stack} address=${failure.address} />`}
      <p>${failure.message}</p>
      ${failure.advice && html`<p class="muted"><${Prose} text=${failure.advice} /></p>`}
    </div>`;
  }
  const text = row?.waiting ? `It waits for ${row.waiting}.` : remark(row?.reason ?? "");
  return text && html`<div class="cause ${row.condition}"><p>${text}</p></div>`;
}

function Source({ file, line, first, lines, condition }) {
  return html`<figure class="panel source ${condition}">
    <figcaption>${file}:${line}</figcaption>
    <pre tabindex="0">${lines.map(
      (text, index) =>
        html`<span class=${first + index === line ? "here" : ""} data-line=${first + index}>${text}</span>`,
    )}</pre>
  </figure>`;
}

function Facts({ stack, row: { id, after, more_after, properties }, onMore }) {
  const entries = Object.entries(properties);
  return html`<dl>
      ${id && html`<dt>Id</dt><dd><code>${id}</code></dd>`}
      ${
        after.length > 0 &&
        html`<dt>Comes after</dt>
        <dd class="links">${after.map((each) => html`<${ResourceLink} stack=${stack} address=${each} />`)}
          ${more_after && html`<button class="further" onClick=${onMore}>Show more</button>`}
        </dd>`
      }
    </dl>
    ${
      entries.length > 0 &&
      html`<h3>Properties <small>other than defaults</small></h3>
      <dl>${entries.map(([name, value]) => html`<dt>${name}</dt><dd><pre>${value}</pre></dd>`)}</dl>`
    }`;
}

function Recent({ events }) {
  return html`<h3>Latest events</h3>
    <dl>
      ${events.map(
        (event) => html`<dt><${Time} at=${event.time} /></dt>
          <dd><${State} ...${event} /><small class="reason">${remark(event.reason)}</small></dd>`,
      )}
    </dl>`;
}
