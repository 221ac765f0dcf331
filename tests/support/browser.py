"""The system's Chromium, headless, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import need

PATIENCE_MS = 60_000
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# The picture and quoted source scroll sideways, and an alert is cut short with an ellipsis.
_MISFITS = """() => {
  const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode()); ) {
    const holder = node.parentElement;
    if (holder.closest(".viewport, .source pre, .entry, script")) continue;
    if (!holder.checkVisibility({ visibilityProperty: true })) continue;
    for (const { 0: word, index } of node.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      const parts = [...range.getClientRects()];
      const width = parts.reduce((sum, part) => sum + part.width, 0);
      const isBroken = parts.length > 1 && width < innerWidth - 60;
      if (isBroken || parts.some((part) => part.right > innerWidth)) found.push(word);
    }
  }
  return found;
}"""


def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "there is no chromium on PATH")
    return path


@contextmanager
def page_at(url):
    """The test fails if the page breaks its policy, throws, or asks another origin for anything.

    An event loop runs in this thread until the block ends, so the engine needs another thread.
    """
    program, complaints = chromium(), []
    own = (url.partition("?")[0], "data:")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        page = browser.new_context(viewport={"width": 1360, "height": 760}).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", complaints.append)
        page.on("dialog", complaints.append)
        page.on("console", lambda said: "Policy" in said.text and complaints.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(own) or complaints.append(sent.url))
        page.goto(url)
        yield page
        browser.close()
    assert complaints == []


def card(page, address):
    escaped = "".join(f"\\{ord(each):x} " for each in address)
    return page.locator(f'.face[data-address="{escaped}"]')


def misfits(page):
    """The texts that leave the screen, or in which a line breaks a word that would fit on one."""
    return page.evaluate(_MISFITS)
