"""`hotplate graph`, of templates and of stacks."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import card, page_at
from tests.support.command import hotplate, hotplate_json
from tests.support.needs import need

EXAMPLE = Path(__file__).parents[2] / "examples/web-cluster/main.yaml"
AWKWARD = 'a"b\\N <!--<img src=x onerror=alert(1)> &lt; `c` %%{init}%% é\nend'
SMALL = """\
heat_template_version: wallaby
parameters:
  count: {type: number, default: 1}
resources:
  key: {type: OS::Heat::RandomString}
  group:
    type: OS::Heat::ResourceGroup
    depends_on: key
    properties: {count: {get_param: count}, resource_def: {type: OS::Heat::None}}
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    return tmp_path / "small.yaml"


@pytest.fixture
def awkward(tmp_path):
    resources = {
        AWKWARD: {"type": "small.yaml"},
        "later": {"type": "OS::Heat::None", "depends_on": AWKWARD},
    }
    (tmp_path / "small.yaml").write_text(SMALL)
    path = tmp_path / "awkward.yaml"
    path.write_text(json.dumps({"heat_template_version": "wallaby", "resources": resources}))
    return path


def edges(box, above=""):
    """Each address, with the siblings that it waits for."""
    found = {}
    for each in box.get("inside", ()):
        found[above + each["name"]] = sorted(each.get("after", ()))
        found |= edges(each, f"{above}{each['name']}/")
    return found


def test_a_stack_and_its_template_give_the_same_picture():
    hotplate("up", "web", "-t", EXAMPLE, "-P", "count=2", "--sandbox", "--yes")
    written = edges(hotplate_json("graph", EXAMPLE, "-P", "count=2"))
    assert written == edges(hotplate_json("graph", "web"))
    assert written["uplink"] == ["router", "subnet"]
    assert written["web/1/server"] == ["content", "port", "setup"]


def test_mermaid(small):
    assert hotplate("graph", small).stdout.splitlines()[:-1] == [
        "flowchart LR",
        '  r_0["key<br>OS::Heat::RandomString"]:::written',
        '  subgraph r_1["group - OS::Heat::ResourceGroup"]',
        "    direction LR",
        '    r_1_0["0<br>OS::Heat::None"]:::written',
        "  end",
        "  style r_1 fill:#ffffff,stroke:#8c8f98,color:#1d1f24",
        "  r_0 --> r_1",
    ]


def test_a_name_stays_text_in_mermaid(awkward):
    line = hotplate("graph", awkward).stdout.splitlines()[1]
    label = line.removeprefix('  subgraph r_0["').removesuffix('"]')
    assert label.startswith("a#34;b#92;N #60;") and not set(label) & set('"<>&`%{\\')


def test_graphviz_draws_the_dot_with_its_names_as_they_are(awkward):
    need(shutil.which("dot"), "there is no Graphviz `dot` on PATH")
    source = hotplate("graph", awkward, "--format", "dot").stdout
    drawn = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, text=True)
    assert (drawn.returncode, drawn.stderr) == (0, "")
    picture = json.loads(drawn.stdout)
    texts = [op.get("text") for each in picture["objects"] for op in each.get("_ldraw_", ())]
    assert AWKWARD.replace("\n", " ") in texts
    assert len(picture["edges"]) == 2


def test_large_groups_are_abridged_unless_all_is_asked_for(small):
    hotplate("up", "many", "-t", small, "-P", "count=40", "--sandbox", "--yes")
    short = hotplate("graph", "many").stdout
    assert short.count("OS::Heat::None") == 3 and "3 of 40 members shown" in short
    assert hotplate("graph", "many", "--all").stdout.count("OS::Heat::None") == 40
    assert "samples of 40 members" in hotplate("graph", small, "-P", "count=40").stdout


def test_the_html_file_stands_alone(awkward, tmp_path):
    path = tmp_path / "picture.html"
    path.write_text(hotplate("graph", awkward, "--format", "html").stdout)
    with page_at(path.as_uri()) as page:
        expect(page.locator(".edge")).to_have_count(1)
        expect(card(page, AWKWARD)).to_contain_text(AWKWARD)
        page.get_by_text("3 resources").click()
        expect(card(page, f"{AWKWARD}/key")).to_have_css("display", "grid")
        assert page.locator("img").count() == 0


def test_what_cannot_be_drawn_is_refused_plainly(small, tmp_path):
    assert "there is no stack nothing" in hotplate("graph", "nothing", status=1).stderr
    assert "cannot read the template" in hotplate("graph", "nothing.yaml", status=2).stderr
    (tmp_path / "broken.yaml").write_text("resources: [\n")
    assert "broken.yaml:" in hotplate("graph", tmp_path / "broken.yaml", status=1).stderr
    hotplate("up", "one", "-t", small, "--sandbox", "--yes")
    assert "only a template" in hotplate("graph", "one", "-P", "count=2", status=2).stderr
