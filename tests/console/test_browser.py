"""`hotplate ui`, in Chromium."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from random import Random

from playwright.sync_api import expect

from hotplate.app.stages.running import approved_stage
from hotplate.engine.runtime.cancellation import Stop
from tests.support.browser import card, misfits, page_at
from tests.support.projects import StageOnWorld, random_project

DOOMED = """\
heat_template_version: wallaby
resources:
  first: {type: OS::Heat::TestResource}
  gate: {type: OS::Heat::TestResource, depends_on: first}
  app: {type: app.yaml, depends_on: gate}
"""
APP = """\
heat_template_version: wallaby
resources:
  database:
    type: OS::Heat::TestResource
    properties: {fail: true}
"""
HOOK = "resource_registry: {resources: {gate: {hooks: pre-create}}}"
MARKUP = "<img src=x onerror=alert(1)>\"'&amp;"
CROWD = """\
heat_template_version: wallaby
resources:
  key: {type: OS::Heat::RandomString}
  workers:
    type: OS::Heat::ResourceGroup
    depends_on: key
    properties: {count: 10000, resource_def: {type: OS::Heat::None}}
"""


def test_it_follows_a_deployment_to_its_failure_and_its_cause(world, url):
    files = {"app.yaml": APP, "hook.yaml": HOOK}
    with page_at(url) as page, ThreadPoolExecutor() as pool:
        expect(page.get_by_text("There are no stacks yet")).to_be_visible()
        assert "token" not in page.url
        pool.submit(world.up, DOOMED, files=files, environments=["hook.yaml"])
        try:
            page.get_by_role("link", name="demo").click()
            top = page.get_by_label("Failures and waits")
            expect(top).to_contain_text("waits for the hook pre-create to be cleared")
            expect(card(page, "first")).to_have_accessible_name(re.compile("Create complete"))
            expect(card(page, "app")).to_have_accessible_name(re.compile("Not started"))
            expect(page.locator(".edge")).to_have_count(2)
            gate = world.rows()["gate"].serial
            world.engine.send(world.stack().id, "clear-hook", gate, "pre-create")
            expect(page.get_by_role("status")).to_have_text("Create failed")
        finally:
            world.engine.stop(Stop.CANCELLED)
        expect(card(page, "app")).to_have_accessible_name(re.compile("Create failed"))
        expect(card(page, "app/database")).to_have_count(0)

        top.get_by_role("link").click()
        details = page.get_by_label("Details")
        expect(details.locator(".cause")).to_have_text("ValueError: Test Resource failed database")
        expect(details.locator("figcaption")).to_have_text("app.yaml:3")
        expect(details.locator(".here")).to_have_text("database:")
        expect(card(page, "app/database")).to_be_in_viewport()

        page.reload()
        expect(details.locator(".here")).to_have_text("database:")

        page.get_by_role("link", name="Timeline").click()
        path = [
            "firstcreate",
            "gatepre-create hook",
            "gatecreate",
            "appcreate",
            "app/databasecreate",
        ]
        expect(page.locator(".step.critical .name")).to_have_text(path)


def test_markup_stays_text_in_every_view(world, url):
    template = {
        "heat_template_version": "wallaby",
        "resources": {MARKUP: {"type": "OS::Heat::TestResource", "properties": {"fail": True}}},
        "outputs": {MARKUP: {"value": f"<script>alert(2)</script>{MARKUP}"}},
    }
    world.up(json.dumps(template, indent=1))
    with page_at(url) as page:
        main = page.get_by_role("main")

        def shows(text):
            expect(main).to_contain_text(text)
            assert page.locator("body script, body img:not(.home img)").count() == 0

        shows(f"Test Resource failed {MARKUP}")
        page.get_by_role("link", name="demo").click()
        card(page, MARKUP).click()
        shows(f"Test Resource failed {MARKUP}")
        for tab, text in [
            ("Timeline", f"{MARKUP}create"),
            ("History", '+ "resources": { + "<img src=x'),
            ("Outputs", f"{MARKUP}<script>alert(2)</script>{MARKUP}"),
            ("Events", f"{MARKUP}Create in progress"),
        ]:
            page.get_by_label("Views").get_by_text(tab).click()
            shows(re.compile(r"\s*".join(map(re.escape, text.split()))))
        page.get_by_label("Views").get_by_text("Drift").click()
        page.get_by_role("button", name="Look for drift").click()
        shows("Everything is as the stack left it.")


def test_ten_thousand_resources_can_be_explored_by_keyboard(world, url):
    world.deploy(CROWD)
    with page_at(url) as page:
        keys = page.keyboard
        page.get_by_role("link", name="demo").press("Enter")
        expect(page.locator(".face")).to_have_count(2)
        card(page, "key").press("ArrowRight")
        expect(card(page, "workers")).to_be_focused()
        keys.press("Tab")
        keys.press("Enter")
        expect(page.get_by_text("Show more of the other 9,992")).to_be_visible()
        assert page.locator("body *").count() < 300

        keys.press("/")
        keys.type("workers/7311")
        keys.press("Enter")
        expect(card(page, "workers/7311")).to_be_focused()
        expect(page.get_by_label("Details").locator("figcaption")).to_have_text("main.yaml:4")
        keys.press("Escape")
        expect(page.get_by_label("Details")).to_have_count(0)

        page.locator(".mosaic").click(position={"x": 1, "y": 1})
        expect(page.get_by_role("heading", name="workers/0")).to_be_visible()
        keys.press("2")
        expect(page.get_by_text("10,002 steps")).to_be_visible()
        expect(page.locator(".step")).to_have_count(200)
        page.get_by_role("button", name="Show more steps").press("Enter")
        expect(page.locator(".step")).to_have_count(800)

        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 23)")
        page.get_by_label("Theme: system").press("Enter")
        expect(page.locator("body")).to_have_css("background-color", "rgb(248, 248, 246)")


def test_the_stacks_of_a_stage_are_listed_with_what_they_read(world, url):
    stage, project = StageOnWorld(world), random_project(Random(0))
    project["b"]["reads"]["label"] = "a"
    stage.run(approved_stage(stage.plan(project, ["a", "b"])))
    world.deploy("heat_template_version: wallaby")
    with page_at(url) as page:
        listed = page.locator("section", has=page.get_by_role("heading", name="Stage test"))
        expect(listed.get_by_role("link")).to_have_text(["test-b", "test-a"])
        expect(listed).to_contain_text("given_label ← test-a.label")
        expect(page.get_by_role("link", name="demo")).to_be_visible()
        page.set_viewport_size({"width": 375, "height": 760})
        assert misfits(page) == []
        listed.get_by_role("link", name="test-b").click()
        page.get_by_role("link", name="Stage").click()
        expect(page.locator(".edge")).to_have_count(1)
        expect(page.get_by_role("row", name="given_label")).to_contain_text("test-a")
        card(page, "test-a").click()
        expect(page.get_by_role("heading", name="test-a")).to_be_visible()
