"""`-e`, `-P` and `--parameter-file`, as people give them."""

import json
import os
from contextlib import contextmanager

import pytest

from tests.support.command import hotplate, hotplate_json, write

TEMPLATE = """
    parameters:
      name: {type: string, default: ""}
      names: {type: comma_delimited_list, default: ""}
      size: {type: number, default: 0}
      data: {type: json, default: {}}
      token: {type: string, default: "", hidden: true}
      passed_on: {type: string, default: ""}
    resources:
      child: {type: child.yaml, properties: {key: {get_param: passed_on}}}
    outputs:
      name: {value: {get_param: name}}
      names: {value: {get_param: names}}
    """


@pytest.fixture
def template(tmp_path):
    write(tmp_path, "child.yaml", "parameters: {key: {type: string, hidden: true}}")
    return write(tmp_path, "main.yaml", TEMPLATE)


def deploy(template, *options):
    """The outputs, and the notes."""
    result = hotplate("up", "s", "-t", template, "--sandbox", "-y", "--format", "json", *options)
    notes = [line for line in result.stderr.splitlines() if line.startswith("note: ")]
    return json.loads(result.stdout)["outputs"], notes


def test_a_repeated_key_makes_a_list_for_a_list_parameter(template):
    outputs, notes = deploy(template, "-Pnames=a,b", "-Pnames=c", "-Pname=same", "-Pname=same")
    assert (outputs, notes) == ({"name": "same", "names": ["a,b", "c"]}, [])


def test_a_repeated_key_makes_a_list_for_a_parameter_of_the_stored_template(template):
    deploy(template)
    updated = hotplate_json("up", "s", "--existing", "-y", "-Pnames=a", "-Pnames=b")
    assert updated["outputs"]["names"] == ["a", "b"]


def test_another_parameter_takes_the_last_value_and_a_note_names_the_others(template):
    outputs, (note,) = deploy(template, "-Pname=first", "-Pname=second")
    assert outputs["name"] == "second"
    assert note.endswith('dropped "first"')


@pytest.mark.parametrize("key", ["token", "passed_on"])
def test_the_note_quotes_no_secret(template, key):
    _, (note,) = deploy(template, f"-P{key}=hunter2", f"-P{key}=hunter3")
    assert key in note
    assert "hunter" not in note


def test_a_semicolon_does_not_separate_parameters_and_a_note_says_so(template):
    outputs, (note,) = deploy(template, "-Pname=a;size=2;other=3")
    assert outputs["name"] == "a;size=2;other=3"
    assert "`;size=`" in note


def test_a_repeated_file_is_noted(template, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).write_text(name)
    files = (f"--parameter-file=name={tmp_path / name}" for name in ("one", "two"))
    outputs, (note,) = deploy(template, *files)
    assert outputs["name"] == "two"
    assert note.endswith("/one")


@pytest.mark.parametrize(
    ("saved", "value", "said"),
    [
        ("é\r\nb".encode("utf-8-sig"), "é\nb", None),
        ("é\r\nb\r\n".encode("utf-16"), "é\nb\n", None),
        ("é\nb".encode("utf-16-le"), "é\nb", "is read as UTF-16-LE"),
        (b"hunter2\r\n", "hunter2\n", "ends with a line break"),
        (b"", "", "is empty"),
        (b"\x89PNG", "iVBORw==\n", "in base64"),
    ],
)
def test_a_parameter_file_is_its_text_or_else_base64(template, tmp_path, saved, value, said):
    (tmp_path / "value").write_bytes(saved)
    outputs, notes = deploy(template, f"--parameter-file=name={tmp_path / 'value'}")
    assert outputs["name"] == value
    assert [said in each for each in notes] == ([True] if said else [])


def test_a_file_of_broken_json_is_refused_at_its_line(template, tmp_path):
    (tmp_path / "data").write_text('{\n  "a": 1\n  "b": 2\n}')
    result = hotplate("check", template, f"--parameter-file=data={tmp_path / 'data'}", status=1)
    assert "line 3, column 3" in result.stdout


def test_an_empty_environment_is_noted(template, tmp_path):
    (tmp_path / "env.yaml").touch()
    _, (note,) = deploy(template, "-e", tmp_path / "env.yaml")
    assert note.endswith("env.yaml is empty")


@contextmanager
def piped(text):
    """As a shell's `<(...)` gives it."""
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as file:
        file.write(text)
    try:
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)


def test_a_pipe_serves_every_pass_of_a_check(template):
    with piped("parameters: {size: many}") as pipe:
        assert (
            "must be a number" in hotplate("check", template, "--fix", "-e", pipe, status=1).stdout
        )


def test_an_empty_pipe_is_no_password(template):
    with piped("") as pipe:
        result = hotplate("check", template, f"--parameter-file=token={pipe}", status=2)
    assert "closed empty" in result.stderr
