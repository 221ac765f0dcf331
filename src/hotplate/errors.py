"""The root of every error that is meant for a user's eyes."""


class HotplateError(Exception):
    """A failure with a message that stands alone, and advice on what to do next."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.advice = advice


class UsageError(HotplateError):
    """The call itself is wrong, whatever the templates and the cloud hold."""


class NotFoundError(HotplateError):
    """No stack, resource, revision or snapshot has the given name."""


class ConflictError(HotplateError):
    """The stack is in a state that does not allow the request."""


class DataLossError(HotplateError):
    """The operation would lose something that was not allowed, and has not begun."""


class ProtectedError(ConflictError):
    """The operation would destroy what is protected."""


class SuspendedError(ConflictError):
    """A suspended stack takes no update until it is resumed."""


class InProgressError(ConflictError):
    """The stack has an unfinished operation, which this one must not supersede."""
