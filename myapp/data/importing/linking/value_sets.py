"""Sets of texts on disk, since a column may have millions."""

from collections.abc import Collection, Iterable
from itertools import count

from myapp.core.util import codec
from myapp.data.storage.look_ups import scratch_database

_MISSING = (
    "SELECT value FROM json_each(?) WHERE NOT EXISTS "
    "(SELECT 1 FROM members WHERE owner = ? AND member = value)"
)


class ValueSets:
    def __init__(self) -> None:
        self._scratch, self._numbers = scratch_database(), count()
        self._scratch.execute(
            "CREATE TABLE members (owner, member, PRIMARY KEY (owner, member)) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._scratch.close()

    def new(self) -> int:
        return next(self._numbers)

    def add(self, number: int, texts: Iterable[str]) -> int:
        """How many of them are new to it."""
        rows = ((number, text) for text in _storable(texts))
        return self._scratch.executemany(
            "INSERT OR IGNORE INTO members VALUES (?, ?)", rows
        ).rowcount

    def count(self, number: int) -> int:
        found = self._scratch.execute("SELECT count(*) FROM members WHERE owner = ?", (number,))
        return int(found.fetchone()[0])

    def missing(self, number: int, texts: Collection[str]) -> set[str]:
        storable = _storable(texts)
        found = self._scratch.execute(_MISSING, (codec.dumps(storable), number))
        return {text for (text,) in found} | (set(texts) - set(storable))


def _storable(texts: Iterable[str]) -> list[str]:
    """The others are no keys, and NUL or half a character would stop SQLite."""
    return [text for text in texts if text.replace("\n", "").replace("\u00a0", "").isprintable()]
