"""Errors in the shape that Heat's clients parse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from hotplate.app import RefusedError
from hotplate.check import as_json, present
from hotplate.cloud.transport import AccessError, CloudError, LostReply
from hotplate.errors import (
    ConflictError,
    HotplateError,
    NotFoundError,
    ProtectedError,
    SuspendedError,
)
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.server.api.wording import heat_refusal, heat_summary, path_of
from hotplate.server.identity import UnauthorizedError
from hotplate.server.service import QuotaError
from hotplate.store.database import StoreError
from hotplate.store.store import StackExistsError


class ApiError(HotplateError):
    """A refusal with its status. `kind` names the exception that Heat would raise."""

    def __init__(
        self, status: int, kind: str, message: str, extra: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.kind, self.extra = status, kind, extra or {}

    def body(self) -> dict[str, Any]:
        status = HTTPStatus(self.status)
        return {
            "code": self.status,
            "title": status.phrase,
            "explanation": f"{status.description}.",
            "error": {"type": self.kind, "message": self.message, "traceback": None, **self.extra},
        }


def bad_request(message: str, kind: str = "HTTPBadRequest") -> ApiError:
    return ApiError(400, kind, message)


def forbidden() -> ApiError:
    return ApiError(403, "Forbidden", "You are not authorized to complete this action.")


def not_found(what: str, name: str) -> ApiError:
    return ApiError(404, "EntityNotFound", f"The {what} ({name}) could not be found.")


def not_supported(what: str) -> ApiError:
    return bad_request(f"{what} is not supported.", "NotSupported")


# The first that fits.
_STATUSES: Sequence[tuple[type[HotplateError], int, str]] = (
    (UnauthorizedError, 401, "Unauthorized"),
    (NotFoundError, 404, "EntityNotFound"),
    (StackExistsError, 409, "StackExists"),
    (SuspendedError, 400, "NotSupported"),
    (ProtectedError, 409, "StackProtected"),
    (ConflictError, 409, "ActionInProgress"),
    (QuotaError, 400, "RequestLimitExceeded"),
    (StoreError, 503, "ServiceUnavailable"),
    (AccessError, 503, "ServiceUnavailable"),
    (LostReply, 503, "ServiceUnavailable"),
    (CloudError, 400, "StackValidationFailed"),
    (HotplateError, 400, "StackValidationFailed"),
)
_KINDS_BY_CODE = {
    "immutable-parameter": "ImmutableParameterModified",
    "limit-exceeded": "RequestLimitExceeded",
    "no-driver": "ResourceTypeUnavailable",
    "cloud-lacks-feature": "ResourceTypeUnavailable",
    "missing-parameter": "UserParameterMissing",
    "cycle": "CircularDependencyException",
}
_ERRORS_SHOWN = 10


def translated(error: HotplateError, region: str = "") -> ApiError:
    """Any of hotplate's errors as the API reports it."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, TemplateError):
        return _findings(error, region)
    status, kind = next(each[1:] for each in _STATUSES if isinstance(error, each[0]))
    # The database's own words name its host and user.
    message = "The database is unavailable." if isinstance(error, StoreError) else error.message
    return ApiError(status, kind, message)


def _findings(error: TemplateError, region: str) -> ApiError:
    program = error.program if isinstance(error, RefusedError) else None
    findings = present(error.diagnostics, program.bundle if program else None)
    first = error.diagnostics[0]
    errors = [each for each in error.diagnostics if each.severity == "error"]
    lines = [_line(each, program) for each in errors[:_ERRORS_SHOWN]]
    if len(errors) > _ERRORS_SHOWN:
        lines.append(f"... and {len(errors) - _ERRORS_SHOWN} more")
    if program and (refusal := heat_refusal(program, first, region)):
        lines = [refusal]
    elif program and (summary := heat_summary(program, first)):
        lines.insert(0, summary)
    kind = _KINDS_BY_CODE.get(first.code, "StackValidationFailed")
    return ApiError(400, kind, "\n".join(lines), as_json(findings))


def _line(found: Diagnostic, program: Program | None) -> str:
    """A finding as one line, with its path: clients resend a template, so line numbers shift."""
    path = ".".join(path_of(program, found)) if program else ""
    where = f"{found.span} ({path})" if path else found.span
    return f"{where}: {found.text} [{found.code}] {found.help}".rstrip()
