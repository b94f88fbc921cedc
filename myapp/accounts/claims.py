"""Whether a provider really vouches for someone's email. Providers differ in how they say so."""

from collections.abc import Mapping
from typing import Any

from myapp.core.errors import Invalid, quoted
from myapp.core.util.emails import normalize_email

GOOGLE = "https://accounts.google.com"

# Microsoft Entra never sends the first. It sends the second once its app asks for that claim.
_VERIFIED = ("email_verified", "xms_edov")


def says_whether_verified(claims: Mapping[str, Any]) -> bool:
    return "email" in claims and any(name in claims for name in _VERIFIED)


def verified_email(issuer: str, claims: Mapping[str, Any]) -> str:
    """The email as accounts store it, or a refusal that says what is missing."""
    given = claims.get("email")
    if not (given and isinstance(given, str)):
        raise Invalid("The provider did not say what your email is, so no account can be found.")
    email = _as_stored(given)
    verified = next((claims[name] for name in _VERIFIED if name in claims), False)
    if str(verified).lower() not in ("true", "1"):  # Some providers send it as text.
        raise Invalid(
            f"The provider has not verified {email}. Verify it there, or ask an admin to have "
            "the provider send the claim email_verified (xms_edov at Microsoft)."
        )
    # A private Google account stays "verified" for a work address after its owner has left.
    if issuer == GOOGLE and not (claims.get("hd") or email.endswith("@gmail.com")):
        raise Invalid(f"{email} is a private Google account. Use your Google Workspace account.")
    return email


def _as_stored(given: str) -> str:
    try:
        email = normalize_email(given).lower()
    except ValueError:
        email = ""
    # Normalising turns the Kelvin sign into a k, and so one mailbox into another.
    if not email or (email.isascii() and not given.isascii()):
        raise Invalid(
            f"The provider gave {quoted(ascii(given)[1:-1])}, which is not a usable email."
        )
    return email
