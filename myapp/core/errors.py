"""The few ways an operation can refuse. Each door turns them into its own kind of answer."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

from myapp.core.util.wording import for_people

MAX_LISTED_CHOICES = 60


class DomainError(Exception):
    """A refusal whose message is safe, and useful, to show to the caller."""

    code: ClassVar[str]
    status: ClassVar[int]
    # Seconds after which the same request may work.
    retry_after: int | None = None

    def __init__(self, message: str, *, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fields = dict(fields or {})

    @classmethod
    def at(cls, field: str, problem: str) -> Self:
        return cls.of({field: problem})

    @classmethod
    def of(cls, problems: Mapping[str, str]) -> Self:
        message = " ".join(f"{field}: {problem}" for field, problem in problems.items())
        return cls(message, fields=problems)

    def for_people(self) -> str:
        """What a page says. `message` is for agents, who need the arguments' names and the ids."""
        return for_people(self.message)

    def as_json(self) -> dict[str, Any]:
        error: dict[str, Any] = {"code": self.code, "message": self.message}
        if self.fields:
            error["fields"] = self.fields
        return {"error": error}

    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.retry_after)} if self.retry_after else {}


class Invalid(DomainError):
    code, status = "invalid", 400


class Unauthenticated(DomainError):
    code, status = "unauthenticated", 401


class Forbidden(DomainError):
    code, status = "forbidden", 403
    logged = False


class NotFound(DomainError):
    code, status = "not_found", 404


class Conflict(DomainError):
    code, status = "conflict", 409


class TooLarge(DomainError):
    code, status = "too_large", 413


class RateLimited(DomainError):
    code, status = "rate_limited", 429

    def __init__(self, message: str, *, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unavailable(DomainError):
    """Nothing is wrong with the request, and it may work later."""

    code, status = "unavailable", 503
    retry_after = 5


class Outage(Unavailable):
    """The database or the disk cannot do its part for now. Work that meets one is not to blame."""

    usual: ClassVar[str]

    def __init__(self, message: str = "", *, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(message or self.usual, fields=fields)


class DatabaseBusy(Outage):
    usual = "The database is busy with another change. Nothing was saved; try again in a moment."


class ModelBusy(Outage):
    usual = "This model is busy with other work. Nothing was saved; try again in a moment."


class DatabaseAway(Outage):
    # A commit may have got through although its answer did not.
    usual = (
        "The database is not answering. Try again in a moment; "
        "if this was a change, first check whether it was saved."
    )


class DiskFull(Outage):
    usual = "The server's disk is full. Nothing was saved; tell whoever runs this server."


class FolderAway(Outage):
    usual = (
        "This server cannot reach the workspace's files: its data folder is not the shared one. "
        "Tell whoever runs it."
    )


def choices(valid: Iterable[str]) -> str:
    """The valid values as a phrase, so that a person or a model can correct itself."""
    names = list(valid)
    listed = ", ".join(names[:MAX_LISTED_CHOICES]) or "(none)"
    more = len(names) - MAX_LISTED_CHOICES
    return f"{listed} and {more} more" if more > 0 else listed


def quoted(value: object) -> str:
    """A caller's value as it appears in a message: short, and clearly theirs."""
    text = str(value)
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"
