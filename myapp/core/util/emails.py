"""Email addresses."""

import re
from functools import lru_cache

from email_validator import EmailNotValidError, validate_email

from myapp.core.errors import quoted

# A name that is valid at any domain, and already in its usual spelling.
_PLAIN_NAME = re.compile(r"[a-z0-9_+-]+(\.[a-z0-9_+-]+)*")
_SURELY_SHORT_ENOUGH = 64


def normalize_email(text: str) -> str:
    """The address in its usual spelling, or `ValueError`. Nothing is looked up."""
    name, _, domain = text.strip().partition("@")
    try:
        if len(text) <= _SURELY_SHORT_ENOUGH and text.isascii() and _PLAIN_NAME.fullmatch(name):
            return f"{name}@{_usual_domain(domain)}"
        return _normalized(text.strip())
    except EmailNotValidError:
        raise ValueError(f"{quoted(text)} is not an email address.") from None


@lru_cache(maxsize=10_000)
def _usual_domain(domain: str) -> str:
    """Checking the domain is nearly all of the work, and a long list repeats few of them."""
    return _normalized(f"a@{domain}").removeprefix("a@")


def _normalized(address: str) -> str:
    return validate_email(address, check_deliverability=False, test_environment=True).normalized
