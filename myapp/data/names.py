"""Keys and slugs made from what people call things."""

import re
from collections.abc import Sequence

from myapp.core.search.terms import fold

MAX_KEY_LENGTH = 60
_NOT_WORD = re.compile(r"[\W_]+")
# Of UTF-8: lower case, with a space for each ASCII sign but NUL.
_SPACED = bytes(
    code if not 0 < code < 128 or chr(code).isalnum() else ord(" ") for code in range(256)
).lower()
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])")


def slugify(text: str) -> str:
    return slugify_each([text.replace("\0", " ")])[0]


def slugify_each(texts: Sequence[str]) -> list[str]:
    """For the stored texts of a whole page at once. None holds NUL, so that can part them."""
    if not (joined := "\0".join(texts)).isascii():
        words = (text if text.isascii() else _NOT_WORD.sub(" ", fold(text)) for text in texts)
        joined = "\0".join(words)
    dashed = b"-".join(joined.encode().translate(_SPACED).split())
    slugs = dashed.replace(b"\0-", b"\0").replace(b"-\0", b"\0").decode().split("\0")
    return [
        slug if len(slug) <= MAX_KEY_LENGTH else slug[:MAX_KEY_LENGTH].rstrip("-")
        for slug in slugs[: len(texts)]
    ]


def model_key(name: str) -> str:
    """Dash-case, in ASCII, since it is part of addresses and scopes. It may come out empty."""
    return slugify(re.sub(r"[^a-z0-9]", " ", fold(name)))


def field_key(label: str) -> str:
    """snake_case: `Cost Total $` becomes `cost_total`. It may come out empty."""
    return slugify(_HUMP.sub(" ", label)).replace("-", "_")


def label_of(key: str) -> str:
    return re.sub(r"[-_]+", " ", key).strip().capitalize()


def default_slugs(titles: Sequence[str], record_ids: Sequence[str]) -> list[str]:
    """Always with a suffix: adding one only on a clash would reveal hidden records."""
    stems = zip(slugify_each(titles), record_ids, strict=True)
    return [f"{stem or 'record'}-{record[-6:]}" for stem, record in stems]
