"""Asks every command, console view and API route about one stack, and keeps what they say.

Each is discovered from hotplate's own tables, and its arguments are filled by name.
"""

import itertools
import json
import re
import shutil
from typing import NamedTuple

import click

from hotplate import cli
from hotplate.app.workspace import Workspace
from hotplate.console import app
from hotplate.server.api.routing import Role
from hotplate.server.app import ROUTES
from tests.secrets.oracle import text_in
from tests.server.api.test_security import Tokens
from tests.support.api_templates import EMPTY
from tests.support.command import hotplate, hotplate_json
from tests.support.console import Visitor
from tests.support.serving import Api, links, serving

NOT_RUN = {
    "serve": "it never returns; `ask_api` asks its routes",
    "worker": "it never returns",
    "ui": "it never returns; `ask_console` asks its routes",
    "lsp": "it never returns",
    "import": "it needs Heat",
}
# "Where secrets can be read", in docs/secrets.md.
GIVE_OUTPUTS = {"outputs", "inventory"}
GIVE_OUTPUTS_IN_JSON = {"show", "up", "down", "rollback", "scale"}
_ALWAYS = {"yes": ["--yes"], "allow_data_loss": ["--allow-data-loss", "*"]}
_SHOW_MORE = {"full", "whole", "repair"}
# By the end of a route's path, what makes it say the most.
_QUERIES = {
    "stacks": {"show_nested": True},
    "resources": {"nested_depth": 5, "with_detail": True},
    "events": {"nested_depth": 5},
}
_BODIES = {"actions": {"suspend": None}, "preview": {"stack_name": "other", "template": EMPTY}}


class Answer(NamedTuple):
    surface: str
    request: str
    text: str
    answered: bool  # it was not refused as a wrong call, or for want of its subject


def run(command, *args, home=None):
    """One command's answer, without what it is allowed to give."""
    env = {"HOTPLATE_HOME": str(home)} if home else None
    result = hotplate(*command.split(), *args, status=None, env=env)
    stdout = "" if command in GIVE_OUTPUTS else result.stdout
    if command in GIVE_OUTPUTS_IN_JSON and "json" in args and stdout:
        report = json.loads(stdout)
        for name in report.get("secret_outputs", ()):
            report["outputs"].pop(name, None)
        stdout = json.dumps(report)
    request = " ".join([command, *(each for each in map(str, args) if each.isalpha())])
    answered = result.exit_code == 0 or (result.exit_code == 1 and bool(result.stdout))
    return Answer(command, request, stdout + result.stderr, answered)


def commands(group=cli.hotplate, path=()):
    """Each command that can be run, with its full name."""
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        elif name not in NOT_RUN:
            yield " ".join((*path, name)), command


def _calls(name, command, values, template, inputs):
    """The command's argument lists: one for each format, and for each value of an argument."""
    choices = []
    for each in command.params:
        flag = [] if isinstance(each, click.Argument) else each.opts[:1]
        if each.name == "select":  # its errors would keep any other command from its work
            choices.append([["--select", "security"] if name == "check" else []])
        elif isinstance(each.type, click.Choice) and (flag or each.required):
            choices.append([[*flag, choice] for choice in each.type.choices])
        elif each.name in _ALWAYS:
            choices.append([_ALWAYS[each.name]])
        elif each.name == "sandbox" and name == "generate":  # it has no stack to name its cloud
            choices.append([flag])
        elif each.name == "template":
            choices.append([[*flag, template]])
        elif each.name == "parameters":
            choices.append([inputs])
        elif each.required or (each.name in ("name", "paths") and name != "types"):
            assert each.name in values, f"give `ask_commands` a value for {each.name} of `{name}`"
            choices.append([[*flag, values[each.name]]])
    calls = [[*itertools.chain(*parts)] for parts in itertools.product(*choices)]
    more = [each.opts[0] for each in command.params if each.name in _SHOW_MORE]
    if "subject" in (each.name for each in command.params):  # a template, or else a stack
        return calls + [[values["name"], *call[-2:], *more] for call in calls]
    return [call + more for call in calls] + (calls[:1] if "--full" in more else [])


def ask_commands(home, template, inputs, choose):
    """Each call has a copy of the home, so that none finds the stack deleted by another.

    `choose` is given the names of a command's parameters and its calls, and returns those to make.
    """
    scratch, key = home.with_name("scratch"), home.with_name("new-key")
    key.write_bytes(b"n" * 32)
    plan = home / "saved.plan"
    yield run("plan", "demo", "-t", template, *inputs, "--out", plan, home=home)
    values = {
        **dict.fromkeys(["paths", "subject"], template),
        **dict.fromkeys(["address", "old"], "server"),
        "name": "demo",
        "new": "renamed",
        "group": "pool",
        "count": 2,
        "which": hotplate_json("snapshot", "list", "demo")[0]["id"],
        "id": "private",
        "new_key": key,
        "url": scratch / "copy",
        "file": plan,
        "folder": scratch / "exported",
    }
    for name, command in commands():
        calls = _calls(name, command, values, template, inputs)
        for args in choose({each.name for each in command.params}, calls):
            shutil.copytree(home, scratch)
            yield run(name, *args, home=scratch)
            yield from read_files(scratch, f"after {name}")
            shutil.rmtree(scratch)


def read_files(home, when):
    """The sandbox's file is the cloud, which holds what it is given."""
    for file in home.rglob("*"):
        if file.is_file() and not file.name.startswith("sandbox.db"):
            yield Answer(file.name, f"{file.name} {when}", text_in(file.read_bytes()), True)


def ask_console(home):
    with Workspace(home) as workspace:
        visitor, store = Visitor(workspace), workspace.store
        stack = workspace.engine.stack("demo")
        last = range(1, stack.operation + 1)
        revisions = sorted({0, *(each.revision for each in store.operations(stack.id))})
        queries = {
            "resource": [{"at": str(row.address)} for row in store.rows(stack.id)]
            + [
                {"at": str(row.address), "operation": last[-1]} for row in store.rows(stack.id)[::3]
            ],
            "timeline": [{"operation": number} for number in last],
            "difference": [{"old": a, "new": b} for a, b in itertools.combinations(revisions, 2)],
        }
        router = app.create_console(workspace, visitor.tokens)._app
        for route in (each for each in router.routes if hasattr(each, "endpoint")):
            for view in app._VIEWS if "{view}" in route.path else [""]:
                path = _filled(route.path, {"id": stack.id, "view": view})
                for query in queries.get(view, [{}]):
                    reply = visitor.get(path, params=query, headers=visitor.session)
                    surface = f"console {view or path}"
                    yield Answer(surface, f"{surface} {query}", reply.text, reply.is_success)


def _filled(path, values):
    def value(found):
        assert found[1] in values, f"give a value for {found[1]} in {path}"
        return values[found[1]]

    return re.sub(r"\{(\w+)(?::\w+)?\}", value, path)


def ask_api(home):
    """As a reader, about the stack, each stack inside it, and each of their parts."""
    with serving(home, authority=Tokens) as service:
        api = Api(service.config.url, "sandbox", "auditor|sandbox|reader")
        subjects, asked = list(_subjects(api)), set()
        for route, values in itertools.product(ROUTES, subjects):
            # A reader is refused a change before its subject is looked at.
            is_refused = route.role in (Role.MEMBER, Role.ADMIN)
            path = _filled(route.path, subjects[0] if is_refused else subjects[0] | values)
            if (route.method, path) in asked:
                continue
            asked.add((route.method, path))
            end = path.rpartition("/")[2]
            body = None if route.method == "GET" else _BODIES.get(end, {})
            reply = api.call(route.method, path, body, **_QUERIES.get(end, {}))
            text, surface = f"{reply.headers}\n{reply.text}", f"{route.method} {route.path}"
            may_refuse = is_refused or route.method != "GET"
            answered = reply.status_code < 400 or (reply.status_code == 403 and may_refuse)
            yield Answer(surface, f"{route.method} {path}", text, answered)
        # While the database is open, its write-ahead log is there too.
        yield from read_files(home, "while it is served")


def _subjects(api):
    """The values for a route's path. The first has them all, and each other replaces some."""
    (stack,) = api.get("/stacks")["stacks"]
    url = f"/stacks/demo/{stack['id']}"
    events = api.get(f"{url}/resources/server/events")["events"]
    snapshots = api.get(f"{url}/snapshots")["snapshots"]
    yield {
        "stack_name": "demo",
        "stack_id": stack["id"],
        "arn": f"openstack:heat::sandbox:stacks/demo/{stack['id']}",
        "resource_name": "server",
        "event_id": events[-1]["id"],
        "snapshot_id": snapshots[0]["id"] if snapshots else "none",
        "server_id": "elsewhere",
        "type_name": "OS::Heat::None",
        "template_version": "heat_template_version.wallaby",
        **dict.fromkeys(["output_key", "config_id", "deployment_id"], "none"),
    }
    for each in api.get(f"{url}/resources", nested_depth=9)["resources"]:
        name, id = links(each)["stack"].split("/")[-2:]
        yield {"stack_name": name, "stack_id": id, "resource_name": each["resource_name"]}
    for each in api.get(f"{url}/outputs")["outputs"]:
        yield {"output_key": each["output_key"]}
    for kind in ("config", "deployment"):
        for each in api.get(f"/software_{kind}s")[f"software_{kind}s"]:
            yield {f"{kind}_id": each["id"]}
