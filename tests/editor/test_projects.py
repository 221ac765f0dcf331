"""The language server follows a project's inputs from stack to stack."""

SOURCE = "heat_template_version: wallaby\noutputs:\n  names: {value: [a, b]}\n"
READER = "heat_template_version: wallaby\nparameters:\n  names: {type: comma_delimited_list}\n"
PROJECT = """\
stages.dev.sandbox = true
stacks.source.template = "source.yaml"
stacks.reader.template = "reader.yaml"
stacks.reader.inputs.names.output = "source.names"
"""


def places(findings):
    return [(each["code"], each["range"]["start"]["line"] + 1) for each in findings]


def test_an_unsaved_template_marks_the_input_that_it_breaks(editor):
    editor.save({"source.yaml": SOURCE, "reader.yaml": READER, "hotplate.toml": PROJECT})
    editor.type("source.yaml", SOURCE.replace("names", "words"))
    assert places(editor.wait_for("hotplate.toml", 1)) == [("unknown-output", 4)]
    editor.type("source.yaml", SOURCE)
    editor.wait_for("hotplate.toml", 0)
    editor.type("reader.yaml", READER.replace("comma_delimited_list", "number"))
    assert places(editor.wait_for("hotplate.toml", 1)) == [("parameter-value", 4)]


def test_the_open_project_file_is_checked_as_it_is_typed(editor):
    editor.save({"source.yaml": SOURCE, "reader.yaml": READER, "hotplate.toml": PROJECT})
    editor.type("hotplate.toml", PROJECT.replace("reader.template", "reader.templte"))
    [found] = editor.wait_for("hotplate.toml", 1)
    assert "templte" in found["message"]
    assert found["range"]["start"]["line"] + 1 == 3
