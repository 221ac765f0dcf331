"""A large value that many resources hold is stored once, and goes with the last of them."""

import hashlib
import itertools
import random
import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from hotplate.engine.reading.reader import load_state
from hotplate.engine.runtime.scheduler import teardown_graph
from hotplate.errors import HotplateError
from hotplate.large_values import MANY
from hotplate.state.shared_values import folded, unfolded
from hotplate.state.vault import Key, pack
from hotplate.store import shared_values, tables
from hotplate.store.copying import read_contents, write_contents
from hotplate.store.database import StoreError
from hotplate.store.invariants import violations
from hotplate.store.opening import open_store, rotate_key
from hotplate.store.purging import purge_stacks
from hotplate.store.software import Software
from hotplate.store.trimming import trim_stacks
from hotplate.tree.graph import in_order, reachable
from tests.support.command import hotplate, hotplate_json, write
from tests.support.world import World

MEMBERS = 8
GROUP = """
heat_template_version: 2021-04-16
parameters:
  given: {type: json}
  count: {type: number, default: 8}
resources:
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: member.yaml
        properties: {given: {index: "%index%", large: {get_param: [given, large]}}}
outputs:
  all: {value: {get_attr: [group, large]}}
"""
MEMBER = """
heat_template_version: 2021-04-16
parameters: {given: {type: json}}
resources:
  value:
    type: OS::Heat::Value
    metadata: {large: {get_param: [given, large]}}
    properties: {value: {get_param: given}}
outputs:
  large: {value: {get_attr: [value, value, large]}}
"""
SIZE = 100_000


def text(seed, size=SIZE):
    return random.Random(seed).randbytes(size // 2).hex()


LARGE = {
    "text": text("text"),
    "list": [text(number, 100) for number in range(1000)],
    "map of long texts": {f"file{number}": text(number, 5000) for number in range(20)},
    "tree": {
        f"{a}": [[text(f"{a}{b}{c}", 100) for c in range(10)] for b in range(10)] for a in range(10)
    },
}


@pytest.fixture(
    params=[
        "sqlite",
        pytest.param("postgresql", marks=pytest.mark.postgres),
        pytest.param("bucket", marks=pytest.mark.s3),
    ]
)
def world(request, tmp_path):
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_url")
    elif request.param == "bucket":
        url = request.getfixturevalue("bucket").url
    with closing(World(tmp_path, database_url=url)) as made:
        yield made


def deploy(world, large, count=MEMBERS, **options):
    parameters = {"given": {"large": large}, "count": count}
    return world.deploy(GROUP, parameters, files={"member.yaml": MEMBER}, **options)


def cells(world):
    rows = (row for rows in read_contents(world.store.database).values() for row in rows.values())
    return [cell for row in rows for cell in row.values() if isinstance(cell, str | bytes)]


def copies(world):
    """About how many large values the whole state holds."""
    return sum(map(len, cells(world))) // SIZE


def names(world):
    return {name for (name,) in read_contents(world.store.database)[tables.shared_values]}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_value_is_stored_and_loaded_once(tmp_path, kind):
    world, large = World(tmp_path), LARGE[kind]
    assert deploy(world, large) == {"all": [large] * MEMBERS}
    deploy(world, large, MEMBERS + 1)
    assert copies(world) == 2  # the other is in the outputs
    rows = world.rows()
    first, last = (rows[f"group/{number}/value"].contents for number in (0, MEMBERS))
    assert first.properties["value"] == {"index": "0", "large": large}
    assert last.metadata == {"large": large}
    if kind in ("text", "list"):
        assert first.properties["value"]["large"] is last.metadata["large"]
    assert world.store.bundle(world.stack().id, 1).parameters["given"] == {"large": large}
    assert world.plan() == {}


def test_a_value_stays_while_anything_holds_it_and_no_longer(world):
    database = world.store.database
    for seed in range(4):
        deploy(world, text(seed))
    deploy(world, text(3), name="other")
    assert len(names(world)) == 5
    trim_stacks(world.store, time.time())
    assert len(names(world)) == 4  # the first revision made the rows, and stays
    assert world.rollback().succeeded
    assert world.outputs().values == {"all": [text(2)] * MEMBERS}
    assert world.down().succeeded
    purge_stacks(database, 0)
    assert len(names(world)) == 1
    assert world.rows("other")["group/0/value"].contents.metadata == {"large": text(3)}
    assert world.down("other").succeeded
    purge_stacks(database, 0)
    assert names(world) == set()


COMPUTED = """
heat_template_version: 2021-04-16
parameters: {word: {type: string}}
resources:
  value:
    type: OS::Heat::Value
    properties: {value: {list_join: [{get_param: word}, [FILLER, FILLER]]}}
""".replace("FILLER", "x" * 3000)


def test_an_operation_releases_the_values_that_it_has_replaced(world):
    world.deploy(COMPUTED, {"word": "one"})
    [first] = names(world)
    read_before = world.rows()["value"]
    world.deploy(COMPUTED, {"word": "two"})
    assert len(names(world) - {first}) == len(names(world)) == 1
    assert "one" in read_before.contents.properties["value"]
    assert world.down().succeeded
    assert names(world) == set()


def test_a_reader_starts_again_if_a_value_goes_while_it_reads(tmp_path, postgres_url, monkeypatch):
    with closing(World(tmp_path, database_url=postgres_url)) as world:
        world.deploy(COMPUTED, {"word": "one"})
        load = shared_values.load_values

        def load_after_an_update(*arguments):
            monkeypatch.undo()
            world.deploy(COMPUTED, {"word": "two"})
            return load(*arguments)

        monkeypatch.setattr(shared_values, "load_values", load_after_an_update)
        assert "two" in world.rows()["value"].contents.properties["value"]


def test_trimming_beside_updates_takes_no_value_that_is_in_use(world):
    deploy(world, text(0), 1)
    done = threading.Event()

    def trim():
        while not done.wait(0.01):
            trim_stacks(world.store, time.time())

    trimmer = threading.Thread(target=trim)
    trimmer.start()
    try:
        for seed in (1, 2, 0, 1, 2, 0):
            assert deploy(world, text(seed), 1) == {"all": [text(seed)]}
    finally:
        done.set()
        trimmer.join()


def test_an_update_that_breaks_off_at_any_commit_leaves_every_value_whole(tmp_path, monkeypatch):
    world = World(tmp_path)
    world.deploy(COMPUTED, {"word": "first"})
    commit = world.store.commit
    for last in itertools.count(1):
        commits = itertools.count(1)

        def failing(*arguments, last=last, commits=commits):
            commit(*arguments)
            if next(commits) == last:
                raise StoreError("the disk is full")

        monkeypatch.setattr(world.store, "commit", failing)
        try:
            world.deploy(COMPUTED, {"word": f"word {last}"})
            break
        except StoreError:
            monkeypatch.undo()
        assert list(violations(world.store, world.stack())) == []
        world.deploy(COMPUTED, {"word": f"again {last}"})
        assert f"again {last}" in world.rows()["value"].contents.properties["value"]
        assert len(names(world)) == 1
    assert last > 1


def test_nothing_stored_confirms_a_guess(tmp_path):
    world, secret = World(tmp_path), text("secret")
    deploy(world, secret)
    [own] = names(world)
    deploy(world, secret, name="guess")
    assert len(names(world) - {own}) == 1
    forms = secret.encode(), pack(secret), pack({"value": secret})
    telling = [secret[:32], *(hashlib.sha256(each).hexdigest()[:16] for each in forms)]
    stored = b"".join(each.encode() if isinstance(each, str) else each for each in cells(world))
    assert [each for each in telling if each.encode() in stored] == []


def test_a_lost_value_is_reported(tmp_path):
    world = World(tmp_path)
    deploy(world, text(0))
    with world.store.database.writing() as connection:
        connection.execute(sa.delete(tables.shared_values))
    with pytest.raises(HotplateError, match="large value is missing"):
        world.plan()


def test_without_the_key_a_delete_still_releases_the_values(tmp_path):
    World(tmp_path).deploy(COMPUTED, {"word": "one"})
    (tmp_path / "key").unlink()
    world = World(tmp_path)
    assert world.down().succeeded
    assert names(world) == set()


def test_values_survive_a_copy_and_a_new_key(world, tmp_path):
    deploy(world, LARGE["map of long texts"])
    (new := tmp_path / "new").write_bytes(b"n" * 32)
    with closing(open_store(tmp_path / "copy")) as empty:
        write_contents(empty.database, read_contents(world.store.database))
        rotate_key(empty.database, tmp_path / "key", new)
    with closing(open_store(tmp_path / "copy", key_file=new)) as copy:
        row = copy.rows(world.stack().id)[-1]
        assert row.contents.metadata == {"large": LARGE["map of long texts"]}


DEPLOYMENTS = """
heat_template_version: 2021-04-16
parameters: {script: {type: string}, hosts: {type: json}}
resources:
  config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_param: script}}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 8
      resource_def:
        type: OS::Heat::SoftwareDeployment
        properties:
          config: {get_resource: config}
          server: server-%index%
          signal_transport: NO_SIGNAL
          input_values: {hosts: {get_param: hosts}, number: "%index%"}
"""


def test_deployments_share_their_script_and_inputs(world):
    world.deploy(DEPLOYMENTS, {"script": LARGE["text"], "hosts": LARGE["list"]})
    assert copies(world) == 2
    software, project = Software(world.store), world.stack().project_id
    [config] = software.configs_for(project, "server-3")
    [deployment] = software.deployments(project, "server-3")
    assert config["config"] == LARGE["text"]
    assert deployment["input_values"] == {"hosts": LARGE["list"], "number": "3"}
    software.update_deployment(project, deployment["id"], {"status": "FAILED"})
    assert software.deployment(project, deployment["id"])["input_values"]["hosts"] == LARGE["list"]


def test_a_saved_plan_holds_a_large_value_once(tmp_path):
    write(tmp_path, "member.yaml", MEMBER)
    main, plan = write(tmp_path, "main.yaml", GROUP), tmp_path / "plan"
    given = f'given={{"large": "{LARGE["text"]}"}}'
    hotplate("plan", "demo", "-t", main, "-P", given, "--sandbox", "--out", plan)
    assert plan.stat().st_size < 4 * SIZE  # as the text of JSON, and as what that holds
    hotplate("up", "--plan", plan, "--yes")
    assert LARGE["text"] in str(hotplate_json("outputs", "demo"))


def random_value(chance, made, depth=0):
    if made and chance.random() < 0.2:
        return chance.choice(made)
    if depth == 3 or chance.random() < 0.3:
        return chance.choice([None, 0, False, 1.5, "", "y" * chance.choice([9, 4095, 4096])])
    items = [random_value(chance, made, depth + 1) for _ in range(chance.choice([0, 2, 5]))]
    keys = ["shared", "value", 1, None, "shared_values"]
    long = items * (60 if depth == 2 else 1)
    made.append(chance.choice([items, long, dict(zip(keys, items, strict=False))]))
    return made[-1]


@pytest.mark.parametrize("seed", range(30))
def test_any_document_comes_back_as_it_was(seed):
    chance, key, made = random.Random(seed), Key(b"k" * 32), []
    document = {"values": [random_value(chance, made) for _ in range(3)]}
    before = pack(document)
    assert pack(unfolded(key.open(key.seal(folded(document), ""), ""))) == before == pack(document)


# Large sets of requirements.

HOSTS = """
heat_template_version: 2021-04-16
parameters: {count: {type: number}, value: {type: string, default: one}}
resources:
  peers:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Heat::TestResource
        properties: {value: {get_param: value}, update_replace: true}
  users:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      resource_def: {type: user.yaml, properties: {peers: {get_attr: [peers, refs]}}}
"""
USER = """
heat_template_version: 2021-04-16
parameters: {peers: {type: comma_delimited_list}}
resources:
  own: {type: OS::Heat::TestResource}
  user:
    type: OS::Heat::Value
    properties: {value: [{get_param: peers}, {get_resource: own}]}
"""


def test_rows_that_require_a_large_group_keep_every_edge(tmp_path):
    world, files = World(tmp_path), {"user.yaml": USER}
    for peers, value in ((MANY + 2, "one"), (MANY + 3, "one"), (MANY + 1, "two")):
        world.deploy(HOSTS, {"count": peers, "value": value}, files=files)
        rows = world.rows()
        needed = [*(f"peers/{number}" for number in range(peers)), "users/1/own"]
        assert {*rows["users/1/user"].requires} == {rows[each].serial for each in needed}
        assert world.plan() == {}
    stored = read_contents(world.store.database)[tables.resources].values()
    assert max(len(row["requires"]) for row in stored) < 100
    changes = world.prepare(None, {"value": "three"}).plan.changes
    [difference] = next(c.differences for c in changes if str(c.address) == "users/1/user")
    assert len(difference.resources) == MANY + 1
    for action in ("SUSPEND", "RESUME"):
        assert world.act(action).succeeded
    assert world.down().succeeded


def test_a_row_goes_before_the_large_set_that_it_requires(tmp_path):
    world = World(tmp_path)
    world.deploy(HOSTS, {"count": MANY}, files={"user.yaml": USER})
    state = load_state(world.store, world.stack())
    user, peer = (state.at(each.split("/")) for each in ("users/1/user", "peers/7"))
    assert user in state.dependents(peer)

    def waits_for(row, other):
        rows = [user, state.at(["users", "2", "user"]), *state.children(peer.parent)]
        graph = teardown_graph(state, dict.fromkeys(rows))
        assert in_order(graph)[1] == []
        return other in reachable([row], graph.__getitem__)

    assert waits_for(peer, user)
    # Revisions can disagree. Then one edge gives way, and the rest of the set still waits.
    other = state.at(["peers", "8"])
    state.set_requires(other, user.requires)
    assert waits_for(peer, user)
    assert waits_for(peer, other)
