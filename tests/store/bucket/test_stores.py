"""Stores that are unfit, failing or wrongly named, and keys that only read."""

import json
import threading
import time

import pytest
from botocore.credentials import InstanceMetadataProvider

from hotplate.store.bucket import client
from tests.store.bucket.writing import NETWORK
from tests.support.buckets import Reply, refusal
from tests.support.command import hotplate, hotplate_json, up, write

pytestmark = pytest.mark.usefixtures("state_in_bucket")


@pytest.fixture
def template(tmp_path):
    return write(tmp_path, "main.yaml", NETWORK, None)


def error_of(*command, **variables):
    return hotplate(*command or ["list"], status=None, env=variables).stderr


def is_conditional(call):
    return call.method == "PUT" and "If-None-Match" in call.headers


def ignoring(bucket, call):
    bucket.put(call.path.split("/", 2)[2], call.body)
    return Reply(200, {}, b"")


def looking_first(bucket, call):
    """As Swift does: it sees that the name is free, and only then writes."""
    if call.path.split("/", 2)[2] in bucket.names():
        return refusal(412, "PreconditionFailed")
    time.sleep(0.2)
    return ignoring(bucket, call)


def not_knowing(bucket, call):
    return refusal(501, "NotImplemented")


@pytest.mark.parametrize("way", [ignoring, looking_first, not_knowing])
def test_a_store_with_no_conditional_writes_is_refused_by_name(bucket, proxy, template, way):
    proxy.answer = lambda call: way(bucket, call) if is_conditional(call) else proxy.forward(call)
    error = error_of("up", "demo", "-t", template, "--sandbox", "--yes")
    assert "does not honour conditional writes" in error
    assert f"{bucket.url} at {proxy.endpoint.removeprefix('http://')}" in error
    assert bucket.names() == []


def test_so_is_one_that_has_stopped_honouring_them(bucket, proxy, template):
    up(template)
    before = bucket.names()
    proxy.answer = lambda c: ignoring(bucket, c) if is_conditional(c) else proxy.forward(c)
    assert "does not honour" in error_of("up", "demo", "--existing", "--yes")
    assert bucket.names() == before


def test_the_whole_race_is_run_only_in_a_place_that_is_new_to_the_state(template, request):
    up(template)
    proxy, raced = request.getfixturevalue("proxy"), []
    for _ in range(2):
        proxy.calls.clear()
        hotplate("protect", "demo")
        raced.append(len({call.path for call in proxy.calls if "/probe/" in call.path}))
    assert raced == [8, 1]


@pytest.fixture
def read_only(bucket):
    """The variables of real keys that may only list and get."""
    allowed = {"Action": ["s3:ListBucket", "s3:GetObject"], "Resource": "arn:aws:s3:::*"}
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **allowed}]}
    keys = bucket.client("sts").assume_role(
        RoleArn="arn:aws:iam:::role/reader", RoleSessionName="reader", Policy=json.dumps(policy)
    )["Credentials"]
    return {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


def test_keys_that_only_read_can_plan_and_cannot_deploy(template, read_only):
    inputs = ["demo", "-t", template, "--sandbox", "-P", "name=two"]
    for action in ("create", "update"):  # at first the bucket is empty
        plan = hotplate_json("plan", *inputs, env=read_only)
        assert [each["action"] for each in plan["changes"]] == [action]
        assert "AccessDenied" in error_of("up", *inputs, "--yes", **read_only)
        assert "two" not in [each["name"] for each in hotplate_json("sandbox", "list")]
        up(template)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("full", "no space left (QuotaExceeded)"),
        ("down", "cannot reach the state s3://"),
        ("slow", "Read timeout"),
    ],
)
def test_a_failing_bucket_stops_a_run_and_the_next_carries_on(
    proxy, template, monkeypatch, fault, words
):
    hotplate("list")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    over, usual = threading.Event(), client.REPLY_SECONDS
    monkeypatch.setattr(client, "REPLY_SECONDS", 3 if fault == "slow" else usual)

    def answer(call):
        """The run's first commit records it. Its second would record the intent to create."""
        if sum(each.is_commit for each in proxy.calls) < 2:
            return proxy.forward(call)
        if fault == "full":
            is_put = call.method == "PUT"
            return refusal(403, "QuotaExceeded", "no space left") if is_put else proxy.forward(call)
        over.wait(60 if fault == "slow" else 0)
        return None

    proxy.calls.clear()
    proxy.answer = answer
    assert words in hotplate("up", "demo", "-t", template, "--sandbox", "--yes", status=1).stderr
    over.set()
    proxy.answer = proxy.forward
    monkeypatch.setattr(client, "REPLY_SECONDS", usual)
    assert hotplate_json("sandbox", "list") == []
    assert up(template)["status"].endswith("_COMPLETE")
    assert len(hotplate_json("sandbox", "list")) == 1


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("HOTPLATE_DATABASE_URL", "s3://", "must look like s3://BUCKET/PREFIX"),
        ("HOTPLATE_DATABASE_URL", "s3://key:secret@bucket/a", "must look like s3://BUCKET/PREFIX"),
        ("HOTPLATE_DATABASE_URL", "s3://no-such-bucket/a", "Make the bucket first"),
        ("HOTPLATE_KEY_FILE", "", "a bucket needs an encryption key"),
        ("HOTPLATE_KEY_FILE", "/nowhere", "cannot read the encryption key /nowhere"),
        ("AWS_ENDPOINT_URL", "127.0.0.1", "Invalid endpoint"),
        ("AWS_SECRET_ACCESS_KEY", "wrong", "Check AWS_SECRET_ACCESS_KEY"),
        ("AWS_PROFILE", "nobody", "The config profile (nobody) could not be found"),
    ],
)
def test_a_wrong_setting_is_named(variable, value, words):
    assert words in error_of(**{variable: value})


@pytest.mark.parametrize("page", [b"<html><body>Welcome</body></html>", b"Welcome", b""])
def test_a_web_page_does_not_pass_for_an_empty_bucket(proxy, monkeypatch, page):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    proxy.answer = lambda _: Reply(200, {}, page)
    assert hotplate("list", status=1).stderr.startswith("error: cannot use the state")


def test_without_keys_no_metadata_address_is_asked(monkeypatch):
    asked = []
    monkeypatch.setattr(InstanceMetadataProvider, "load", asked.append)
    error = error_of(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    assert "Unable to locate credentials" in error
    assert asked == []


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_server_refuses_a_bucket(command):
    assert "PostgreSQL" in hotplate(command, "--sandbox", status=2).stderr


@pytest.mark.parametrize("name", ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"])
def test_a_key_that_was_pasted_with_its_line_break_is_not_shown(name):
    error = error_of(**{name: "pasted-key\n"})
    assert "line break" in error
    assert "pasted-key" not in error
