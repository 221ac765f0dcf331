// Outputs, events and drift.

import { Mark, html } from "graph/widgets";
import { useState } from "preact/hooks";
import { load, useLive, viewOf } from "./data.js";
import { Changes } from "./history.js";
import { ResourceLink, State, Table, Time, loaded, remark } from "./parts.js";

export function Outputs({ stack }) {
  return loaded(useLive(viewOf(stack, "outputs"), stack.stamp), (outputs) => {
    if (!outputs.length) return html`<p class="empty">The stack has no outputs.</p>`;
    return html`<${Table} headings=${["Output", "Value"]}>
      ${outputs.map(
        ({ name, value, secret, error }) => html`<tr key=${name}>
          <td class="narrow"><b>${name}</b></td>
          <td>
            ${error ? html`<span class="state"><${Mark} condition="failed" />${error}</span>` : html`<pre>${value}</pre>`}
            ${secret && html`<small>Made from a secret. <code>hotplate outputs ${stack.name}</code> prints it.</small>`}
          </td>
        </tr>`,
      )}
    <//>`;
  });
}

export function Events({ stack }) {
  const [search, setSearch] = useState("");
  const [trail, setTrail] = useState([]); // for each page turned, the id that it ended with
  const answer = useLive(viewOf(stack, "events", { search, before: trail.at(-1) }), stack.stamp);
  const older = () => setTrail([...trail, answer.data.events.at(-1).id]);
  return html`<div class="controls">
      <input
        aria-label="Filter events"
        placeholder="Filter by name, type, status or reason"
        size="34"
        value=${search}
        onInput=${(event) => (setSearch(event.target.value), setTrail([]))}
      />
      <div class="buttons caption">
        <button disabled=${!trail.length} onClick=${() => setTrail(trail.slice(0, -1))}>Newer</button>
        <button disabled=${answer.data?.more === false} onClick=${() => answer.data && older()}>Older</button>
      </div>
    </div>
    ${loaded(answer, ({ events }) =>
      events.length
        ? html`<${Table} headings=${["Time", "Resource", "Status", "Reason"]}>
            ${events.map(
              (event) => html`<tr key=${event.id} class="close">
                <td class="narrow"><${Time} at=${event.time} /></td>
                <td><${ResourceLink} stack=${stack} address=${event.address} /></td>
                <td class="narrow"><${State} ...${event} /></td>
                <td class="muted half">${remark(event.reason)}</td>
              </tr>`,
            )}
          <//>`
        : html`<p class="empty">No event matches.</p>`,
    )}`;
}

// It calls the cloud for every resource, so it runs only when asked.
export function Drift({ stack }) {
  const [answer, setAnswer] = useState(null);
  const look = async () => {
    if (answer && !answer.at) return;
    setAnswer({});
    setAnswer({ ...(await load(viewOf(stack, "drift"))), at: Date.now() / 1000 });
  };
  return html`<div class="controls">
      <div class="buttons"><button onClick=${look}>Look for drift</button></div>
      <span class="muted">This reads each resource from the cloud, and changes nothing.</span>
      ${answer?.data && html`<span class="caption">As of <${Time} at=${answer.at} /></span>`}
    </div>
    ${
      answer &&
      loaded(answer, (found) =>
        found.length
          ? html`${found.map((each) => html`<${Drifted} stack=${stack} ...${each} />`)}
            <p class="muted">To set this right, run <code>hotplate up ${stack.name} --existing --repair</code></p>`
          : html`<p class="empty">Everything is as the stack left it.</p>`,
      )
    }`;
}

function Drifted({ stack, address, type, summary, differences }) {
  return html`<section class="panel drifted">
    <p>
      <${ResourceLink} stack=${stack} address=${address} /><small>${type}</small>
      <span class="caption">${summary}</span>
    </p>
    ${differences.length > 0 && html`<${Changes} headings=${["Property", "In the stack", "In the cloud"]} changes=${differences} />`}
  </section>`;
}
