// The script of the file that `hotplate graph --format html` writes.

import { Picture } from "graph/picture";
import { html, inWords } from "graph/widgets";
import { render } from "preact";
import { useState } from "preact/hooks";

const data = JSON.parse(document.getElementById("data").textContent);

function Page() {
  const [selected, select] = useState(null);
  return html`<header class="bar">
      <h1>${data.name}</h1>
      <span class="muted">${data.state && inWords(data.state)}</span>
    </header>
    <${Picture} data=${data} selected=${selected} onSelect=${select} />`;
}

render(html`<${Page} />`, document.body);
