"""What drivers and the engine share about guests: their transports, credentials and signals."""

from __future__ import annotations

import json
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple, NoReturn
from urllib.parse import unquote

from hotplate.catalog.transports import SWIFT_SIGNAL
from hotplate.errors import UsageError
from hotplate.language.values import Value

_DEEPEST_SIGNAL = 100


class SignalError(UsageError):
    """The resource does not take this signal."""


class Need(Enum):
    """What it takes to serve a transport."""

    URL = "a URL at which guests reach hotplate"
    STACK_USER = "users in a Keystone stack domain"
    SWIFT = "Swift"
    ZAQAR = "Zaqar"


NEEDS = {
    "CFN_SIGNAL": Need.URL,
    "POLL_SERVER_CFN": Need.URL,
    "TOKEN_SIGNAL": Need.URL,
    "HEAT_SIGNAL": Need.STACK_USER,
    "POLL_SERVER_HEAT": Need.STACK_USER,
    "POLL_TEMP_URL": Need.SWIFT,
    "TEMP_URL_SIGNAL": Need.SWIFT,
    SWIFT_SIGNAL: Need.SWIFT,
    "ZAQAR_MESSAGE": Need.ZAQAR,
    "ZAQAR_SIGNAL": Need.ZAQAR,
}


class Pass(NamedTuple):
    """A guest's credential for one resource. Nothing in it changes once it is given out."""

    id: str
    secret: str
    url: str  # the root of the routes for guests, without "/v1"
    arn: str  # the resource, as it was named then


class StackUser(NamedTuple):
    """A Keystone user that stands for one resource."""

    user_id: str
    project_id: str
    domain_id: str
    auth_url: str
    region_name: str


class Adjustment(NamedTuple):
    """What a scaling policy does to its group."""

    group: str
    kind: str  # "change_in_capacity", "exact_capacity" or "percent_change_in_capacity"
    amount: float
    least_step: int | None = None
    cooldown: float | None = None  # the group's own, if none


def credentials_in(private: Mapping[str, Any]) -> list[str]:
    """The credentials that a resource with this private data has given to its guest."""
    signatures = (
        parameter.partition("=")[2]
        for name in ("signal_url", "metadata_url")
        for parameter in str(private.get(name) or "").partition("?")[2].split("&")
        if parameter.startswith(("Signature=", "temp_url_sig="))
    )
    given = (
        private.get("pass", {}).get("secret"),
        private.get("password"),
        private.get("token"),
        *signatures,
    )
    return [spelling for each in given if each for spelling in (each, unquote(each))]


def parse_details(text: bytes | str) -> Value:
    """The JSON body of a signal, or None if it is empty."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    try:
        return json.loads(text, parse_constant=refuse) if text.strip() else None
    except RecursionError:
        raise SignalError("the signal is nested too deeply") from None
    except ValueError as error:
        raise SignalError(f"the signal is not JSON: {error}") from None


def check_depth(details: Value) -> None:
    """Raise `SignalError` if the details are nested too deeply to be stored."""
    level = [details]
    for _ in range(_DEEPEST_SIGNAL):
        maps = [each.values() for each in level if isinstance(each, dict)]
        lists = [each for each in level if isinstance(each, list)]
        level = [item for container in (*maps, *lists) for item in container]
        if not level:
            return
    raise SignalError("the signal is nested too deeply")
