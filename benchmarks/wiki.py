"""What opening a page and searching cost in a small wiki and in one ten times as large.

Two temporary workspaces get pages of about 300 words, drawn with Zipf's law from 20,000 made-up
words. Half of the pages are at the top level, which is the worst case for the tree beside a page;
the rest hang under earlier ones. Every page links to the first. Requests go through the whole app
in this process, taking turns between the two wikis so that noise hits both. Each figure is a median.

Pages are opened in rotation, so that none is in the cache of rendered Markdown. The search words
are one in every page, one in 5% of pages, one in ten pages in all, two that are each in half of the
pages and never in the same, and two letters. Then a tree 200 levels deep is opened, moved, deleted
and restored in the large wiki.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, cycle

from flask.testing import FlaskClient

from benchmarks.harness import Bench, csrf_token, print_table, workspace
from myapp.accounts.actors import actor_for
from myapp.core.transactions import transaction
from myapp.wiki import store
from myapp.wiki.schemas import Draft

DEPTH = 200
REPEATS = 40
SEARCHES = {
    "a word in every page": "everywhere",
    "a word in 5% of pages": "sometimes",
    "a word in ten pages": "seldom",
    "two common words that never meet": "heads tails",
    "two letters": "ka",
}


@dataclass
class Wiki:
    client: FlaskClient
    first_id: str
    ids: Iterator[str]

    def get(self, path: str) -> None:
        assert self.client.get(path).status_code == 200, path


def add(bench: Bench, pages: list[store.NewPage]) -> None:
    with bench.app.app_context(), transaction():
        store.add_pages(actor_for(bench.member_id, "web"), pages, announce=False)


def fill(bench: Bench, count: int) -> Wiki:
    chance = random.Random(1)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    vocabulary = ["".join(chance.choices(syllables, k=3)) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def words(length: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=weights, k=length))

    ids = [store.new_page_id() for _ in range(count)]
    pages = []
    for number, page_id in enumerate(ids):
        marks = ["everywhere", "heads" if number % 2 else "tails"]
        marks += ["sometimes"] * (number % 20 == 0) + ["seldom"] * (number % (count // 10) == 0)
        sections = "".join(f"## {words(2)}\n\n{words(100)}\n\n" for _ in range(3))
        draft = Draft(title=words(3), content=f"{sections}{' '.join(marks)} [Up](/wiki/{ids[0]})")
        parent_id = ids[chance.randrange(number)] if number % 2 else None
        pages.append(store.NewPage(page_id, parent_id, draft))
    add(bench, pages)
    return Wiki(bench.signed_in(), ids[0], cycle(chance.sample(ids, 100)))


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def compare(label: str, path: Callable[[Wiki], str], wikis: list[Wiki]) -> list[object]:
    rounds = [
        [milliseconds(partial(wiki.get, path(wiki))) for wiki in wikis] for _ in range(REPEATS)
    ]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    return [label, small, large, large / small]


def searching(query: str) -> Callable[[Wiki], str]:
    return lambda _wiki: f"/search?q={query}"


def deep_tree(bench: Bench, wiki: Wiki) -> list[list[object]]:
    ids = [store.new_page_id() for _ in range(DEPTH)]
    chain = zip(ids, [None, *ids], strict=False)
    add(bench, [store.NewPage(page, parent, Draft(title="Level")) for page, parent in chain])
    headers = {"X-CSRFToken": csrf_token(wiki.client.get("/wiki").text)}

    def post(action: str, **body: str) -> None:
        response = wiki.client.post(f"/wiki/{ids[0]}/{action}", json=body, headers=headers)
        assert response.status_code < 400, response.text

    return [
        ["Open the deepest page", milliseconds(lambda: wiki.get(f"/wiki/{ids[-1]}"))],
        ["Move it all", milliseconds(lambda: post("move", newParentId=wiki.first_id))],
        ["Delete it all", milliseconds(lambda: post("delete"))],
        ["Restore it all", milliseconds(lambda: post("restore"))],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1000, help="Pages in the smaller wiki.")
    parser.add_argument(
        "--database-urls", nargs=2, default=["", ""], help="Two empty PostgreSQL databases."
    )
    options = parser.parse_args()
    sizes = [options.pages, options.pages * 10]
    with ExitStack() as stack:
        benches = [stack.enter_context(workspace(url)) for url in options.database_urls]
        wikis = [fill(bench, size) for bench, size in zip(benches, sizes, strict=True)]
        paths: dict[str, Callable[[Wiki], str]] = {
            "Open a page": lambda wiki: f"/wiki/{next(wiki.ids)}",
            "Open the page that all link to": lambda wiki: f"/wiki/{wiki.first_id}",
            **{f"Search: {name}": searching(query) for name, query in SEARCHES.items()},
        }
        print_table(
            ["", *(f"{size:,} pages, ms" for size in sizes), "Ratio"],
            [compare(label, path, wikis) for label, path in paths.items()],
        )
        print()
        print_table([f"A tree {DEPTH} levels deep", "ms"], deep_tree(benches[1], wikis[1]))


if __name__ == "__main__":
    main()
