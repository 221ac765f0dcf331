"""Finds out whether a store honours conditional writes, on which all else rests."""

from __future__ import annotations

import uuid
from collections import Counter

from hotplate.store.bucket.client import Bucket, RefusedError
from hotplate.store.database import StoreError

# Swift lets exactly one of four writers win in about one race of five.
_RACES, _WRITERS = 8, 4


def check_conditional_writes(bucket: Bucket) -> None:
    """Race writers for a few names, and raise `StoreError` if two get the same one."""
    run = uuid.uuid4().hex
    names = [f"probe/{run}-{race}" for race in range(_RACES)]
    racing = [name for name in names for _ in range(_WRITERS)]
    try:
        won = bucket.in_parallel(lambda name: bucket.create(name, b"probe"), racing)
    except RefusedError as error:
        if error.code != "NotImplemented":
            raise
        raise _unfit(bucket, "it does not know `If-None-Match`") from error
    bucket.delete(names)
    winners = Counter(name for name, has_won in zip(racing, won, strict=True) if has_won)
    if (most := max(winners.values(), default=0)) != 1:
        raise _unfit(bucket, f"{most} of {_WRITERS} writers won a race that must have one winner")


def _unfit(bucket: Bucket, why: str) -> StoreError:
    product = f" ({bucket.server})" if bucket.server else ""
    return StoreError(
        f"the store of {bucket.label}{product} does not honour conditional writes: {why}",
        "Two runs could overwrite each other there. Swift's own S3 API is such a store. Use Ceph's "
        "gateway, MinIO or Amazon S3, or keep the state in PostgreSQL.",
    )
