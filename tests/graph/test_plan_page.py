"""`show-plan --format html`."""

import json
import re
import shutil

from playwright.sync_api import expect

from tests.support.browser import card, misfits, page_at
from tests.support.command import ROOT, hotplate, up

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;"
SCRIPT = "</script><script>alert(2)</script><!--"


def volume():
    return {"type": "OS::Cinder::Volume", "properties": {"size": 1}}


def written(folder, disks, **resources):
    group = {"count": disks, "resource_def": volume()}
    resources["disks"] = {"type": "OS::Heat::ResourceGroup", "properties": group}
    resources["net"] = {"type": "OS::Neutron::Net"}
    parameters = {"password": {"type": "string", "hidden": True, "default": f"swordfish{disks}"}}
    template = {"heat_template_version": "wallaby", "parameters": parameters}
    (folder / "main.yaml").write_text(json.dumps(template | {"resources": resources}))
    return folder / "main.yaml"


def value(text, **more):
    joined = {"list_join": [" ", [text, {"get_param": "password"}]]}
    return {"type": "OS::Heat::Value", "properties": {"value": joined}, **more}


def page_of(plan):
    path = plan.with_suffix(".html")
    path.write_text(hotplate("show-plan", plan, "--format", "html").stdout)
    return path


def conditions(box, above=""):
    found = {}
    for each in box.get("inside", ()):
        found[above + each["name"]] = each["condition"]
        found |= conditions(each, f"{above}{each['name']}/")
    return found


def test_a_plan_is_drawn_on_the_graph_with_its_losses_marked(tmp_path):
    up(written(tmp_path, 20, note=value("old"), **{MARKUP: volume()}))
    changed = written(tmp_path, 19, note=value(SCRIPT), added=value("new", depends_on="net"))
    hotplate("plan", "demo", "-t", changed, "--out", tmp_path / "saved")
    path = page_of(tmp_path / "saved")
    assert "swordfish" not in path.read_text()
    with page_at(path.as_uri()) as page:
        details = page.get_by_label("Details")
        expect(details).to_contain_text("DATA WILL BE LOST in 2 resources")
        expect(page.get_by_label("Losses").locator("b")).to_have_count(2)
        assert set(page.locator(".card.loss b").all_inner_texts()) == {MARKUP, "19"}
        expect(page.locator(".card.create b")).to_have_text("added")
        expect(page.locator(".card.keep", has=card(page, "net"))).to_be_visible()
        expect(page.locator(".edge")).to_have_count(1)
        card(page, "note").click()
        expect(details).to_contain_text(f"{SCRIPT} ******")
        page.get_by_label("Losses").get_by_text(MARKUP).click()
        expect(details).to_contain_text(f"- delete {MARKUP}  OS::Cinder::Volume  LOSES DATA")
        assert page.locator("img").count() == 0
        page.set_viewport_size({"width": 375, "height": 760})
        assert misfits(page) == []


def test_the_stacks_of_a_stage_are_drawn_with_their_links(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/shop", tmp_path / "shop"))
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    hotplate("plan", "--stage", "dev", "--out", tmp_path / "saved")
    text = page_of(tmp_path / "saved").read_text()
    data = json.loads(re.search(r'id="data">(.*?)</script>', text)[1])
    stacks = data["picture"]["inside"]
    assert {each["name"]: each.get("after") for each in stacks} == {
        "network": None,
        "app": ["network"],
    }
    drawn = conditions(data["picture"])
    assert "app/web/0/port" in drawn and set(drawn.values()) == {"create"}
    assert drawn.keys() == data["details"].keys() and "swordfish" not in text
