"""Keys and slugs made from what people call things."""

import re

from myapp.core.search import fold

MAX_KEY_LENGTH = 60
_NOT_WORD = re.compile(r"[\W_]+")
_ASCII_FOLDED = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256)).lower()
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])")


def slugify(text: str) -> str:
    if text.isascii():  # The same result, several times faster. It runs for every record shown.
        dashed = b"-".join(text.encode().translate(_ASCII_FOLDED).split()).decode()
    else:
        dashed = _NOT_WORD.sub("-", fold(text)).strip("-")
    return dashed[:MAX_KEY_LENGTH].rstrip("-")


def model_key(name: str) -> str:
    """Dash-case, in ASCII, since it is part of addresses and scopes. It may come out empty."""
    return slugify(re.sub(r"[^a-z0-9]", " ", fold(name)))


def field_key(label: str) -> str:
    """snake_case: `Cost Total $` becomes `cost_total`. It may come out empty."""
    return slugify(_HUMP.sub(" ", label)).replace("-", "_")


def label_of(key: str) -> str:
    return re.sub(r"[-_]+", " ", key).strip().capitalize()
