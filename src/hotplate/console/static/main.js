// The console's frame, and its list of stacks.

import { useKept } from "graph/kept";
import { Lock, html, inWords } from "graph/widgets";
import { render } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { useLive, viewOf } from "./data.js";
import { State, loaded, protectionInWords } from "./parts.js";
import { useRoute } from "./route.js";
import { StackPage } from "./stack.js";
import { Stacks } from "./stages.js";

const THEMES = ["system", "light", "dark"];

function Console() {
  const route = useRoute();
  const [most, setMost] = useKept(`${route.id} alerts`);
  const answer = useLive(route.id ? viewOf(route, "summary", { most }) : "stacks", undefined, route.id);
  const stack = route.id ? answer.data : undefined;
  useEffect(() => {
    document.title = stack ? `${stack.name} · ${inWords(stack.state, stack.condition)} · hotplate` : "hotplate";
  });
  return html`<header class="bar">
      <a class="home" aria-label="All stacks" href="#/"><img src="static/logo.svg" alt="" /><span>hotplate</span></a>
      <span class="divider">/</span>
      ${
        stack
          ? html`<h1>${stack.name}</h1>
            <span role="status"><${State} ...${stack} /></span>
            ${stack.protection.length > 0 && html`<span class="protection"><${Lock} label=${protectionInWords(stack.protection)} /><span>Protected</span></span>`}
            <small class="where">${stack.cloud} · revision ${stack.revision}</small>`
          : !route.id && html`<h1>Stacks</h1>`
      }
      <${Theme} />
    </header>
    ${loaded(answer, (data) =>
      route.id
        ? html`<${StackPage} key=${route.id} stack=${data} route=${route} onMore=${() => setMost((most ?? 4) * 8)} />`
        : html`<main class="page"><${Stacks} stacks=${data} /></main>`,
    )}`;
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
