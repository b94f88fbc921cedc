"""Search by meaning. Nothing is kept in memory, so it follows every change of text and of access.

A search reads only the signs of the visible passages' vectors, one bit a dimension. Those that differ
least from the question's are then compared in full.
"""

import struct
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest, nsmallest
from itertools import accumulate
from math import dist, hypot

from sqlalchemy import select

from myapp.core import llm
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import in_transaction, release_connection
from myapp.core.errors import Unavailable
from myapp.wiki.access import findable
from myapp.wiki.models import PageSigns, PassageVector, WikiPage
from myapp.wiki.search import local_model
from myapp.wiki.search.settings import LOCAL, MODEL

_COMPARED_IN_FULL = 200
_PAGES_FOUND = 15
_CHANGED = "The model has changed. An admin must switch it off and on again."

Vector = Sequence[float]


def embed(model: str, texts: Sequence[str], *, is_question: bool = False) -> list[Vector]:
    """Vectors of length 1. Any failure is `Unavailable`."""
    source, _, name = model.partition(":")
    if source == LOCAL:
        release_connection()
        vectors = local_model.embed(name, texts, is_question=is_question)
    else:
        vectors = llm.embed(model, texts, is_awaited=is_question)
    lengths = [hypot(*vector) or 1 for vector in vectors]
    return [[value / length for value in one] for one, length in zip(vectors, lengths, strict=True)]


def packed(vector: Vector) -> bytes:
    return struct.pack(f"<{len(vector)}e", *vector)


def unpacked(data: bytes) -> Vector:
    return struct.unpack(f"<{len(data) // 2}e", data)


def signs_of(vector: Vector) -> bytes:
    bits = "".join(["1" if value > 0 else "0" for value in vector])
    return int(bits, 2).to_bytes((len(vector) + 7) // 8)


def passage_key(page_id: str, number: int) -> str:
    return f"{page_id}:{number}"


def nearest(actor: Actor, query: str) -> dict[str, dict[int, float]]:
    """For the closest pages, the cosines of their close passages, by number."""
    if in_transaction():  # Every other writer would wait for the model.
        raise Unavailable("It is not used in the middle of a change.")
    [wanted] = embed(MODEL.get(), [query], is_question=True)
    keys = _with_similar_signs(actor, signs_of(wanted))
    stored = select(PassageVector.key, PassageVector.vector).where(among(PassageVector.key, keys))
    pages: dict[str, dict[int, float]] = defaultdict(dict)
    for key, data in db.session.execute(stored):
        if len(vector := unpacked(data)) != len(wanted):
            raise Unavailable(_CHANGED)
        page_id, _, number = key.partition(":")
        pages[page_id][int(number)] = 1 - dist(wanted, vector) ** 2 / 2
    return dict(
        nlargest(_PAGES_FOUND, pages.items(), lambda page: (max(page[1].values()), page[0]))
    )


def _with_similar_signs(actor: Actor, signs: bytes) -> list[str]:
    closed = select(WikiPage.id).where(~findable(actor))
    query = select(PageSigns.page_id, PageSigns.signs).where(PageSigns.page_id.not_in(closed))
    rows = db.session.connection().execute(query).all()
    width, wanted, every = len(signs), int.from_bytes(signs), b"".join([row[1] for row in rows])
    if len(every) % width:
        raise Unavailable(_CHANGED)
    differences = [
        (int.from_bytes(part) ^ wanted).bit_count()
        for (part,) in struct.iter_unpack(f"{width}s", every)
    ]
    most = max(nsmallest(_COMPARED_IN_FULL, differences), default=0)
    starts, close = [0, *accumulate([len(row[1]) // width for row in rows])], []
    for place in [place for place, difference in enumerate(differences) if difference <= most]:
        row = bisect(starts, place) - 1
        close.append((differences[place], passage_key(rows[row][0], place - starts[row])))
    return [key for _, key in nsmallest(_COMPARED_IN_FULL, close)]
