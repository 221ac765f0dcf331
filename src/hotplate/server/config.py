"""The settings of `serve` and `worker`. docs/operating.md describes each."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from hotplate.errors import UsageError
from hotplate.language.spelling import suggestion


@dataclass(frozen=True)
class Config:
    host: str = "127.0.0.1"
    port: int = 8004
    public_url: str = ""  # how callers and guests reach the server, if not as they address it
    trusted_proxies: tuple[str, ...] = ("127.0.0.1", "::1")
    metrics_clients: tuple[str, ...] = ("127.0.0.1", "::1")
    log_level: str = "info"
    log_format: str = "auto"

    work_jobs: bool = True
    jobs_at_once: int = 500
    purge_deleted_after_days: int = 30

    max_stacks_per_project: int = 10_000
    max_operations_per_project: int = 0
    max_software_configs_per_project: int = 10_000
    max_software_deployments_per_project: int = 10_000
    projects: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # own limits, by id

    hidden_stack_tags: tuple[str, ...] = ()
    template_hosts: tuple[str, ...] = ()  # `host` or `host:port`
    ignore: tuple[str, ...] = ()  # codes of check
    types_for_members: tuple[str, ...] = ()  # of those that are otherwise an administrator's
    default_timeout_minutes: int = 60
    enable_stack_abandon: bool = True
    enable_stack_adopt: bool = True

    token_cache_seconds: int = 300
    stack_domain: str = ""
    stack_domain_admin: str = ""
    stack_domain_admin_password: str = field(default="", repr=False)
    stack_user_role: str = "heat_stack_user"

    @property
    def url(self) -> str:
        """The server's root, for URLs that are handed out when no request is at hand."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return self.public_url.rstrip("/") or f"http://{host}:{self.port}"


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise UsageError(f"cannot read the configuration {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    config = Config(**{key: _setting(path, key, value) for key, value in given.items()})
    domain = (config.stack_domain, config.stack_domain_admin, config.stack_domain_admin_password)
    if any(domain) and not all(domain):
        raise UsageError(
            f"{path}: stack_domain, stack_domain_admin and stack_domain_admin_password go together"
        )
    if config.public_url and not config.public_url.startswith(("http://", "https://")):
        raise UsageError(f"{path}: public_url must start with http:// or https://")
    if not config.jobs_at_once:
        raise UsageError(f"{path}: jobs_at_once must be 1 or more")
    for network in (*config.trusted_proxies, *config.metrics_clients):
        try:
            ip_network(network)
        except ValueError:
            raise UsageError(
                f"{path}: {network!r} is neither an IP address nor a network"
            ) from None
    return config


_DEFAULTS: dict[str, Any] = asdict(Config())
_CHOICES = {
    "log_level": ("debug", "info", "warning", "error"),
    "log_format": ("auto", "json", "text"),
}
_KINDS = {str: "text", bool: "true or false", int: "a whole number, 0 or more"}


def _setting(path: Path, key: str, value: Any) -> Any:
    """A setting has the type of its default."""
    if key not in _DEFAULTS:
        raise UsageError(f"{path}: there is no setting {key!r}", suggestion(key, _DEFAULTS))
    kind = type(_DEFAULTS[key])
    if key in _CHOICES and value not in _CHOICES[key]:
        raise UsageError(f"{path}: {key} must be one of {', '.join(_CHOICES[key])}")
    if kind is dict:
        return _project_limits(path, value)
    if kind is tuple:
        if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
            raise UsageError(f"{path}: {key} must be a list of texts")
        return tuple(value)
    if type(value) is not kind or (kind is int and value < 0):
        raise UsageError(f"{path}: {key} must be {_KINDS[kind]}")
    return value


def _project_limits(path: Path, projects: Any) -> Any:
    if not (isinstance(projects, dict) and all(isinstance(x, dict) for x in projects.values())):
        raise UsageError(f"{path}: projects must hold a table for each project, as [projects.ID]")
    for project_id, limits in projects.items():
        for key, value in limits.items():
            _setting(path, key, value)
            if not key.endswith("_per_project"):
                raise UsageError(f"{path}: {key} cannot be set for the project {project_id} alone")
    return projects
