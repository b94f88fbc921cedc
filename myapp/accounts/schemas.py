import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from myapp.core.actor import Mode
from myapp.core.errors import quoted
from myapp.core.schemas import Input, PageArguments, one_of
from myapp.core.util.emails import normalize_email
from myapp.core.util.formats import DATE_FORMATS, NUMBER_FORMATS

MIN_PASSWORD_LENGTH = 8
MAX_PASSWORD_LENGTH = 1024
MAX_NAME_LENGTH = 120

# Anyone can get an address at these. The list catches the likely slips, and cannot be complete.
_PUBLIC_MAIL = re.compile(
    r"(gmail|googlemail|outlook|hotmail|live|msn|yahoo|icloud|me|aol|proton|protonmail|gmx|mail|qq)"
    r"\.(com|net|me|de|fr|ru|co\.uk)"
)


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


def _issuer_in(address: str) -> str:
    """Providers' consoles often show the address of the configuration, and not the issuer."""
    return address.removesuffix("/.well-known/openid-configuration")


def _split_domains(typed: str | list[str]) -> list[str]:
    return re.findall(r"[^\s,;]+", typed if isinstance(typed, str) else " ".join(typed))


def _own_domain(typed: str) -> str:
    try:
        domain = normalize_email(f"a@{typed.removeprefix('@')}").removeprefix("a@")
    except ValueError:
        raise ValueError(f"{quoted(typed)} is not a domain such as example.com.") from None
    if _PUBLIC_MAIL.fullmatch(domain):
        raise ValueError(f"Anyone can get an address at {domain}. Invite those people one by one.")
    return domain


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)
]
Pasted = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)]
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
    number_format: Annotated[str, one_of(NUMBER_FORMATS)] | None = None
    date_format: Annotated[str, one_of(DATE_FORMATS)] | None = None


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
    mode: Mode = "direct"


class SetProvider(Input):
    issuer: Annotated[Pasted, AfterValidator(_issuer_in)]
    client_id: Annotated[Pasted, StringConstraints(min_length=1)]
    # Empty keeps the stored one.
    client_secret: Pasted = ""
    label: Name
    join_domains: Annotated[
        list[Annotated[str, AfterValidator(_own_domain)]], BeforeValidator(_split_domains)
    ] = []
    join_role: str = "viewer"
    only: bool = False


class NewApp(Input):
    secret: str
    # Shows that the app has the secret.
    first_code: str


class Confirmation(Input):
    """What changing a second factor takes: the password, and a code or a recovery code."""

    current: str = ""
    code: str = ""


@dataclass(frozen=True)
class Halfway:
    """Someone who has passed the first step of signing in, and still owes a code."""

    user_id: str
    session_key: str = field(repr=False)
    method: str


@dataclass(frozen=True, repr=False)
class Attempt:
    """What ties the provider's answer to the browser that set out."""

    issuer: str
    redirect_uri: str
    state: str
    nonce: str
    verifier: str
