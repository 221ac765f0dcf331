"""Answers every wait and deployment of a stack, as `hotplate signal` would."""

import threading
from contextlib import contextmanager

from hotplate.guest.signals import signal
from hotplate.state.records import IN_PROGRESS
from hotplate.store.tables import resources


@contextmanager
def releasing(world, name="demo"):
    """Gives the addresses that it has released so far."""
    ended, answered, addresses = threading.Event(), set(), []

    def watch():
        while not ended.wait(0.2):
            stack = world.store.find(name)
            busy = world.store.rows(stack.id, resources.c.status == IN_PROGRESS) if stack else ()
            for row in busy:
                if row.waiting and (wait := (row.serial, row.waiting.since)) not in answered:
                    answered.add(wait)
                    addresses.append(str(row.address))
                    signal(world.engine, stack, row, None, by_hand=True)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield addresses
    finally:
        ended.set()
        thread.join()
