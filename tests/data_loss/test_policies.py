"""deletion_policy and restricted_actions."""

import pytest

from tests.data_loss.commands import ANY_LOSS, SERVER, changes, run, state, update
from tests.support.command import hotplate, ids, up

PARAMETERS = """
    parameters:
      policy: {type: string, default: Delete}
      wanted: {type: number, default: 1}
      image: {type: string, default: cirros}
    conditions: {wanted: {equals: [{get_param: wanted}, 1]}}
    resources:
"""
DATA = """
      data:
        type: OS::Cinder::Volume
        condition: wanted
        deletion_policy: {get_param: policy}
        properties: {size: 1, image: {get_param: image}}
"""
PASSED = "{policy: {get_param: policy}, image: {get_param: image}}"
NESTED = f"      inner: {{type: inner.yaml, condition: wanted, properties: {PASSED}}}"
GROUP = f"""
      group:
        type: OS::Heat::ResourceGroup
        properties:
          count: {{get_param: wanted}}
          resource_def: {{type: inner.yaml, properties: {PASSED}}}
"""


@pytest.mark.parametrize("resources", [DATA, NESTED, GROUP], ids=["root", "nested", "member"])
@pytest.mark.parametrize("change", [{"image": "cirros-next"}, {"wanted": 0}])
@pytest.mark.parametrize("given_first", [False, True])
@pytest.mark.parametrize("policy", ["Retain", "Snapshot"])
def test_the_safer_policy_applies(template, cloud, resources, change, given_first, policy):
    template(PARAMETERS + DATA, "inner.yaml")
    old, new = (policy, "Delete") if given_first else ("Delete", policy)
    up(template(PARAMETERS + resources), f"-Ppolicy={old}")
    [volume] = cloud.ids("volume")
    update(policy=new, **change)
    assert (volume in cloud.ids("volume")) == (policy == "Retain")
    assert len(cloud.ids("volume_backup")) == (policy == "Snapshot")


@pytest.mark.parametrize("resources", [DATA, GROUP], ids=["root", "member"])
def test_the_plan_shows_a_change_of_policy(template, resources):
    template(PARAMETERS + DATA, "inner.yaml")
    up(template(PARAMETERS + resources), "-Ppolicy=Retain")
    plan = hotplate("plan", "demo", "--existing", "-Ppolicy=Delete").stdout
    assert 'deletion_policy: "Retain" -> "Delete"' in plan
    update(policy="Delete")
    assert changes("--existing") == {}


def test_the_plan_shows_a_restriction_that_is_dropped(template, tmp_path):
    environment = tmp_path / "env.yaml"
    environment.write_text("resource_registry: {resources: {data: {restricted_actions: replace}}}")
    up(main := template(PARAMETERS + DATA), "-e", environment)
    shown = changes("-t", main)["data"]["properties"]["restricted_actions"]
    assert (shown["old"], shown["new"]) == (["replace"], [])


def test_a_retained_key_pair_is_not_deleted_to_free_its_name(template, cloud):
    text = "resources: {key: {type: OS::Nova::KeyPair, deletion_policy: Retain, properties: %s}}"
    up(template(text % "{name: key}"))
    assert "is to be retained" in update("--replace", "key", ANY_LOSS, status=1)
    assert cloud.sandbox.losses() == []


SAVED = f"""
    resources:
      server: {{type: OS::Nova::Server, deletion_policy: Snapshot, properties: {{{SERVER}}}}}
      data: {{type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {{size: 1}}}}
"""


def test_snapshot_never_deletes_what_it_could_not_save(template, cloud):
    up(template(SAVED))
    before = ids()

    def set_status(server, volume):
        cloud.act(before["server"], "os-resetState", {"state": server})
        reset = {"os-reset_status": {"status": volume}}
        cloud.ask("post", "block-storage", f"/volumes/{before['data']}/action", reset)

    set_status("error", "error")
    assert "cannot save it" in run("down", status=1)
    assert cloud.sandbox.losses() == []
    set_status("active", "available")
    update()
    assert (ids(), state()) == (before, "UPDATE_COMPLETE")
    run("down")
    assert len(cloud.ids("image")) == len(cloud.ids("volume_backup")) == 1


def test_a_server_that_never_came_up_has_nothing_to_save(template, cloud):
    flavor = {"flavor": {"name": "vast", "vcpus": 2000, "ram": 512, "disk": 1}}
    cloud.ask("post", "compute", "/flavors", flavor)
    up(template(SAVED.replace("m1.tiny", "vast")), status=1)
    run("down")
    assert cloud.ids("server") == cloud.ids("image") == set()


VOLUME = "resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}"


def test_a_safer_policy_holds_though_its_update_fails(template, cloud):
    text = """
        parameters:
          policy: {type: string, default: Delete}
          fail: {type: boolean, default: false}
        resources:
          first: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
          data:
            type: OS::Cinder::Volume
            depends_on: first
            deletion_policy: {get_param: policy}
            properties: {size: 1}
    """
    up(template(text))
    update(policy="Retain", fail=True, status=1)
    run("down")
    assert len(cloud.ids("volume")) == 1


def test_what_is_moved_out_of_a_retained_stack_stays_retained(template, cloud):
    inner = template(VOLUME, "inner.yaml")
    up(template("resources: {nested: {type: inner.yaml, deletion_policy: Retain}}"))
    hotplate("move", "demo", "nested/data", "data")
    assert 'deletion_policy: "Retain" -> "Delete"' in hotplate("plan", "demo", "-t", inner).stdout
    run("down")
    assert len(cloud.ids("volume")) == 1


def test_a_nested_stack_cannot_be_saved_when_it_is_deleted(template):
    template(VOLUME, "inner.yaml")
    main = template("resources: {nested: {type: inner.yaml, deletion_policy: Snapshot}}")
    assert "a nested stack cannot take a snapshot" in hotplate("check", main, status=1).output
