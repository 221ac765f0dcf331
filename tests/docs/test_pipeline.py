"""The manual's pipeline, played from its own files, with the state in a bucket."""

import re
import shlex
import shutil
from base64 import b64encode
from contextlib import contextmanager

import pytest

from hotplate.app import Workspace
from hotplate.app.saved_plans.records import read_plan
from hotplate.library.answering import answering
from hotplate.sandbox import open_sandbox
from tests.support.buckets import KEY
from tests.support.command import ROOT, hotplate, hotplate_json
from tests.support.pipeline import Pipeline, write_repository

LOGIN = ("OS_AUTH_URL", "OS_APPLICATION_CREDENTIAL_ID", "OS_APPLICATION_CREDENTIAL_SECRET")
PASSWORD = "the-db-s3cret"


def edit(file, old, new):
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


class Team:
    """The people around the pipeline, and the server that reports back."""

    def __init__(self, folder, bucket, monkeypatch):
        self.folder, self.main, self._bucket = folder, folder / "main", bucket
        write_repository(self.main)
        edit(
            self.main / "hotplate.toml", '"s3://acme-state/prod"', f'"{bucket.url}"\nsandbox = true'
        )
        secrets = bucket.variables | dict.fromkeys(LOGIN, "")
        secrets |= {"HOTPLATE_KEY": b64encode(KEY).decode(), "DB_PASSWORD": PASSWORD}
        open_sandbox(folder).close()
        self.pipeline = Pipeline(folder, secrets, folder / "sandbox.db")
        (folder / "key").write_bytes(KEY)
        monkeypatch.setenv("HOTPLATE_KEY_FILE", str(folder / "key"))
        monkeypatch.chdir(self.main)

    def branch(self, name, file=None, old=None, new=None):
        folder = shutil.copytree(self.main, self.folder / name)
        if file is not None:
            edit(folder / file, old, new)
        return folder

    def deploy_for_the_first_time(self, run):
        first = self.branch("first")
        assert run(first, "plan")[0] == 0
        comment = self.pipeline.comment(first)
        assert "create server" in comment and "data will be protected" in comment
        assert PASSWORD not in comment and hotplate_json("sandbox", "list", env=self.home) == []
        with self.servers_reporting(first):
            status, printed = run(first, "apply")
        assert status == 0 and PASSWORD not in printed, printed

    @property
    def home(self):
        return {"HOTPLATE_HOME": str(self.pipeline.fresh_home())}

    @contextmanager
    def servers_reporting(self, branch):
        with Workspace(self.pipeline.fresh_home(), self._bucket.url, self.folder / "key") as own:
            file = self.folder / "runs" / branch.name / "artifacts/prod.plan"
            with answering(own.engine, read_plan(own, file).stacks[-1].found.stack.id, {}):
                yield

    def history(self, stack):
        return hotplate_json("history", "--stage", "prod", stack, env=self.home)


@pytest.fixture
def team(tmp_path, bucket, monkeypatch):
    return Team(tmp_path, bucket, monkeypatch)


def test_the_commands_that_try_the_new_repository_succeed(tmp_path, monkeypatch):
    write_repository(tmp_path / "main")
    monkeypatch.chdir(tmp_path / "main")
    section = (ROOT / "docs/pipeline.md").read_text().partition("## 2.")[0]
    commands = re.findall(r"`((?:\w+=\w+ )*)hotplate ([^`]+)`", section)
    assert commands
    for variables, arguments in commands:
        hotplate(*shlex.split(arguments), env=dict(each.split("=") for each in variables.split()))


def test_on_github_a_second_branch_finds_its_plan_stale(team):
    run = team.pipeline.github
    team.deploy_for_the_first_time(run)
    resize = team.branch("resize", "hotplate.toml", "m1.tiny", "m1.small")
    grow = team.branch("grow", "app.yaml", "size: 1", "size: 2")
    assert [run(each, "plan")[0] for each in (resize, grow)] == [0, 0]
    assert '"m1.tiny" -> "m1.small"' in team.pipeline.comment(resize)
    assert run(resize, "apply")[0] == 0

    history = team.history("app")
    assert [(each["status"], each["message"]) for each in history] == [
        ("CREATE_COMPLETE", "Merge it"),
        ("UPDATE_COMPLETE", "Merge it"),
    ]
    status, printed = run(grow, "apply")
    assert status == 1 and "the plan of stack prod-app is stale" in printed
    assert team.history("app") == history


def test_on_gitlab_a_refusal_is_posted_too(team):
    team.deploy_for_the_first_time(team.pipeline.gitlab)
    rename = team.branch("rename", "app.yaml", "  data:", "  disk:")
    assert team.pipeline.gitlab(rename, "plan")[0] == 1
    assert "data is protected, and would be deleted" in team.pipeline.comment(rename)
