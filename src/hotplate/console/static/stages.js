// The list of stacks, and a stage's stacks with the outputs that flow between them.

import { Picture } from "graph/picture";
import { Lock, Shares, html, number, plural, total } from "graph/widgets";
import { useMemo } from "preact/hooks";
import { useLive } from "./data.js";
import { State, Table, Time, loaded, protectionInWords } from "./parts.js";
import { go, linkTo } from "./route.js";

export function Stacks({ stacks }) {
  if (!stacks.length) {
    return html`<p class="empty">
      There are no stacks yet. Rehearse one with <code>hotplate up NAME -t TEMPLATE --sandbox</code>
    </p>`;
  }
  // The stacks of a stage stand together, after those that are in none.
  const groups = new Map([[undefined, []]]);
  for (const stack of stacks) {
    const project = stack.stage?.project;
    groups.set(project, [...(groups.get(project) ?? []), stack]);
  }
  // A name is unique only within a project of the cloud.
  const showsProjects = new Set(stacks.map((stack) => stack.project)).size > 1;
  return [...groups].map(
    ([project, members]) =>
      members.length > 0 &&
      html`<section key=${project} class="stacks">
        ${project && html`<h2>Stage ${members[0].stage.name}</h2>`}
        <${Table} headings=${["Stack", "Status", "Resources", "Cloud", "Changed"]}>
          ${members.map((stack) => html`<${Row} key=${stack.id} stack=${stack} showsProject=${showsProjects} />`)}
        <//>
      </section>`,
  );
}

function Row({ stack, showsProject }) {
  return html`<tr class="linked">
    <td>
      <a class="state" href=${linkTo(stack)}>
        <b>${stack.name}</b>
        ${stack.protection.length > 0 && html`<${Lock} label=${protectionInWords(stack.protection)} />`}
      </a>
      ${stack.stage?.reads.map(
        (link) => html`<small class="link">${link.parameter} ← ${link.stack}.${link.output}</small>`,
      )}
    </td>
    <td>
      <${State} ...${stack} />
      ${stack.condition === "failed" && html`<small class="reason">${stack.reason}</small>`}
      ${stack.abandoned && html`<small class="reason">No process is working on it.</small>`}
    </td>
    <td class="brief"><span class="count"><${Shares} tally=${stack.tally} />${number(total(stack.tally))}</span></td>
    <td class="brief muted">${stack.cloud}${showsProject && html`<small class="link">project ${stack.project}</small>`}</td>
    <td class="brief"><${Time} at=${stack.changed} /></td>
  </tr>`;
}

export function Stage({ stack }) {
  return loaded(useLive("stacks"), (stacks) => {
    const members = stacks.filter((each) => each.stage?.project === stack.stage.project).reverse();
    return html`<${Links} stack=${stack} members=${members} />`;
  });
}

function Links({ stack, members }) {
  const named = new Map(members.map((each) => [each.name, each]));
  const data = useMemo(() => ({ inside: members.map(asBox) }), [members]);
  const links = members.flatMap((reader) => reader.stage.reads.map((link) => ({ reader, ...link })));
  const linked = (name) =>
    named.has(name) ? html`<a class="address" href=${linkTo(named.get(name))}>${name}</a>` : name;
  return html`<div class="controls"><h2>Stage ${stack.stage.name}</h2></div>
    <div class="panel stage">
      <${Picture}
        name="stage ${stack.stage.project}"
        noun="stack"
        data=${data}
        selected=${stack.name}
        onSelect=${(name) => go(linkTo(named.get(name)))}
      />
    </div>
    ${
      links.length
        ? html`<${Table} headings=${["Stack", "Its parameter", "Comes from", "Its output"]}>
          ${links.map(
            (link) => html`<tr class="close">
              <td class="brief">${linked(link.reader.name)}</td>
              <td class="brief"><code>${link.parameter}</code></td>
              <td class="brief source-stack">${linked(link.stack)}</td>
              <td class="brief"><code>${link.output}</code></td>
            </tr>`,
          )}
        <//>`
        : html`<p class="muted">No stack of this stage reads another's outputs.</p>`
    }`;
}

function asBox({ name, state, condition, stage, tally, protection }) {
  return {
    name,
    state,
    condition,
    type: plural(total(tally), "resource"),
    after: [...new Set(stage.reads.map((link) => link.stack))],
    protected: protection.length > 0,
  };
}
