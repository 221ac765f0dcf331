"""Finds out whether a store honours conditional writes, on which all else rests."""

from __future__ import annotations

import uuid
from collections import Counter

from hotplate.store.bucket.client import Bucket, RefusedError
from hotplate.store.database import StoreError

# Swift lets exactly one of four writers win in about one race of five.
_RACES, _WRITERS = 8, 4


def check_conditional_writes(bucket: Bucket, *, has_passed_before: bool) -> None:
    """Race writers for a few names, and raise `StoreError` if two get the same one.

    A bucket that has passed before gets one small race: Ceph 16 ignores the condition from the
    moment that somebody turns on versioning.
    """
    if has_passed_before and _most_winners(bucket, races=1, writers=2) == 1:
        return
    if (most := _most_winners(bucket, _RACES, _WRITERS)) != 1:
        raise _unfit(bucket, f"{most} of {_WRITERS} writers won a race that must have one winner")


def _most_winners(bucket: Bucket, races: int, writers: int) -> int:
    names = [f"probe/{uuid.uuid4().hex}" for _ in range(races)]
    racing = [name for name in names for _ in range(writers)]
    try:
        etags = bucket.in_parallel(lambda name: bucket.create(name, b"probe"), racing)
    except RefusedError as error:
        if error.code != "NotImplemented":
            raise
        raise _unfit(bucket, "it does not know `If-None-Match`") from error
    for name in names:
        bucket.discard(name)
    winners = Counter(name for name, etag in zip(racing, etags, strict=True) if etag is not None)
    return max(winners.values(), default=0)


def _unfit(bucket: Bucket, why: str) -> StoreError:
    product = f" ({bucket.server})" if bucket.server else ""
    return StoreError(
        f"the store of {bucket.label}{product} does not honour conditional writes: {why}",
        "Two runs could overwrite each other there. Swift is such a store, and so is Ceph 16 in a "
        "bucket with versioning. Use another bucket or store, or keep the state in PostgreSQL.",
    )
