"""Short ways to run the commands that these tests are about."""

from tests.support.command import hotplate, hotplate_json

ANY_LOSS = "--allow-data-loss=*"
SERVER = "image: cirros, flavor: m1.tiny, networks: [{network: private}]"
DISKS = """
    parameters:
      count: {type: number, default: 1}
      note: {type: string, default: a}
      fail: {type: boolean, default: false}
    resources:
      disks:
        type: OS::Heat::ResourceGroup
        properties:
          count: {get_param: count}
          resource_def:
            type: OS::Cinder::Volume
            properties: {size: 1, description: {get_param: note}}
      last: {type: OS::Heat::TestResource, depends_on: disks, properties: {fail: {get_param: fail}}}
"""
POOL = """
    parameters:
      count: {type: number, default: 1}
      note: {type: string, default: a}
      fail: {type: boolean, default: false}
    resources:
      disks:
        type: OS::Heat::AutoScalingGroup
        properties:
          min_size: 0
          max_size: 9
          desired_capacity: {get_param: count}
          resource:
            type: OS::Cinder::Volume
            properties: {size: 1, description: {get_param: note}}
      last: {type: OS::Heat::TestResource, depends_on: disks, properties: {fail: {get_param: fail}}}
"""


def run(command, *arguments, status=0):
    """A command on the stack `demo`, with --yes. Gives what it said on standard error."""
    return hotplate(*command.split(), "demo", *arguments, "--yes", status=status).stderr


def update(*arguments, status=0, **parameters):
    given = (f"-P{name}={value}" for name, value in parameters.items())
    return run("up", "--existing", *given, *arguments, status=status)


def changes(*arguments, status=0):
    plan = hotplate_json("plan", "demo", *arguments, status=status)
    return {each["address"]: each for each in plan["changes"]}


def state():
    return hotplate_json("show", "demo")["status"]
