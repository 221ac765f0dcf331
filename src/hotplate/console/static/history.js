// A stack's operations, and the differences between revisions.

import { html } from "graph/widgets";
import { useLive, viewOf } from "./data.js";
import { State, Table, Time, duration, loaded } from "./parts.js";
import { go, linkTo } from "./route.js";

const LINE_KINDS = { "+": "added", "-": "removed", "@": "gap" };

export function History({ stack, route }) {
  return loaded(useLive(viewOf(stack, "history"), stack.stamp), (operations) => {
    const chosen = operations.find((each) => `${each.number}` === route.operation) ?? operations[0];
    const revisions = [...new Set(operations.map((each) => each.revision))].sort((a, b) => b - a);
    const old = Number(route.old ?? chosen.previous);
    const compare = (event) =>
      go(linkTo(stack, "history", { operation: chosen.number, old: event.target.value }));
    return html`<div class="history">
      <ul class="panel operations">
        ${operations.map(
          (each) => html`<li key=${each.number}>
            <a href=${linkTo(stack, "history", { operation: each.number })} aria-current=${each === chosen}>
              <${State} ...${each} />
              <small>
                Revision ${each.revision} · <${Time} at=${each.started} />
                ${each.finished && ` · ${duration(each.finished - each.started)}`}
              </small>
            </a>
          </li>`,
        )}
      </ul>
      <section>
        <div class="controls">
          <h2>Revision ${chosen.revision}</h2>
          <label>
            compared with
            <select value=${old} onChange=${compare}>
              ${revisions.map((each) => html`<option value=${each}>revision ${each}</option>`)}
              <option value="0">nothing</option>
            </select>
          </label>
          <a class="caption address" href=${linkTo(stack, "timeline", { operation: chosen.number })}>Timeline</a>
        </div>
        ${
          chosen.condition === "failed" &&
          html`<div class="cause failed">
          <p>${chosen.reason}</p>
          ${
            chosen.cause !== null &&
            html`<a class="address" href=${linkTo(stack, "resources", { at: chosen.cause, operation: chosen.number })}>Show the cause</a>`
          }
        </div>`
        }
        <ul class="asked">
          ${chosen.asked.map((each) => html`<li><b>${each}</b></li>`)}
          ${chosen.author && html`<${Author} ...${chosen.author} />`}
        </ul>
        <${Difference} asked=${chosen.asked.length > 0} stack=${stack} old=${old} revision=${chosen.revision} />
      </section>
    </div>`;
  });
}

function Author({ user, commit, uncommitted, message }) {
  const source = commit && `from commit ${commit.slice(0, 12)}${uncommitted ? ", with changes" : ""}`;
  const origin = [user && `By ${user}`, source].filter(Boolean).join(" ");
  return html`${message && html`<li>${message}</li>`}${origin && html`<li class="muted">${origin}</li>`}`;
}

function Difference({ stack, old, revision, asked }) {
  const answer = useLive(
    viewOf(stack, "difference", { old, new: revision }),
    "revisions never change",
  );
  return loaded(answer, ({ parameters, files }) => {
    if (!parameters.length && !files.length) {
      return html`<p class="muted">${asked ? "No file or parameter changed with it." : "The files and the parameters are the same."}</p>`;
    }
    return html`${parameters.length > 0 && html`<${Changes} headings=${["Parameter", "Before", "After"]} changes=${parameters} />`}
    ${files.map((file) => html`<${File} key=${file.name} ...${file} />`)}`;
  });
}

export function Changes({ headings, changes }) {
  const cell = (value, heading) =>
    html`<td data-heading=${heading}>${value === null ? html`<span class="muted">none</span>` : html`<pre>${value}</pre>`}</td>`;
  return html`<${Table} headings=${headings}>
    ${changes.map((each) => html`<tr><td class="name"><b>${each.name}</b></td>${cell(each.old, headings[1])}${cell(each.new, headings[2])}</tr>`)}
  <//>`;
}

function File({ name, lines }) {
  return html`<figure class="panel source">
    <figcaption>${name}</figcaption>
    <pre tabindex="0">${
      lines.length
        ? lines.map((line) => html`<span class=${LINE_KINDS[line[0]]}>${line}</span>`)
        : html`<span class="gap">Only hidden values or line endings differ.</span>`
    }</pre>
  </figure>`;
}
