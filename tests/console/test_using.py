"""Searching, going back, keys and narrow screens, in Chromium."""

import re

from playwright.sync_api import expect

from hotplate.app import lifecycle
from hotplate.app.scale import prepare_resize
from tests.support.browser import card, misfits, page_at

FAILURES = """\
heat_template_version: wallaby
resources:
  workers:
    type: OS::Heat::ResourceGroup
    properties:
      count: 60
      resource_def: {type: OS::Heat::TestResource, properties: {fail: true, wait_secs: 1}}
  Übergröße: {type: OS::Heat::None}
  later: {type: OS::Heat::None, depends_on: workers}
"""
SHOP = """\
heat_template_version: wallaby
parameters:
  options: {type: json, default: {debug: 0}}
resources:
  private_network_of_the_shop: {type: OS::Neutron::Net, properties: {name: before}}
  gate: {type: OS::Heat::TestResource}
  application_servers:
    type: OS::Heat::ResourceGroup
    properties: {count: 1, resource_def: {type: OS::Heat::None}}
outputs:
  the_identifier_of_the_private_network: {value: {get_resource: private_network_of_the_shop}}
"""


def drift(world):
    path = f"/networks/{world.ids()['private_network_of_the_shop']}"
    world.ask("put", "network", path, {"network": {"name": "after"}})


def test_everything_can_be_found_and_reached(world, url):
    world.up(FAILURES)
    with page_at(url) as page:
        page.get_by_role("link", name="demo").click()
        finder, matches = page.get_by_label("Find a resource"), page.get_by_role("option")
        for words, address in [
            ("not started", "later"),
            ("complete", "Übergröße"),
            ("ÜBERGRÖSSE", "Übergröße"),
        ]:
            finder.fill(words)
            expect(matches.locator("b")).to_have_text([address])
        finder.fill("workers/")
        page.get_by_role("button", name="Show more", exact=True).click()
        expect(matches).to_have_count(60)

        for _ in range(2):
            finder.fill("workers/59")
            finder.press("Enter")
            expect(card(page, "workers/59")).to_be_focused()
            page.get_by_label("Inside workers").click()
            expect(card(page, "workers/59")).to_have_count(0)

        failures = page.get_by_label("Failures and waits").get_by_role("link")
        for _ in range(2):
            failures.first.click()
            expect(card(page, "workers/0")).to_be_focused()
            page.get_by_label("Inside workers").click()
            expect(card(page, "workers/0")).to_have_count(0)
        for count in (32, 60):
            page.get_by_role("button", name="Show more failures").click()
            expect(failures).to_have_count(count)
        expect(page.get_by_role("button", name="Show more failures")).to_have_count(0)

        page.keyboard.press("5")
        page.get_by_label("Filter events").fill("übergrösse complete")
        expect(page.locator("tbody tr")).to_have_text([re.compile("Übergröße")])


def test_back_keys_and_old_urls_lose_nothing(world, url):
    world.deploy(SHOP)
    drift(world)
    with page_at(url) as page:
        main, keys = page.get_by_role("main"), page.keyboard
        page.get_by_role("link", name="demo").click()
        page.get_by_label("Inside application_servers").click()
        keys.press("6")
        page.get_by_role("button", name="Look for drift").click()
        main.get_by_role("link", name="private_network_of_the_shop").click()
        expect(card(page, "application_servers/0")).to_be_visible()
        page.go_back()
        expect(main).to_contain_text("it was changed outside the stack: name")

        keys.press("5")
        page.get_by_label("Filter events").press_sequentially("servers/0")
        expect(page.locator("tbody tr")).to_have_count(2)
        main.get_by_role("link").first.click()
        expect(page.get_by_label("Details")).to_be_visible()
        page.go_back()
        expect(page.get_by_label("Filter events")).to_have_value("servers/0")

        keys.press("2")
        for control in ("Only the critical path", "Operation"):
            page.get_by_label("Only the critical path").check()
            page.get_by_label(control).press("4")
            expect(main).to_contain_text("the_identifier")
            page.go_back()
            expect(page.get_by_label("Only the critical path")).to_be_checked()

        for old in (url, url.partition("=")[0] + "=of-an-earlier-console"):
            with page.context.new_page() as other:
                other.goto(old)
                expect(other.get_by_role("link", name="demo")).to_be_visible()
        page.reload()
        expect(page.get_by_role("status")).to_have_text("Create complete")


def test_history_outputs_and_the_list_tell_what_has_happened(world, url):
    world.deploy(SHOP)
    world.deploy(SHOP, {"options": {"debug": False}})
    _, resize = prepare_resize(
        world.engine, world.stack(), world.transport, "application_servers", 3
    )
    world.apply(resize)
    lifecycle.set_protection(world.store, world.stack(), ["gate"], protects=True)
    with world.store.database.writing() as connection:
        world.engine.submit(connection, world.prepare(SHOP, name="orphan"))
    with page_at(url) as page:
        main = page.get_by_role("main")
        expect(page.get_by_role("row", name="orphan")).to_contain_text("Create not running")
        page.get_by_role("link", name="orphan").click()
        page.get_by_role("link", name="Outputs").click()
        expect(page.get_by_role("row", name="the_identifier")).to_contain_text("Not known until")

        page.get_by_label("All stacks").click()
        page.get_by_role("link", name="demo Protected: gate").click()
        expect(main.get_by_role("img", name="Protected")).to_have_count(1)
        card(page, "gate").click()
        expect(page.get_by_label("Details")).to_contain_text("Protected from")
        page.keyboard.press("3")
        expect(main).to_contain_text("Scale application_servers to 3.")
        page.locator(".operations a").nth(1).click()
        expect(page.locator("td pre")).to_have_text(['{ "debug": 0 }', '{ "debug": false }'])


def test_every_view_fits_a_narrow_screen(world, url):
    world.deploy(SHOP)
    failing = SHOP.replace("TestResource}", "TestResource, properties: {fail: true}}")
    world.up(failing, {"options": {"debug": 1}})
    drift(world)
    with page_at(url) as page:

        def fits(text):
            expect(page.get_by_role("main").get_by_text(text).first).to_be_visible()
            for width in (700, 375):
                page.set_viewport_size({"width": width, "height": 760})
                assert misfits(page) == [], (text, width)

        fits("Test Resource failed")
        page.get_by_role("link", name="demo").click()
        page.get_by_text("Show the cause").click()
        fits("Latest events")
        for key, text in enumerate(["^update$", "debug", "the_identifier", "Test Resource"], 2):
            page.keyboard.press(str(key))
            fits(re.compile(text))
        page.keyboard.press("6")
        page.get_by_role("button", name="Look for drift").click()
        fits("after")
