"""The few calls to S3 that the state needs, with their errors in plain words."""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urlsplit

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.handlers import add_expect_header
from botocore.parsers import ResponseParserError

from hotplate.errors import UsageError
from hotplate.store.database import StoreError

Item = TypeVar("Item")
Result = TypeVar("Result")

_URL = re.compile(r"s3://(?P<bucket>[\w.-]+)(/(?P<prefix>[^?#]*))?")
REPLY_SECONDS = 15
_CALLS_AT_ONCE = 32
_OVERLAP = 0.8  # of a listing's round trip, with that of the write before it
_LONGEST_REST_SECONDS = 30
# The name is taken, or another write to it is under way. S3 and Ceph each have a word for that.
_NOT_FREE = ("PreconditionFailed", "ConditionalRequestConflict", "ConcurrentModification")
_ADVICE = {
    "NoSuchBucket": "Make the bucket first, or correct its name or AWS_ENDPOINT_URL.",
    "InvalidAccessKeyId": "Check AWS_ACCESS_KEY_ID, and AWS_ENDPOINT_URL.",
    "SignatureDoesNotMatch": "Check AWS_SECRET_ACCESS_KEY, and AWS_REGION.",
    "AccessDenied": "Reading needs keys that may list and get. A change also needs put and delete.",
}
_TRY_AGAIN = "Nothing is lost: once that is fixed, run the same command again."


class RefusedError(StoreError):
    """The store has answered with an error. `code` is S3's name for it."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, _ADVICE.get(code, _TRY_AGAIN))
        self.code = code


class Bucket:
    """The objects below one prefix of one bucket. It is safe for threads."""

    def __init__(self, url: str) -> None:
        if (parts := _URL.fullmatch(url)) is None:
            raise UsageError(
                "a bucket's URL must look like s3://BUCKET/PREFIX",
                "Give its address in AWS_ENDPOINT_URL, and its keys in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY.",
            )
        self._name = parts["bucket"]
        self._prefix = "".join(f"{each}/" for each in (parts["prefix"] or "").split("/") if each)
        self._client = _connect()
        host = urlsplit(self._client.meta.endpoint_url).netloc.rpartition("@")[2]
        self.label = f"s3://{self._name}/{self._prefix.removesuffix('/')} at {host}"
        self.server = ""  # what the store calls itself
        self._clock_offset = 0.0
        self._outage: tuple[float, str] = (0, "")  # until when calls fail at once, and why
        self._took: dict[str, float] = defaultdict(float)  # seconds, by each method's last call
        self._threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "bucket")

    def close(self) -> None:
        self._threads.shutdown()
        self._client.close()

    def now(self) -> float:
        """The time by the store's clock, to within about a second."""
        return time.time() + self._clock_offset

    def in_parallel(self, call: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list(self._threads.map(call, items))

    def etags(self, folder: str, after: str = "") -> dict[str, str]:
        """The ETag of each object in a folder, by name, for the names that sort after `after`."""
        query = {"Prefix": self._prefix + folder, "StartAfter": self._prefix + (after or folder)}
        found: dict[str, str] = {}
        while True:
            page = self._call("list_objects_v2", **query)
            if "IsTruncated" not in page:  # or any web page would pass for an empty bucket
                raise self._not_s3()
            for each in page.get("Contents", ()):
                found[each["Key"].removeprefix(self._prefix)] = each["ETag"]
            if not page["IsTruncated"]:
                return found
            query["ContinuationToken"] = page["NextContinuationToken"]

    def get(self, name: str) -> bytes | None:
        """The object, or None if there is none."""
        reply = self._call("get_object", ["NoSuchKey"], Key=self._prefix + name)
        return reply["Body"] if reply else None

    def put(self, name: str, data: bytes) -> None:
        self._call("put_object", Key=self._prefix + name, Body=data)

    def create(self, name: str, data: bytes) -> str | None:
        """Write the object only if its name is free, and give its ETag.

        None does not prove that nothing was written: a call whose reply is lost is sent again,
        and then finds its own object.
        """
        key = self._prefix + name
        reply = self._call("put_object", _NOT_FREE, Key=key, Body=data, IfNoneMatch="*")
        return reply.get("ETag", "") if reply else None

    def create_then_list(
        self, name: str, data: bytes, folder: str, after: str
    ) -> tuple[bool, dict[str, str]]:
        """Whether `create` has succeeded, and the `etags` from a moment after it.

        On a far store the two round trips overlap: the listing is sent early, so as to arrive just
        after the object. It counts only if it shows that very object, and else is sent again.
        """
        head_start = self._took["put_object"] - self._took["list_objects_v2"] * _OVERLAP
        creating = self._threads.submit(self.create, name, data)
        is_early = not wait([creating], head_start).done
        listed = self.etags(folder, after) if is_early else {}
        etag = creating.result()
        if not etag or listed.get(name) != etag:
            listed = self.etags(folder, after)
        return etag is not None, listed

    def delete(self, names: Iterable[str]) -> None:
        # One call each: S3's call for many needs a checksum on which the stores do not agree.
        self.in_parallel(lambda name: self._call("delete_object", Key=self._prefix + name), names)

    def discard(self, name: str) -> None:
        """Delete an object that would do no harm if it stayed. Only `close` waits for that."""
        self._threads.submit(self._call, "delete_object", Key=self._prefix + name)

    def _call(self, method: str, expected: Collection[str] = (), **fields: Any) -> dict[str, Any]:
        """The reply, or an empty one for an error whose code is `expected`."""
        sent_at = time.time()
        if time.monotonic() < self._outage[0]:
            raise StoreError(self._outage[1], _TRY_AGAIN)
        try:
            reply: dict[str, Any] = getattr(self._client, method)(Bucket=self._name, **fields)
            self._took[method] = time.time() - sent_at
            self._note_headers(reply["ResponseMetadata"]["HTTPHeaders"], sent_at)
            if "Body" in reply:
                reply["Body"] = reply["Body"].read()
        except ClientError as error:
            code, words = (error.response["Error"].get(key) or "" for key in ("Code", "Message"))
            if code in expected:
                return {}
            cause = f"{words} ({code})" if words else code
            raise RefusedError(f"cannot use the state {self.label}: {cause}", code) from error
        except ResponseParserError as error:
            raise self._not_s3() from error
        except BotoCoreError as error:
            message = f"cannot reach the state {self.label}: {error}"
            # A run that is stopping tries several more writes, and must not wait as long for each.
            rest = min(time.time() - sent_at, _LONGEST_REST_SECONDS)
            self._outage = time.monotonic() + rest, message
            raise StoreError(message, _TRY_AGAIN) from error
        return reply

    def _not_s3(self) -> StoreError:
        message = f"cannot use the state {self.label}: the answer is not that of an S3 store"
        return StoreError(message, "Check AWS_ENDPOINT_URL.")

    def _note_headers(self, headers: dict[str, str], sent_at: float) -> None:
        """Correct our clock by as little as agrees with the reply's date, which is in seconds."""
        self.server = headers.get("server", "")
        if "date" in headers:
            date = parsedate_to_datetime(headers["date"]).timestamp()
            least, most = date - time.time(), date + 1 - sent_at
            self._clock_offset = min(max(self._clock_offset, least), most)


def _connect() -> Any:
    """A client with the usual variables and files of AWS, which never asks a metadata address."""
    config = Config(
        connect_timeout=5,
        read_timeout=REPLY_SECONDS,
        retries={"mode": "standard"},
        max_pool_connections=_CALLS_AT_ONCE,
        defaults_mode="legacy",  # `auto` asks the instance's metadata for the region
        # Many stores refuse the checksums that only Amazon knows, and our objects carry their own.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    try:
        session = botocore.session.Session()
        session.get_component("credential_provider").remove("iam-role")
        if (credentials := session.get_credentials()) is None:
            raise NoCredentialsError
        keys = credentials.get_frozen_credentials()
        # The HTTP client's own error would quote the whole header.
        if re.search(r"[\r\n]", f"{keys.access_key}{keys.secret_key}{keys.token}"):
            raise ValueError("one of its keys, or the session token, has a line break in it")
        # `Expect: 100-continue` would cost every commit a round trip.
        session.unregister("before-call.s3", add_expect_header)
        return session.create_client("s3", os.environ.get("AWS_REGION") or None, config=config)
    except (BotoCoreError, ValueError) as error:
        raise UsageError(
            f"cannot set up the client for the state's bucket: {error}",
            "Check AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
        ) from None
