"""The settings of `serve` and `worker`. docs/operating.md describes each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from hotplate.catalog import type_names
from hotplate.language.spelling import suggestion
from hotplate.project.policy_files import rule_sources
from hotplate.project.settings import hold_to_known_codes
from hotplate.project.toml_file import Key, Shape, TomlFile


@dataclass(frozen=True)
class Config:
    """The settings of one process, with their defaults."""

    host: str = "127.0.0.1"
    port: int = 8004
    public_url: str = ""  # how callers and guests reach the server, if not as they address it
    signal_insecure: bool = False  # guests may be served secrets over plain HTTP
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
    select: tuple[str, ...] = ()  # sets of further rules
    policies: tuple[str, ...] = ()  # files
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
    """The settings in a TOML file. A mistake raises `UsageError`, with its line."""
    if path is None:
        return Config()
    file = TomlFile(path)
    config = Config(**{key: _setting(file, key, value) for key, value in file.table.items()})
    given = [key for key in _DOMAIN if getattr(config, key)]
    if 0 < len(given) < len(_DOMAIN):
        raise file.error((given[0],), f"{', '.join(_DOMAIN[:-1])} and {_DOMAIN[-1]} go together")
    if config.public_url and not config.public_url.startswith(("http://", "https://")):
        raise file.error(("public_url",), "public_url must start with http:// or https://")
    if config.port > _HIGHEST_PORT:
        raise file.error(("port",), f"port must be at most {_HIGHEST_PORT}")
    if not config.jobs_at_once:
        raise file.error(("jobs_at_once",), "jobs_at_once must be 1 or more")
    _check_names(file, config)
    return replace(config, policies=tuple(map(str, rule_sources(file, (), file.table).policies)))


def _check_names(file: TomlFile, config: Config) -> None:
    """Refuse an entry of a list that names nothing, and so would never apply."""
    if config.ignore:
        hold_to_known_codes(config.ignore, file.place(("ignore",)))
    for name in config.types_for_members:
        if name not in type_names():
            advice = suggestion(name, type_names(), "`hotplate types` lists the types.")
            raise file.error(("types_for_members",), f"there is no type {name}", advice)
    for host in config.template_hosts:
        if not host or not set(host).isdisjoint("/* "):
            raise file.error(("template_hosts",), f"{host!r} is neither `host` nor `host:port`")
    for key in ("trusted_proxies", "metrics_clients"):
        for network in getattr(config, key):
            try:
                ip_network(network)
            except ValueError:
                message = f"{network!r} is neither an IP address nor a network"
                raise file.error((key,), message) from None


_HIGHEST_PORT = 65535
_DOMAIN = ("stack_domain", "stack_domain_admin", "stack_domain_admin_password")
_DEFAULTS: dict[str, Any] = asdict(Config())
_CHOICES = {
    "log_level": ("debug", "info", "warning", "error"),
    "log_format": ("auto", "json", "text"),
}
_SHAPES = {
    str: Shape("text", str),
    bool: Shape("true or false", bool),
    int: Shape("a whole number, 0 or more", int),
    tuple: Shape("a list of texts", list, str),
}


def _setting(file: TomlFile, key: str, value: Any, within: Key = ()) -> Any:
    """A setting's value, which must have the type of its default."""
    at = (*within, key)
    if key not in _DEFAULTS:
        raise file.error(at, f"there is no setting {key!r}", suggestion(key, _DEFAULTS))
    kind = type(_DEFAULTS[key])
    if within and not key.endswith("_per_project"):
        raise file.error(at, f"{key} cannot be set for the project {within[-1]} alone")
    if key in _CHOICES and value not in _CHOICES[key]:
        raise file.error(at, f"{key} must be one of {', '.join(_CHOICES[key])}")
    if kind is dict:
        return _project_limits(file, value)
    file.require(at, value, _SHAPES[kind])
    if kind is int and value < 0:
        raise file.error(at, f"{key} must be 0 or more")
    return tuple(value) if kind is tuple else value


def _project_limits(file: TomlFile, projects: Any) -> Any:
    if not (isinstance(projects, dict) and all(isinstance(x, dict) for x in projects.values())):
        message = "projects must hold a table for each project, as [projects.ID]"
        raise file.error(("projects",), message)
    for project_id, limits in projects.items():
        for key, value in limits.items():
            _setting(file, key, value, ("projects", project_id))
    return projects
