"""The console's History masks a value by where it came from, and not by its text."""

import pytest

from hotplate.engine.workspace import Workspace
from tests.support.command import up, write
from tests.support.console import Visitor


@pytest.fixture
def difference():
    """Gives the changed lines of each file between two revisions."""

    def get(old, new):
        with Workspace.from_environment() as workspace:
            visitor = Visitor(workspace)
            path = f"/api/stacks/{workspace.engine.stack('demo').id}/difference"
            reply = visitor.get(path, params={"old": old, "new": new}, headers=visitor.session)
        return {each["name"]: each["lines"] for each in reply.json()["files"]}

    return get


def test_a_number_is_shown_although_a_hidden_value_holds_it(tmp_path, difference):
    text = """
    parameters: {limits: {type: json, hidden: true}}
    resources:
      pool:
        type: OS::Heat::ResourceGroup
        properties:
          count: 2
          resource_def: {type: OS::Heat::None}
    """
    for count in ("count: 2", "count: 4"):
        main = write(tmp_path, "main.yaml", text.replace("count: 2", count))
        up(main, '-Plimits={"low": 2, "high": 4}')
    (lines,) = difference(1, 2).values()
    assert {"-      count: 2", "+      count: 4"} <= {*lines}


def test_a_file_that_is_given_to_a_hidden_parameter_is_masked(tmp_path, difference):
    write(tmp_path, "host.yaml", "parameters: {key: {type: string, hidden: true}}")
    text = "resources: {host: {type: host.yaml, properties: {key: {get_file: key.pem}}}}"
    for key in ("FIRSTKEY\nFIRSTLINE\n", "OTHERKEY\nOTHERLINE\n"):
        (tmp_path / "key.pem").write_text(key)
        up(write(tmp_path, "main.yaml", text))
    for shown in (str(difference(0, 1)), str(difference(1, 2))):
        assert "key.pem" in shown and "FIRST" not in shown and "OTHER" not in shown
