"""The codes of an authenticator app (RFC 6238), and recovery codes."""

import secrets
import unicodedata

import pyotp
from pyotp.exceptions import OTPVerificationError

from myapp.core.util import clock
from myapp.core.util.ids import digest

RECOVERY_CODES = 10

# Sixteen of these make 79 random bits. None can be misread as another.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_RECOVERY_LENGTH = 16


def new_app_secret() -> str:
    return pyotp.random_base32()


def qr_code(secret: str, account: str, organization: str) -> str:
    """A `data:` address of the picture that an app scans."""
    import segno

    # In the label that apps show, a colon ends the organization's name.
    label = organization.replace(":", " ")[:40]
    address = pyotp.TOTP(secret).provisioning_uri(account, issuer_name=label)
    return segno.make_qr(address).svg_data_uri(light="#fff", omitsize=True)


def step_of(secret: str, typed: str) -> int | None:
    """The 30-second step that the code belongs to. A phone's clock may be off by one."""
    try:
        app = pyotp.TOTP(secret)
        return app.verify_and_get_timecode(_plain(typed), for_time=clock.now(), valid_window=1)
    except OTPVerificationError:
        return None


def new_recovery_code() -> str:
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
    return "-".join(groups)


def is_recovery_code(typed: str) -> bool:
    return len(_plain(typed)) == _RECOVERY_LENGTH


def recovery_digest(user_id: str, typed: str) -> str:
    """It does not use the secret key, so that recovery codes still work when that is lost."""
    return digest(f"{user_id} {_plain(typed)}")


def _plain(typed: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).lower()
