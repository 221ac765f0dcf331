"""Small stacks, and commits that cost little."""

from contextlib import contextmanager

from hotplate.store.bucket.database import CHECKPOINT_COMMITS
from tests.support.buckets import Reply

NETWORK = """
heat_template_version: wallaby
parameters: {name: {type: string, default: one}}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
"""


def send(world, stack_id, *numbers):
    """One commit for each number. No run takes a `late-write` out of the inbox."""
    for number in numbers:
        world.store.enqueue(stack_id, "late-write", number, [])


def received(world, stack_id):
    return [message.target for message in world.store.read_inbox(stack_id)[1]]


def write_past_a_clean_up(world, stack_id):
    send(world, stack_id, *[0] * (CHECKPOINT_COMMITS + 2))
    world.store.database.compact()


@contextmanager
def at_next_commit(proxy, before=lambda: None, after=lambda reply: reply):
    """Hold the next commit up on its way while `before` runs. `after` may change its reply."""
    statuses = []

    def answer(call) -> Reply | None:
        if not call.is_commit:
            return proxy.forward(call)
        proxy.answer = proxy.forward
        before()
        statuses.append((reply := proxy.forward(call)).status)
        return after(reply)

    proxy.answer = answer
    yield statuses
    assert statuses, "no commit was sent"
