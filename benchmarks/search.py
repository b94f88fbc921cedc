"""How often the wiki's search finds the page that answers a question, and how long it takes.

    python -m benchmarks.search ZIP QUESTIONS... [--model OWNER/NAME]
    python -m benchmarks.search --pages 10000

A line of QUESTIONS is a question and then, after tabs, how the title of each right page starts.
With --pages it times made-up pages with random vectors, on both databases.
"""

import argparse
import random
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mcp_types import PaginatedRequestParams
from sqlalchemy import text

from benchmarks.harness import Bench, milliseconds, print_table, workspace
from benchmarks.peer.postgres import own_postgres
from myapp.accounts import directory
from myapp.accounts.actors import actor_for
from myapp.core.budget import within_budget
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.runner import run_due_jobs
from myapp.core.registry import registry
from myapp.core.tools import invoke
from myapp.mcp.operations import change_exposure
from myapp.mcp.readings import list_resources
from myapp.wiki import store
from myapp.wiki.operations.limits import limit_page
from myapp.wiki.operations.search_settings import change_search
from myapp.wiki.operations.transfer import start_import
from myapp.wiki.schemas import Draft, SearchSettings
from myapp.wiki.search import embedding, finding, index, local_model, meaning
from myapp.wiki.search.settings import MODEL, PROBLEM
from myapp.wiki.views.pane import pane_for

_DIMENSIONS = 384
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def measure_quality(
    archive: Path, files: Sequence[Path], model: str | None, folder: Path | None
) -> None:
    with workspace() as bench, bench.app.test_request_context(), archive.open("rb") as stream:
        admin = actor_for(bench.admin_id, "web")
        start_import(admin, stream, None)
        run_due_jobs()
        rows = [_score(bench, file, "Words") for file in files]
        if model:
            if folder:
                shutil.copytree(folder, local_model.folder_of(model))
            started = time.monotonic()
            change_search(admin, SearchSettings(source="local", local_model=model))
            while run_due_jobs():
                pass
            print(PROBLEM.get() or f"Indexed in {time.monotonic() - started:.0f} s")
            rows += [_score(bench, file, "Words and meaning") for file in files]
            local_model.stop()
    print_table(["By", "Questions", "First", "In the first three", "Median ms"], rows)


def _score(bench: Bench, file: Path, label: str) -> list[object]:
    actor, places, times = actor_for(bench.admin_id, "mcp"), [], []
    for line in file.read_text().splitlines():
        question, *right = line.split("\t")
        started = time.perf_counter()
        titles = [hit.title for hit in finding.ask(actor, question, 25).hits]
        times.append((time.perf_counter() - started) * 1000)
        is_right = [title.startswith(tuple(right)) for title in titles]
        places.append([*is_right, True].index(True) if any(is_right) else 25)
        if places[-1] >= 3:
            print(f"{label} missed: {question} Found: {', '.join(titles[:3])}")
    shares = (f"{sum(place < top for place in places) / len(places):.0%}" for top in (1, 3))
    return [label, f"{len(places)} in {file.name}", *shares, sorted(times)[len(times) // 2]]


def measure_speed(count: int) -> None:
    columns, answers = [], []
    with ExitStack() as stack:
        for url in ("", stack.enter_context(own_postgres())[0]):
            with workspace(url) as bench, bench.app.test_request_context():
                times, found = _timed(bench, count)
                columns.append(times)
                answers.append(found)
    print_table(
        [f"{count:,} pages, ms", "SQLite", "PostgreSQL"],
        [[name, *(column[name] for column in columns)] for name in columns[0]],
    )
    print("Both found the same." if answers[0] == answers[1] else "THE RESULTS DIFFER.")


def _timed(bench: Bench, count: int) -> tuple[dict[str, float], list[object]]:
    chance = random.Random(1)
    words = _add_pages(bench, chance, count)
    member = actor_for(directory.person_by_email("member@example.com").id, "mcp")

    def call(tool: str, **arguments: object) -> Callable[[], Any]:
        named = registry().tool(tool)
        return lambda: within_budget(member, named, arguments, invoke(member, named, arguments))[0]

    def question(*ranks: int) -> Callable[[], Any]:
        return call("wiki_search", query=f"How do I {' '.join(words[n] for n in ranks)}?")

    searches = {
        "One common word": call("wiki_search", query=words[0]),
        "A question of four words": question(30, 200, 900, 5000),
        "A question of the eight commonest words": question(*range(8)),
    }
    others: dict[str, Callable[[], Any]] = {
        "wiki_list_pages": call("wiki_list_pages"),
        "resources/list": lambda: list_resources(member, PaginatedRequestParams()),
        "The tree": lambda: pane_for(member, None),
    }
    times = {name: milliseconds(work) for name, work in (searches | others).items()}
    found = [work() for work in searches.values()]
    wanted = _add_vectors(bench, chance)
    with patch.object(meaning, "embed", lambda *_, **__: [wanted]):
        with_meaning = searches["A question of four words"]
        times["The same four words, with meaning, less the model's time"] = milliseconds(
            with_meaning
        )
        found.append(with_meaning())
    return times, [[(hit["title"], hit["snippet"]) for hit in one["items"]] for one in found]


def _add_pages(bench: Bench, chance: random.Random, count: int) -> list[str]:
    """Of 300 words in three sections. A hundred have limits. Returns the words, commonest first."""
    vocabulary = ["".join(chance.choices(_SYLLABLES, k=3)) for _ in range(20_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def words(length: int) -> str:
        return " ".join(chance.choices(vocabulary, cum_weights=zipf, k=length))

    pages, admin = list[store.NewPage](), actor_for(bench.admin_id, "web")
    for number in range(count):
        content = "".join(f"## {words(2)}\n\n{words(98)}\n\n" for _ in range(3))
        parent_id = pages[chance.randrange(number)].id if number >= 200 else None
        pages.append(
            store.NewPage(f"pag_{number:021x}", parent_id, Draft(title=words(3), content=content))
        )
    with transaction():
        store.insert_pages(admin, pages, 1)
    for number, page in enumerate(pages[:100]):
        limit_page(admin, page.id, {"everyone": min(number % 4, 1)})
    change_exposure(admin, {"wiki": True})
    _analyse()
    return vocabulary


def _add_vectors(bench: Bench, chance: random.Random) -> list[float]:
    """Returns one more, for the question."""

    def vector() -> list[float]:
        return [(byte - 127.5) / 74 / _DIMENSIONS**0.5 for byte in chance.randbytes(_DIMENSIONS)]

    pages = index.read_pages(actor_for(bench.admin_id, "web"), range(10**6))
    with transaction():
        MODEL.set("local:random/vectors")
        for page in sorted(pages, key=lambda page: page.id):
            vectors = [("", meaning.packed(vector())) for _ in page.passages]
            embedding.store_vectors(MODEL.get(), page, vectors)
    _analyse()
    return vector()


def _analyse() -> None:
    if db.engine.dialect.name == "postgresql":
        db.session.execute(text("VACUUM ANALYZE"))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("zip", nargs="?", type=Path)
    parser.add_argument("questions", nargs="*", type=Path)
    parser.add_argument("--model", help="a local model, by its name on Hugging Face")
    parser.add_argument("--model-folder", type=Path, help="its files, in place of a download")
    parser.add_argument("--pages", type=int, default=10_000)
    args = parser.parse_args()
    if args.zip:
        measure_quality(args.zip, args.questions, args.model, args.model_folder)
    else:
        measure_speed(args.pages)


if __name__ == "__main__":
    main()
