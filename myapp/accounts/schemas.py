import re
from datetime import datetime
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, StringConstraints

from myapp.core.emails import normalize_email
from myapp.core.errors import quoted
from myapp.core.schemas import Input, PageArguments

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1024


@cache
def time_zones() -> tuple[str, ...]:
    return tuple(sorted(available_timezones() - {"localtime", "Factory"}))


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError(f"{quoted(name)} is not a time zone such as Europe/Paris.")
    return name


def _usable_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise ValueError(f"Use {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters.")
    return password


def _usable_role_key(key: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_-]{0,39}", key):
        raise ValueError("Use up to 40 of a to z, digits and dashes, starting with a letter.")
    return key


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Email = Annotated[str, AfterValidator(normalize_email), AfterValidator(str.lower)]
Password = Annotated[str, AfterValidator(_usable_password)]
TimeZone = Annotated[str, AfterValidator(_known_zone)]


class NewUser(Input):
    email: Email
    name: Name | None = None
    roles: list[str] = ["member"]
    password: Password | None = None


class ChangeUser(Input):
    email: Email
    name: Name
    roles: list[str]


class FindUsers(PageArguments):
    limit: int = 100
    search: str = ""
    role: str = ""


class Profile(Input):
    name: Name
    # None follows the organization's.
    timezone: TimeZone | None = None


class Organization(Input):
    name: Name
    timezone: TimeZone


class FirstAdmin(Input):
    organization: Name
    timezone: TimeZone = "UTC"
    name: Name
    email: Email
    password: Password


class NewPassword(Input):
    password: Password
    # Someone who was invited can put their name right.
    name: Name | None = None


class ChangePassword(Input):
    current: str = ""
    password: Password


class SetRole(Input):
    key: Annotated[str, AfterValidator(_usable_role_key)]
    name: Name | None = None
    permissions: list[str] = []


class NewToken(Input):
    name: Name = "API token"
    scopes: list[str] = []
    expires_at: datetime | None = None
