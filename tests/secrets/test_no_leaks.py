"""Random trees full of secrets fail in each way, and nothing that hotplate says or keeps has one.

HOTPLATE_TEST_SECRET_TREES is the number of trees for each way of failing.
"""

import json
import logging
import os
import random
from base64 import b64encode
from contextlib import closing
from html import escape
from urllib.parse import quote

import pytest

from hotplate.cloud.port import Request, Response
from hotplate.cloud.sandbox import Sandbox, open_sandbox
from hotplate.masking import Masker
from tests.secrets import surfaces
from tests.secrets.oracle import leaks
from tests.secrets.planting import GENERATED, Tree
from tests.support.command import hotplate_json, spawn, until

TREES = int(os.environ.get("HOTPLATE_TEST_SECRET_TREES", "1"))
QUOTINGS = [
    str,
    repr,
    json.dumps,
    escape,
    quote,
    lambda text: b64encode(text.encode()).decode(),
    lambda text: b64encode(f"login:{text}".encode()).decode(),
]


class Story:
    """The life of one stack: its secrets, and all that was said about it."""

    def __init__(self, folder, seed, monkeypatch):
        self.folder, self.home, self.seed = folder, folder / "home", seed
        self.monkeypatch, self.random = monkeypatch, random.Random(seed)
        self.secrets, self.answers = [], []
        self.is_refused = False  # so only a command that is given the files can know their secrets
        self.would_wait = False  # for a guest, if it were deployed again
        monkeypatch.setenv("HOTPLATE_HOME", str(self.home))
        self.write(edition=1)
        self.up(expect="demo: CREATE_COMPLETE")
        self.run("snapshot create", "demo", expect="SNAPSHOT_COMPLETE")

    def write(self, edition, fault=None):
        self.tree = Tree(self.folder, self.seed, edition, fault)
        self.is_refused = fault is not None
        self.secrets += self.tree.secrets
        self.template, self.inputs = self.tree.write()

    def run(self, command, *args, expect):
        self.answers.append(answer := surfaces.run(command, *args))
        assert expect in answer.text, answer.text

    @property
    def up_arguments(self):
        consent = ["--yes", "--allow-data-loss", "*"]
        return ["demo", "-t", self.template, *self.inputs, "--sandbox", *consent]

    def up(self, *args, expect):
        self.run("up", *self.up_arguments, *args, expect=expect)
        outputs = hotplate_json("outputs", "demo")
        for name in filter(outputs.get, GENERATED):
            # The first half of a key or a token is public, and the last line of a key is a label.
            text = outputs[name].partition("-----END")[0]
            self.secrets.append((name, text[len(text) // 2 :]))

    def quoted(self, texts):
        """As a cloud or a script might repeat them."""
        return "\n".join(f"got {self.random.choice(QUOTINGS)(text)} here" for text in texts)

    def break_cloud(self):
        """From now on, it refuses every request that holds a secret of the present edition."""
        handle, secrets = Sandbox.handle, [secret for _, secret in self.tree.secrets]

        def refuse(sandbox, request):
            sent = json.dumps([request.json, request.path, str(request.data)])
            held = [each for each in secrets if json.dumps(each)[1:-1] in sent]
            if request.method in ("POST", "PUT", "PATCH") and held:
                said = f"out of order: {self.quoted(held)} in {request.json}"
                return Response(400, {"error": {"message": said}})
            return handle(sandbox, request)

        self.monkeypatch.setattr(Sandbox, "handle", refuse)

    def ask(self, turn):
        """Operations take most of the time, so `turn` picks one of the formats of each."""

        def choose(parameters, calls):
            if self.is_refused:
                return calls if "parameters" in parameters else []
            if "yes" in parameters and self.would_wait:
                return []
            return [calls[turn % len(calls)]] if "timeout" in parameters else calls

        yield from surfaces.ask_commands(self.home, self.template, self.inputs, choose)
        if not self.is_refused:
            yield from surfaces.ask_console(self.home)
            yield from surfaces.ask_api(self.home)

    def leaks(self, *more):
        texts = {each.text: each.request for each in [*self.answers, *more]}
        return leaks(self.secrets, ((request, text) for text, request in texts.items()))


def check_error(story):
    story.write(edition=2, fault="check")
    story.up(expect="misspelt")


def constraint(story):
    """One at a time, since a root parameter that is refused never reaches the inner ones."""
    for edition, fault in enumerate(story.random.sample(["root", "inner"], 2), start=2):
        story.write(edition, f"{fault} constraint")
        story.up(expect="Nothing was changed")


def cloud_error(story):
    story.write(edition=2)
    story.break_cloud()
    story.up(expect="out of order")


def rollback(story):
    story.write(edition=2)
    story.break_cloud()
    story.up("--rollback", expect="demo: ROLLBACK_")


def update(story):
    story.write(edition=2)
    story.up(expect="demo: UPDATE_COMPLETE")
    story.write(edition=3)


def drift(story):
    """Somebody copies secrets to other places in the cloud."""
    secrets = [secret for _, secret in story.secrets]
    with closing(open_sandbox(story.home)) as cloud:
        for each in cloud.objects():
            text = story.quoted([story.random.choice(secrets)])[:255]
            change = {
                "server": (
                    "compute",
                    f"/servers/{each.id}/metadata",
                    {"metadata": {"login": text}},
                ),
                "volume": (
                    "block-storage",
                    f"/volumes/{each.id}",
                    {"volume": {"description": text}},
                ),
                "network": ("network", f"/networks/{each.id}", {"network": {"name": text}}),
            }.get(each.kind)
            if change:
                assert (
                    cloud.handle(Request(change[0], "PUT", change[1], json=change[2])).status < 300
                )
    story.run("drift", "demo", expect="changed")


def failing_guest(story):
    """A wait condition and a deployment are each told of a failure that repeats the secrets."""
    root = story.tree.root
    root.add("wait", "OS::Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=600)
    root.add("script", "OS::Heat::SoftwareConfig", config="false")
    references = {"config": {"get_resource": "script"}, "server": {"get_resource": "server"}}
    root.add("install", "OS::Heat::SoftwareDeployment", **references)
    story.tree.write()
    secrets = [secret for _, secret in story.secrets]
    said = story.quoted(story.random.sample(secrets, len(secrets)))
    signals = {
        "wait": {"status": "FAILURE", "reason": f"no luck {said}", "data": said},
        "install": {"deploy_status_code": 1, "deploy_stdout": said, "deploy_stderr": said},
    }

    def waiting():
        return len(hotplate_json("show", "demo").get("waiting", ()))

    with spawn("up", *story.up_arguments) as process:
        try:
            until(lambda: process.poll() is not None or waiting() == len(signals))
            for address in story.random.sample(sorted(signals), len(signals)):
                data = json.dumps(signals[address])
                story.answers.append(surfaces.run("signal", "demo", address, "--data", data))
            printed = "".join(process.communicate(timeout=60))
        finally:
            process.kill()
    assert "UPDATE_FAILED" in printed and "got " in printed, printed
    story.answers.append(surfaces.Answer("up", "up, as it is signalled", printed, True))
    story.would_wait = True


FAILURES = [check_error, constraint, cloud_error, rollback, update, drift, failing_guest]


@pytest.mark.parametrize("number", range(TREES))
@pytest.mark.parametrize("fail", FAILURES)
def test_no_secret_is_shown_or_kept(fail, number, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "hotplate")
    story = Story(tmp_path, f"{fail.__name__} {number}", monkeypatch)
    fail(story)
    answers = list(story.ask(turn=FAILURES.index(fail) + number))
    found = story.leaks(*answers, surfaces.Answer("log", "the log", caplog.text, True))
    assert not found, "\n".join(found[:40])

    asked = {each.surface for each in answers}
    silent = asked - {each.surface for each in answers if each.answered}
    # A few need a stack in another state, as `clear-hook` needs one that waits at a hook.
    assert len(silent) <= len(asked) / 20, silent


def test_without_masking_the_secrets_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr(Masker, "mask", lambda self, text: text)
    story = Story(tmp_path, "unmasked", monkeypatch)
    cloud_error(story)
    found = story.leaks(*surfaces.ask_console(story.home), *surfaces.ask_api(story.home))
    for place in ("up", "console", "GET /stacks", "state.db"):
        assert any(line.startswith(place) for line in found), place


@pytest.mark.parametrize("quoting", QUOTINGS)
def test_the_oracle_sees_through_each_quoting(quoting, tmp_path):
    for name, secret in Tree(tmp_path, "oracle").secrets:
        assert leaks([(name, secret)], [("text", f"got {quoting(secret)} here")]), secret
        assert not leaks([(name, secret)], [("text", f"got {quoting('******')} here")])
