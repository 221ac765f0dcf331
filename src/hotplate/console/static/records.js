// Outputs, events and drift.

import { useKept } from "graph/kept";
import { Mark, html } from "graph/widgets";
import { load, useLive, viewOf } from "./data.js";
import { Changes } from "./history.js";
import { ResourceLink, State, Table, Time, loaded, remark } from "./parts.js";
import { amend, linkTo } from "./route.js";

export function Outputs({ stack }) {
  return loaded(useLive(viewOf(stack, "outputs"), stack.stamp), (outputs) => {
    if (!outputs.length) return html`<p class="empty">The stack has no outputs.</p>`;
    const isUnfinished = stack.state.endsWith("IN_PROGRESS");
    const awaited = html`<span class="muted">Not known ${isUnfinished ? "until the operation has ended" : "yet"}.</span>`;
    const areOld = isUnfinished && outputs.some(({ value }) => value !== null);
    return html`${areOld && html`<p class="muted">An operation is unfinished, and may change these values.</p>`}
    <${Table} headings=${["Output", "Value"]}>
      ${outputs.map(
        ({ name, value, secret, error }) => html`<tr key=${name}>
          <td class="name"><b>${name}</b></td>
          <td>
            ${error ? html`<span class="state"><${Mark} condition="failed" />${error}</span>` : value === null ? awaited : html`<pre>${value}</pre>`}
            ${secret && html`<small>Made from a secret. <code>hotplate outputs ${stack.name}</code> prints it.</small>`}
          </td>
        </tr>`,
      )}
    <//>`;
  });
}

export function Events({ stack, route: { search = "", pages } }) {
  const trail = pages?.split(",") ?? []; // for each page turned, the id that it ended with
  const show = (text, ids) => amend(linkTo(stack, "events", { search: text || null, pages: ids.join() || null }));
  const setTrail = (ids) => show(search, ids);
  const answer = useLive(viewOf(stack, "events", { search, before: trail.at(-1) }), stack.stamp);
  const older = () => setTrail([...trail, answer.data.events.at(-1).id]);
  return html`<div class="controls">
      <input
        aria-label="Filter events"
        placeholder="Filter by name, type, status or reason"
        size="34"
        value=${search}
        onInput=${(event) => show(event.target.value, [])}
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
                <td class="narrow brief"><${Time} at=${event.time} /></td>
                <td class="brief"><${ResourceLink} stack=${stack} address=${event.address} /></td>
                <td class="narrow brief"><${State} ...${event} /></td>
                <td class="muted half">${remark(event.reason)}</td>
              </tr>`,
            )}
          <//>`
        : html`<p class="empty">No event matches.</p>`,
    )}`;
}

// It calls the cloud for every resource, so it runs only when asked.
export function Drift({ stack }) {
  const [answer, setAnswer] = useKept(`${stack.id} drift`, null);
  const look = async () => {
    if (answer && !answer.at) return;
    setAnswer({});
    setAnswer({ ...(await load(viewOf(stack, "drift"))), at: Date.now() / 1000, operation: stack.operation });
  };
  return html`<div class="controls">
      <div class="buttons"><button onClick=${look}>Look for drift</button></div>
      <span class="muted">This reads each resource from the cloud, and changes nothing.</span>
      ${answer?.data && html`<span class="caption">As of <${Time} at=${answer.at} />${answer.operation !== stack.operation && ", before the latest operation"}</span>`}
    </div>
    ${
      answer && !answer.at
        ? html`<p class="empty">Waiting for the cloud. You can use the other views meanwhile.</p>`
        : answer && loaded(answer, (found) =>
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
