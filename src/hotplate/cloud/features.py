"""What not every cloud since Queens can do, and how a service says whether it can."""

from __future__ import annotations

import re
from collections.abc import Callable, Set
from typing import Any, NamedTuple

from hotplate.cloud.transport import CloudError, Request, service_name

Version = tuple[int, ...]

OLDEST_RELEASE = "Queens"
OLDEST_MICROVERSIONS = {"compute": "2.60", "block-storage": "3.50"}  # the newest of that release


class Feature(NamedTuple):
    """Something that takes a version of a service's API, or a part that operators may leave out."""

    what: str
    service: str
    release: str = OLDEST_RELEASE  # the first that has it
    version: str | None = None  # a microversion, or a version that Octavia lists
    extension: str | None = None  # a Neutron extension, or an import method of Glance

    @property
    def condition(self) -> str:
        """What the cloud must have, as in "Nova 2.67"."""
        name = service_name(self.service)
        if self.version:
            return f"{name} {self.version}"
        kind = "import method" if self.service == "image" else "extension"
        return f"{name}'s {kind} `{self.extension}`" if self.extension else name

    def explain_absence(self, newest: Version | None = None) -> str:
        """Why a cloud cannot do it. `newest` is the service's newest version there."""
        since = f" (OpenStack {self.release} or later)" if self.release != OLDEST_RELEASE else ""
        offered = f"has {dotted(newest)}" if newest else "lacks that"
        return f"{self.what} needs {self.condition}{since}, and this cloud {offered}"


class Unsupported(CloudError):
    """The cloud is too old for a request."""

    def __init__(self, refusal: CloudError, reason: str) -> None:
        super().__init__(refusal.status, refusal.service, refusal.said, refusal.request_id)
        self.message = reason[0].upper() + reason[1:]
        self.args = (self.message,)


def parsed(version: str) -> Version:
    return tuple(map(int, version.removeprefix("v").split(".")))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def maximum_in(refusal: CloudError) -> Version | None:
    """The newest microversion that Nova or Cinder has, which each names as it refuses a later."""
    match = re.search(r"maximum is (\d+\.\d+)", refusal.said, re.IGNORECASE)
    return parsed(match[1]) if match else None


class Discovery(NamedTuple):
    """The call by which a service says what it offers, and how to read the reply."""

    request: Request
    read: Callable[[Any], Set[str]]  # gives its versions, or the names of its optional parts


def _versions(service: str, key: str) -> Discovery:
    def read(body: Any) -> Set[str]:
        listed = (str(each.get(key)) for each in body["versions"])
        return {each for each in listed if re.fullmatch(r"v?\d+\.\d+", each)}

    return Discovery(Request(service, "GET", "/", unversioned=True), read)


DISCOVERIES = {
    "compute": _versions("compute", "version"),
    "block-storage": _versions("block-storage", "version"),
    "load-balancer": _versions("load-balancer", "id"),
    "network": Discovery(
        Request("network", "GET", "/extensions"),
        lambda body: {each["alias"] for each in body["extensions"]},
    ),
    "image": Discovery(
        Request("image", "GET", "/info/import"),
        lambda body: set(body["import-methods"]["value"]),
    ),
}
