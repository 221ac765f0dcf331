"""A real OpenStack behind the port. The SDK is slow to import, so import this module late."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from keystoneauth1 import exceptions
from keystoneauth1.plugin import BaseAuthPlugin
from keystoneauth1.session import Session, TCPKeepAliveAdapter
from urllib3.exceptions import ConnectTimeoutError

from hotplate.cloud.transport import (
    CALLS_IN_FLIGHT,
    AccessError,
    CloudIdentity,
    LostReply,
    Misrouted,
    NoSuchService,
    Request,
    Response,
    Unreachable,
    error_from,
    service_name,
)

T = TypeVar("T")

TIMEOUT_SECONDS = 120.0  # for one call, unless clouds.yaml gives `api_timeout`

# What to append where the catalog gives a service's bare root.
_VERSIONS = {
    "alarming": "v2",
    "block-storage": "v3",
    "compute": "v2.1",
    "dns": "v2",
    "identity": "v3",
    "image": "v2",
    "key-manager": "v1",
    "load-balancer": "v2",
    "network": "v2.0",
    "shared-file-system": "v2",
}
# Older APIs that a catalog may name, and beside which the service has the one above. Nova's is
# the same code with microversions turned off.
_LEGACY_VERSIONS = {"compute": "v2", "block-storage": "v2", "identity": "v2.0", "image": "v1"}
_VERSIONED_URL = re.compile(r"(?P<base>.*[^/])/(?P<version>v\d+(\.\d+)?)(?P<project>/.*)?")
# Every service's replies have one of these, unless a proxy strips it.
_REQUEST_IDS = ("x-openstack-request-id", "x-compute-request-id", "x-trans-id")
_FAULT_KEYS = ("itemNotFound", "NeutronError", "faultstring", "error_message")
_LOGIN_ADVICE = "Check the cloud's entry in clouds.yaml, or the OS_* variables of your openrc."

# One pool for each service of each cloud bounds the calls of the whole process.
_pools: dict[tuple[str, str, str], ThreadPoolExecutor] = {}


def open_cloud(name: str | None) -> OpenStackTransport:
    """Log in to the cloud with this name in clouds.yaml, or to the one that OS_* describe."""
    from openstack.config import OpenStackConfig

    name = name or os.environ.get("OS_CLOUD")
    label = f"cloud {name!r}" if name else "the cloud of the OS_* variables"
    try:
        config = OpenStackConfig(app_name="hotplate").get_one(name)
        session = config.get_session()
    except Exception as error:  # the SDK lets YAML, plug-in and type errors through
        # A YAML error goes on to quote the file, which holds passwords.
        reason = str(error).partition("\n")[0]
        raise AccessError(f"Cannot use {label}: {reason}", _LOGIN_ADVICE) from None
    session.timeout = session.timeout or TIMEOUT_SECONDS
    for scheme in ("http://", "https://"):
        if type(session.adapters[scheme]) is TCPKeepAliveAdapter:
            session.mount(scheme, TCPKeepAliveAdapter(pool_maxsize=CALLS_IN_FLIGHT))
    overrides = {
        service: config.get_endpoint(service)
        for service in (*_VERSIONS, "object-store", "orchestration")
    }
    transport = OpenStackTransport(
        session,
        region=config.get_region_name() or "",
        interface=config.get_interface() or "public",
        name=name or "",
        endpoints={service: url for service, url in overrides.items() if url},
    )
    if not transport.identity.project_id:
        raise AccessError(f"The login to {label} names no project", _LOGIN_ADVICE)
    return transport


class OpenStackTransport:
    """Calls through a keystoneauth session. It logs in on first use."""

    def __init__(
        self,
        session: Session,
        region: str = "",
        interface: str | list[str] = "public",
        name: str = "",
        endpoints: Mapping[str, str] | None = None,
        settle_seconds: float = 10.0,
    ) -> None:
        self.session = session
        self.settle_seconds = settle_seconds
        self._region = region
        self._interface = interface
        self._name = name
        self._overrides = endpoints or {}
        self._roots: dict[str, str] = {}
        # One Keystone is written with and without its version.
        self._auth_url = re.sub(r"(/v3)?/*$", "", getattr(session.auth, "auth_url", None) or "")

    def acting_as(self, login: BaseAuthPlugin) -> OpenStackTransport:
        """The same cloud, over the same connections, for another user and project."""
        own = self.session
        session = Session(login, own.session, verify=own.verify, cert=own.cert, timeout=own.timeout)
        return OpenStackTransport(
            session, self._region, self._interface, self._name, settle_seconds=self.settle_seconds
        )

    @cached_property
    def identity(self) -> CloudIdentity:
        with self._logging_in():
            project_id = self.session.get_project_id() or ""
        name = self._name or self._auth_url
        return CloudIdentity("openstack", name, f"{self._auth_url}/v3", self._region, project_id)

    @cached_property
    def user_id(self) -> str:
        with self._logging_in():
            return self.session.get_user_id() or ""

    def redirected(self, service: str, url: str) -> OpenStackTransport:
        """The same login, with one service at another endpoint."""
        place = self._region, self._interface, self._name
        endpoints = {**self._overrides, service: url}
        return OpenStackTransport(self.session, *place, endpoints, self.settle_seconds)

    async def send(self, request: Request) -> Response:
        return await self._in_pool(request.service, lambda: self._send(request))

    async def endpoint(self, service: str) -> str:
        return self._roots.get(service) or await self._in_pool(service, lambda: self._root(service))

    async def _in_pool(self, service: str, work: Callable[[], T]) -> T:
        key = (self._auth_url, self._region, service)
        pool = _pools.get(key) or _pools.setdefault(
            key, ThreadPoolExecutor(CALLS_IN_FLIGHT, thread_name_prefix=service)
        )
        return await asyncio.get_running_loop().run_in_executor(pool, work)

    def _root(self, service: str) -> str:
        if service not in self._roots:
            with self._logging_in():
                url = self._overrides.get(service) or self.session.get_endpoint(
                    service_type=service,
                    interface=self._interface,
                    region_name=self._region or None,
                )
            if not url:
                raise NoSuchService(
                    f"This cloud has no {service_name(service)} ({service} service)"
                )
            self._roots[service] = _versioned(service, url.rstrip("/"))
        return self._roots[service]

    def _send(self, request: Request) -> Response:
        root = self._root(request.service)
        if request.unversioned and (parts := _VERSIONED_URL.fullmatch(root)):
            root = parts["base"]
        with self._logging_in():
            self.session.get_auth_headers()  # so that a failed login is never a lost reply
        options: dict[str, Any] = {"params": request.params, "data": request.data}
        if request.microversion:
            options["microversion"] = request.microversion
            options["microversion_service_type"] = request.service
        try:
            reply = self.session.request(
                root + request.path,
                request.method,
                json=request.json,
                headers={"Accept": "application/json", **request.headers},
                raise_exc=False,
                log=False,  # bodies hold secrets
                **options,
            )
        except exceptions.ConnectionError as error:
            raise _broken_call(request.service, root, error) from None
        except exceptions.ClientException as error:  # from logging in again, after a 401
            raise self._refused_login(error) from None
        headers = {name.lower(): value for name, value in reply.headers.items()}
        body: Any = reply.content or None
        if body and "json" in headers.get("content-type", ""):
            try:
                body = reply.json()
            except ValueError:
                body = reply.content
        response = Response(reply.status_code, body, headers)
        _refuse_if_foreign(request.service, root, response)
        return response

    @contextmanager
    def _logging_in(self) -> Iterator[None]:
        try:
            yield
        except exceptions.EndpointNotFound as error:
            raise NoSuchService(f"This cloud lacks a service: {error}") from None
        except (exceptions.ClientException, OSError, ValueError) as error:
            raise self._refused_login(error) from None

    def _refused_login(self, error: Exception) -> AccessError:
        where = f"Keystone at {self._auth_url}"
        if isinstance(error, exceptions.Unauthorized):
            return AccessError(f"{where} refused the credentials", _LOGIN_ADVICE)
        if isinstance(error, exceptions.SSLError):
            return AccessError(f"Cannot trust {where}: {error}", "Name its CA with `cacert`.")
        down = (exceptions.ConnectionError, exceptions.DiscoveryFailure, exceptions.HttpServerError)
        if isinstance(error, down):
            return Unreachable(f"Cannot reach {where}", _LOGIN_ADVICE)
        return AccessError(f"Cannot log in to {where}: {error}", _LOGIN_ADVICE)


def _versioned(service: str, url: str) -> str:
    """The root of the API that the drivers speak, given the service's endpoint."""
    parts = _VERSIONED_URL.fullmatch(url)
    if parts is None:
        return f"{url}/{_VERSIONS[service]}" if service in _VERSIONS else url
    if parts["version"] == _LEGACY_VERSIONS.get(service):
        return f"{parts['base']}/{_VERSIONS[service]}{parts['project'] or ''}"
    return url


def _refuse_if_foreign(service: str, root: str, response: Response) -> None:
    """Raise for a gateway's reply that would pass for the service's "it is gone" or "done"."""
    if any(name in response.headers for name in _REQUEST_IDS):
        return
    where = f"{service_name(service)} at {root}"
    if response.status == 404 and not _is_not_found_fault(response.body):
        said = error_from(service, response).said
        raise Misrouted(
            f"Cannot reach {where}: something in front of it said: {said} (HTTP 404)",
            "Check the service's endpoint, and the proxy or gateway that serves it.",
        )
    is_page = response.body and "html" in response.headers.get("content-type", "")
    if response.status < 300 and is_page:
        raise LostReply(f"A web page came in place of the reply from {where}")


def _is_not_found_fault(body: Any) -> bool:
    """Whether the body has the shape in which one of the services says 404."""
    if not isinstance(body, dict):
        return False
    if any(key in body for key in _FAULT_KEYS):
        return True
    fault = body["error"] if "code" not in body and isinstance(body.get("error"), dict) else body
    return str(fault.get("code")).startswith("404") and ("title" in fault or "type" in fault)


def _broken_call(service: str, root: str, error: BaseException) -> AccessError | LostReply:
    where = f"{service_name(service)} at {root}"
    cause: BaseException | None = error
    while cause is not None:
        # urllib3 files refused connections and unknown hosts under this one too.
        if isinstance(cause, ConnectTimeoutError):
            return Unreachable(f"Cannot reach {where}")
        if getattr(cause, "verify_message", None):
            return AccessError(f"Cannot trust {where}: {cause}", "Name its CA with `cacert`.")
        cause = cause.__cause__ or cause.__context__
    return LostReply(f"No reply came from {where}")
