// The console's frame, and its list of stacks.

import { Shares, html, number, total } from "graph/widgets";
import { render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { useLive, viewOf } from "./data.js";
import { State, Table, Time, loaded } from "./parts.js";
import { linkTo, useRoute } from "./route.js";
import { StackPage } from "./stack.js";

const THEMES = ["system", "light", "dark"];

function Console() {
  const route = useRoute();
  const answer = useLive(route.id ? viewOf(route, "summary") : "stacks");
  const stack = route.id ? answer.data : undefined;
  useEffect(() => {
    document.title = stack ? `${stack.name} · ${stack.state} · hotplate` : "hotplate";
  });
  return html`<header class="bar">
      <a class="home" href="#/"><img src="static/logo.svg" alt="" />hotplate</a>
      <span class="divider">/</span>
      ${
        stack
          ? html`<h1>${stack.name}</h1>
            <span role="status"><${State} ...${stack} /></span>
            <small class="where">${stack.cloud} · revision ${stack.revision}</small>`
          : !route.id && html`<h1>Stacks</h1>`
      }
      <${Theme} />
    </header>
    ${loaded(answer, (data) =>
      route.id
        ? html`<${StackPage} key=${route.id} stack=${data} route=${route} />`
        : html`<main class="page"><${Stacks} stacks=${data} /></main>`,
    )}`;
}

function Stacks({ stacks }) {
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
  return [...groups].map(
    ([project, members]) =>
      members.length > 0 &&
      html`<section key=${project}>
        ${project && html`<h2>Stage ${members[0].stage.name}</h2>`}
        <${StackTable} stacks=${members} />
      </section>`,
  );
}

function StackTable({ stacks }) {
  return html`<${Table} headings=${["Stack", "Status", "Resources", "Cloud", "Changed"]}>
    ${stacks.map(
      (stack) => html`<tr key=${stack.id} class="linked">
        <td>
          <a href=${linkTo(stack)}><b>${stack.name}</b></a>
          ${stack.stage?.reads.map(
            (link) => html`<small class="reason">${link.parameter} ← ${link.stack}.${link.output}</small>`,
          )}
        </td>
        <td>
          <${State} ...${stack} />
          ${stack.condition === "failed" && html`<small class="reason">${stack.reason}</small>`}
        </td>
        <td><span class="count"><${Shares} tally=${stack.tally} />${number(total(stack.tally))}</span></td>
        <td class="muted">${stack.cloud}</td>
        <td><${Time} at=${stack.changed} /></td>
      </tr>`,
    )}
  <//>`;
}

function Theme() {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? THEMES[0]);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
  const label = `Theme: ${theme}`;
  return html`<button class="theme" aria-label=${label} title=${label} onClick=${() => setTheme(next)}>
    <svg viewBox="0 0 16 16"><circle cx="8" cy="8" r="6.5" /><path d="M8 1.5a6.5 6.5 0 0 1 0 13z" /></svg>
  </button>`;
}

document.body.replaceChildren();
render(html`<${Console} />`, document.body);
