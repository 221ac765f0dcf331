import asyncio

import pytest

from hotplate.cloud.client import Cloud
from hotplate.drivers.lookup import AmbiguousName, NoSuchObject, resolve
from hotplate.drivers.quota import expand_usage
from hotplate.sandbox import open_sandbox


class Counting:
    def __init__(self, sandbox):
        self.sandbox, self.identity, self.calls = sandbox, sandbox.identity, 0

    async def send(self, request):
        self.calls += 1
        await asyncio.sleep(0)
        return await self.sandbox.send(request)


@pytest.fixture
def cloud(tmp_path):
    return Cloud(Counting(open_sandbox(tmp_path)))


async def make_router(cloud, name):
    return (await cloud.post("network", "/routers", {"router": {"name": name}}))["router"]["id"]


def test_many_lookups_of_one_name_and_of_its_id_make_one_call(cloud):
    async def scenario():
        ids = await asyncio.gather(*(resolve(cloud, "glance.image", "cirros") for _ in range(50)))
        return {*ids, await resolve(cloud, "glance.image", ids[0])}

    assert len(asyncio.run(scenario())) == 1
    assert cloud.transport.calls == 1


def test_a_name_is_looked_up_anew_after_a_change_and_may_be_ambiguous(cloud):
    async def scenario():
        first = await make_router(cloud, "twin")
        assert await resolve(cloud, "neutron.router", "twin") == first
        second = await make_router(cloud, "twin")
        with pytest.raises(AmbiguousName, match=f"{first}, {second}"):
            await resolve(cloud, "neutron.router", "twin")

    asyncio.run(scenario())


@pytest.mark.parametrize("name", ["nothing", "", "..", "a/b?name=router1"])
def test_a_name_that_nothing_has_is_reported(cloud, name):
    with pytest.raises(NoSuchObject, match=r"The segment .* could not be found"):
        asyncio.run(resolve(cloud, "neutron.segment", name))


def test_flavors_expand_to_cores_and_memory(cloud):
    usage = {"compute.instances": 3, "compute.flavor:m1.tiny": 1, "compute.flavor:m1.medium": 2}
    expanded = asyncio.run(expand_usage(cloud, usage))
    assert expanded == {"compute.instances": 3, "compute.cores": 5, "compute.ram": 8704}


def test_a_user_that_the_stack_will_make_need_not_exist_in_its_domain(world):
    template = """
    heat_template_version: wallaby
    resources:
      user: {type: OS::Keystone::User, properties: {name: new, domain: Default}}
      ours:
        type: OS::Keystone::UserRoleAssignment
        depends_on: user
        properties: {user: "new{Default}"}
      theirs: {type: OS::Keystone::UserRoleAssignment, properties: {user: "old{Default}"}}
    """
    looked_up = {each.name for each in world.prepare(template).plan.named}
    assert looked_up == {"Default", "old{Default}"}
