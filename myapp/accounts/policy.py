"""How people sign in here: through which provider, and who needs a second factor."""

from dataclasses import dataclass, field
from typing import Any, Literal

from myapp.core.errors import Conflict
from myapp.core.preferences import Preference

# With "password", a sign-in through the provider is left to the provider's own second factor.
SecondFactorRule = Literal["optional", "password", "always"]

SECOND_FACTOR_RULE = Preference[SecondFactorRule]("sign_in.second_factor", "optional")
PROVIDER = Preference[dict[str, Any] | None]("sign_in.provider", None)


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    # Encrypted.
    client_secret: str = field(repr=False)
    label: str
    # Whoever has a verified email at one of these gets an account, with that role.
    join_domains: list[str]
    join_role_id: str
    # Passwords are switched off.
    only: bool


def provider() -> Provider | None:
    stored = PROVIDER.get()
    return Provider(**stored) if stored else None


def passwords_allowed() -> bool:
    current = provider()
    return not (current and current.only)


def check_passwords_allowed() -> None:
    if not passwords_allowed():
        raise Conflict("This workspace uses single sign-on only, so passwords are switched off.")


def requires_second_factor(*, with_password: bool) -> bool:
    rule = SECOND_FACTOR_RULE.get()
    return rule == "always" or (rule == "password" and with_password)
