"""What a web page needs to draw pictures, and a page that holds all of it."""

from __future__ import annotations

import hashlib
import html
import json
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from hotplate.graph.picture import Box

STATIC = Path(__file__).with_name("static")
STYLES = ("base.css", "picture.css", "frame.css")

# Scripts import these by name, so that they load both from a server and from within one file.
_MODULES = {
    "dagre": "vendor/dagre/dagre.esm.js",
    "htm": "vendor/htm/htm.mjs",
    "preact": "vendor/preact/preact.mjs",
    "preact/hooks": "vendor/preact/hooks.mjs",
    "graph/kept": "kept.js",
    "graph/layout": "layout.js",
    "graph/picture": "picture.js",
    "graph/tree": "tree.js",
    "graph/widgets": "widgets.js",
}


def import_map(url_of: Callable[[str], str]) -> str:
    """`url_of` is given a path below `STATIC`."""
    return json.dumps({"imports": {name: url_of(path) for name, path in _MODULES.items()}})


def allowing(inline: str) -> str:
    """The source in a Content-Security-Policy that allows one inline script or style."""
    return f"'sha256-{b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def as_html(root: Box) -> str:
    return standalone_page(root.name, "standalone.js", root.to_json())


def standalone_page(title: str, script: str, data: object) -> str:
    """One page in which a script draws the data. It needs no network, and allows none."""
    modules = import_map(_as_data_url)
    style = "".join((STATIC / name).read_text(encoding="utf-8") for name in STYLES)
    policy = (
        f"default-src 'none'; script-src data: {allowing(modules)}; style-src {allowing(style)}"
    )
    embedded = json.dumps(data).replace("<", "\\u003c")
    licences = "\n".join(
        (folder / name).read_text(encoding="utf-8")
        for folder in sorted((STATIC / "vendor").iterdir())
        for name in ("VERSION", "LICENSE")
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(title)}</title>
<style>{style}</style>
<script type="importmap">{modules}</script>
<script type="application/json" id="data">{embedded}</script>
<script type="module" src="{_as_data_url(script)}"></script>
<script type="text/plain" id="licences">{licences}</script>
<body></body>
</html>
"""


def _as_data_url(path: str) -> str:
    encoded = b64encode((STATIC / path).read_bytes()).decode()
    return f"data:text/javascript;charset=utf-8;base64,{encoded}"
