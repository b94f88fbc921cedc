"""Pages of 300 words. Half are at the top level, a few are private, and all link to the first."""

import random
from io import BytesIO
from itertools import accumulate

from benchmarks.wide.seeding.bulk import Known
from benchmarks.wide.sizes import Size
from myapp.accounts.actors import actor_for
from myapp.core.db.transactions import transaction
from myapp.wiki import store, tree
from myapp.wiki.access import find_page
from myapp.wiki.limits import EVERYONE, Level
from myapp.wiki.operations.files import add_file
from myapp.wiki.operations.limits import limit_page
from myapp.wiki.operations.trash import delete_page
from myapp.wiki.schemas import Draft
from tests.support.workspace import Workspace

_DEPTH = 200
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def seed(ws: Workspace, size: Size, known: Known) -> Known:
    chance, count = random.Random(1), size.wiki_pages
    vocabulary = ["".join(chance.choices(_SYLLABLES, k=3)) for _ in range(20_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def words(length: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=zipf, k=length))

    ids, pages = [store.new_page_id() for _ in range(count)], []
    for number, page_id in enumerate(ids):
        marks = f"everywhere {'heads' if number % 2 else 'tails'}"
        marks += " seldom" * (number % (count // 10) == 0)
        sections = "".join(f"## {words(2)}\n\n{words(100)}\n\n" for _ in range(3))
        draft = Draft(title=words(3), content=f"{sections}{marks} [Up](/wiki/{ids[0]})")
        # A tenth of all are under the first.
        above = 0 if number % 10 == 1 else chance.randrange(number or 1)
        pages.append(store.NewPage(page_id, ids[above] if number % 2 else None, draft))
    chain = [store.new_page_id() for _ in range(_DEPTH)]
    for page_id, parent_id in zip(chain, [None, *chain], strict=False):
        pages.append(store.NewPage(page_id, parent_id, Draft(title="Level")))
    with ws.context(), transaction():
        actor = actor_for(known["member"], "web")
        store.insert_pages(actor, pages, tree.last_position(None))
        file = add_file(actor, BytesIO(b"Sample"), "notes.txt").id
        for _ in range(count // 50):
            content = f"{pages[0].draft.content} {words(5)}"
            store.revise(actor, find_page(actor, ids[0]), title="Handbook", content=content)
            delete_page(actor, {"id": store.add_page(actor, None, Draft(title="Outdated")).id})
        admin = actor_for(known["admin"], "web")
        for page_id in ids[4::2][: size.private_pages]:
            limit_page(admin, page_id, {EVERYONE: Level.NONE, known["team"]: Level.EDIT})
    return {
        "page": ids[0],
        "other_page": ids[2],
        "top_of_chain": chain[0],
        "deepest_page": chain[-1],
        "wiki_file": file,
    }
