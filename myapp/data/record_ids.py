"""Record ids. Rows are numbered by the clock, so an id says nothing of how many others exist."""

import random
import re
import struct
import threading
import time
from collections.abc import Sequence

_ID = re.compile(r"rec_([0-9]{1,9})_([0-7][0-9a-f]{15})")
_numbering = threading.Lock()
_next_row = 0


def new_rows(count: int) -> range:
    """Numbers for new rows: microseconds, then ten bits that keep processes apart."""
    global _next_row
    with _numbering:
        first = max(_next_row, time.time_ns() // 1000 << 10 | random.getrandbits(10))
        _next_row = first + count
    return range(first, first + count)


def record_id(model_id: int, row: int) -> str:
    return record_ids(model_id, [row])[0]


def record_ids(model_id: int, rows: Sequence[int]) -> list[str]:
    digits, prefix = struct.pack(f">{len(rows)}q", *rows).hex(" ", 8), f"rec_{model_id}_"
    return [prefix + row for row in digits.split()]


def split_record_id(text: str) -> tuple[int, int] | None:
    """The model id and the row, or None if this is no record id."""
    match = _ID.fullmatch(text.strip())
    return (int(match[1]), int(match[2], 16)) if match else None
