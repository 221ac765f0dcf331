// The script of the file that `hotplate show-plan --format html` writes.

import { Picture } from "graph/picture";
import { Mark, html, number } from "graph/widgets";
import { render } from "preact";
import { useState } from "preact/hooks";

const { title, subtitle, picture, details, sections, losses, opened } = JSON.parse(
  document.getElementById("data").textContent,
);
const LINE_KINDS = { "+ ": "added", "- ": "removed", "# ": "heading" };
const FIRST_LOSSES = 4;

function Page() {
  const [chosen, choose] = useState({ address: null });
  const select = (address) => choose({ address });
  return html`<header class="bar"><h1>${title}</h1><small class="where">${subtitle}</small></header>
    <${Losses} onSelect=${select} />
    <main class="split" onKeyDown=${({ key }) => key === "Escape" && select(null)}>
      <${Picture} data=${picture} opened=${opened} counts=${false} selected=${chosen.address} visit=${chosen} onSelect=${select} />
      <aside class="details" aria-label="Details" tabindex="0">
        ${chosen.address === null ? html`<${Overview} />` : html`<${Change} ...${chosen} onClose=${() => select(null)} />`}
      </aside>
    </main>`;
}

function Losses({ onSelect }) {
  const [most, setMost] = useState(FIRST_LOSSES);
  return html`<section class="attention" aria-label="Losses">
    ${losses.slice(0, most).map(
      ({ address, text, condition }) => html`<button class="entry ${condition}" onClick=${() => onSelect(address)}>
        <${Mark} condition=${condition} /><b>${address}</b><span>${text}</span>
      </button>`,
    )}
    ${
      losses.length > most &&
      html`<button class="further" onClick=${() => setMost(most * 8)}>Show more of the other ${number(losses.length - most)}</button>`
    }
  </section>`;
}

function Overview() {
  return sections.map(({ heading, lines }) => html`<h2>${heading}</h2><${Lines} lines=${lines} />`);
}

function Change({ address, onClose }) {
  const lines = Object.hasOwn(details, address) && details[address];
  return html`<header>
      <h2>${address}</h2>
      <button class="dismiss" aria-label="Close" onClick=${onClose}>×</button>
    </header>
    ${lines ? html`<${Lines} lines=${lines} />` : html`<p class="muted">The plan leaves it as it is.</p>`}`;
}

function Lines({ lines }) {
  const kindOf = (line) => LINE_KINDS[line.trimStart().slice(0, 2)];
  return html`<pre class="lines">${lines.map((line) => html`<span class=${kindOf(line)}>${line || " "}</span>`)}</pre>`;
}

render(html`<${Page} />`, document.body);
