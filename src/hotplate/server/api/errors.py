"""Errors in the shape that Heat's clients parse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from hotplate.check import as_json, present
from hotplate.cloud.port import AccessError, CloudError, LostReply
from hotplate.engine.propose import RefusedError, SuspendedError
from hotplate.errors import ConflictError, HotplateError, NotFoundError
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.server.identity import UnauthorizedError
from hotplate.store.database import StoreError
from hotplate.store.store import StackExistsError


class ApiError(HotplateError):
    """`kind` is the name of the exception that Heat would raise, which clients match on."""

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
    (ConflictError, 409, "ActionInProgress"),
    (StoreError, 503, "ServiceUnavailable"),
    (AccessError, 503, "ServiceUnavailable"),
    (LostReply, 503, "ServiceUnavailable"),
    (CloudError, 400, "StackValidationFailed"),
    (HotplateError, 400, "StackValidationFailed"),
)
_KINDS_BY_CODE = {
    "immutable-parameter": "ImmutableParameterModified",
    "limit-exceeded": "RequestLimitExceeded",
    "cycle": "CircularDependencyException",
}
_ERRORS_SHOWN = 10


def translated(error: HotplateError) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, TemplateError):
        return _findings(error)
    status, kind = next(each[1:] for each in _STATUSES if isinstance(error, each[0]))
    # The database's own words name its host and user.
    message = "The database is unavailable." if isinstance(error, StoreError) else error.message
    return ApiError(status, kind, message)


def _findings(error: TemplateError) -> ApiError:
    bundle = error.program.bundle if isinstance(error, RefusedError) else None
    findings = present(error.diagnostics, bundle)
    errors = [each.diagnostic for each in findings if each.diagnostic.severity == "error"]
    lines = [_line(each) for each in errors[:_ERRORS_SHOWN]]
    if len(errors) > _ERRORS_SHOWN:
        lines.append(f"... and {len(errors) - _ERRORS_SHOWN} more")
    kind = _KINDS_BY_CODE.get(error.diagnostics[0].code, "StackValidationFailed")
    return ApiError(400, kind, "\n".join(lines), as_json(findings))


def _line(found: Diagnostic) -> str:
    return f"{found} [{found.code}]" + (f" {found.help}" if found.help else "")
