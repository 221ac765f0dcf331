"""A plan as a comment on a pull request, and its exit status."""

import json

import pytest
from markdown_it import MarkdownIt

from hotplate.app.review import Review
from hotplate.cli.plan_markdown import plan_markdown
from tests.support.command import hotplate, hotplate_json, up, write
from tests.support.trees import VERSION, define
from tests.support.world import World

GITHUB_LIMIT = 65_536
DISK = define("OS::Cinder::Volume", size=1)
MARKUP = [
    "```",
    "````\n# LOUD",
    "</details><img src=LOUD>",
    "@LOUD",
    "[LOUD](x)",
    "\n/LOUD",
    "|LOUD",
]


def source(resources):
    return json.dumps({**VERSION, "resources": resources})


def markdown(tmp_path, resources, status=0):
    (main := tmp_path / "main.yaml").write_text(source(resources))
    arguments = "-t", main, "--sandbox", "--format", "markdown"
    return hotplate("plan", "demo", *arguments, status=status).stdout


def outside_fences(comment):
    return "\n".join(t.content for t in MarkdownIt().parse(comment) if t.type != "fence")


def test_the_exit_status_tells_whether_there_are_changes(tmp_path):
    main = write(tmp_path, "main.yaml", "resources: {a: {type: OS::Heat::RandomString}}")
    plan = "plan", "demo", "-t", main, "--sandbox", "--detailed-exitcode"
    hotplate(*plan, status=3)
    up(main)
    hotplate(*plan, status=0)
    hotplate("protect", "demo")
    hotplate(*plan, "--replace", "a", status=1)


def test_a_change_to_an_output_alone_counts_and_one_to_a_comment_does_not(tmp_path):
    main = write(tmp_path, "main.yaml", "outputs: {url: {value: one}}")
    plan = "plan", "demo", "-t", main, "--detailed-exitcode"
    up(main)
    write(tmp_path, "main.yaml", "outputs: {url: {value: one}}  # a comment")
    hotplate(*plan, status=0)
    write(tmp_path, "main.yaml", "outputs: {url: {value: two}}")
    assert "The output url changes." in hotplate(*plan, status=3).stdout


def test_a_plan_says_whether_it_has_looked_for_drift(tmp_path):
    up(write(tmp_path, "main.yaml", "resources: {}"))
    for arguments, looked in [([], False), (["--repair"], True)]:
        plan = "plan", "demo", "--existing", *arguments
        assert hotplate_json(*plan)["looked_for_drift"] is looked
        assert ("not looked for drift" in hotplate(*plan, "--format=markdown").stdout) is not looked


def test_users_text_stays_text(tmp_path):
    names = [each.replace("/", "") for each in MARKUP]
    (tmp_path / "main.yaml").write_text(source(dict.fromkeys(names, DISK)))
    up(tmp_path / "main.yaml")
    values = {f"r{n}": define("OS::Heat::Value", value=each) for n, each in enumerate(MARKUP)}
    for comment in markdown(tmp_path, values), markdown(tmp_path, {"a": define(MARKUP[1])}, 1):
        assert "LOUD" in comment and "LOUD" not in outside_fences(comment)


def test_a_huge_plan_fits_one_comment_with_its_losses_first(tmp_path):
    (tmp_path / "main.yaml").write_text(source({"zz_data": DISK}))
    up(tmp_path / "main.yaml")
    many = {f"r{n}": define("OS::Heat::Value", value="\N{SNOWMAN}" * 90) for n in range(800)}
    comment = markdown(tmp_path, many)
    assert GITHUB_LIMIT / 2 < len(comment.encode()) < GITHUB_LIMIT
    assert comment.index("delete zz_data") < comment.index("800 to create") < comment.index("r0")
    assert "--allow-data-loss zz_data" in comment
    assert "Left out for lack of room" in outside_fences(comment)


@pytest.mark.parametrize("stacks", [3, 2000])
def test_so_does_the_plan_of_any_number_of_stacks(tmp_path, stacks):
    world = World(tmp_path)
    world.deploy(source({"data": DISK}))
    prepared = world.prepare(source({"other": define("OS::Heat::None")}))
    comment = plan_markdown([(f"stack-{n}", prepared, Review()) for n in range(stacks)])
    assert len(comment.encode()) < GITHUB_LIMIT
    assert ("Left out" in comment) == (stacks > 3)
