"""The README and the tutorial run as written, and the manual's links lead somewhere.

In a `console` block, a command must print the lines below it, where `...` stands for anything.
A `diff` block is an edit to main.yaml.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.command import FOUNDING, ROOT, hotplate

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


def run(command, shown):
    match shlex.split(command, comments=True):
        case ["hotplate", *arguments]:
            fails = re.search(r"^error\b", shown, re.MULTILINE)
            printed = hotplate(*arguments, status=1 if fails else 0).output
            pattern = ".*".join(map(re.escape, re.split(r"\n?\.\.\.\n?", trimmed(shown))))
            assert re.fullmatch(pattern, trimmed(printed), re.DOTALL), f"{command}\n{printed}"
        case ["cd", folder]:
            os.chdir(folder)
        case ["cp", *_] as words:
            subprocess.run(words, check=True)
        case _:
            pytest.fail(f"this test cannot run {command!r}")


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert path.read_text().count(old) == 1, diff
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_page_runs_as_written(page, tmp_path, monkeypatch):
    for folder in (ROOT / "examples", FOUNDING):
        shutil.copytree(folder, tmp_path / folder.relative_to(ROOT))
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall((ROOT / page).read_text())
    assert "console" in dict(blocks)
    for language, text in blocks:
        if language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                run(*step.split("\n", 1))
        elif language == "diff":
            edit(Path("main.yaml"), text)
        else:
            assert not re.search(r"^hotplate ", text, re.MULTILINE), "only console blocks are run"


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link within the project."""
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings}


def test_every_link_leads_somewhere():
    broken = [
        (page.name, target.name, anchor)
        for page in [*README.parent.glob("*.md"), *PAGES]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) <= {target for target, _ in links(README)}
