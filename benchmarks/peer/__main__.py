"""Monark on SQLite and on PostgreSQL beside Directus, and beside PocketBase. See docs/performance.md.

It needs wrk and PostgreSQL's server programs. The first run installs Directus.
"""

import argparse
import csv
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks.deals import deal
from benchmarks.harness import print_row, print_table
from benchmarks.peer import cases, ceiling, changing, measuring
from benchmarks.peer.directus import Directus, running_directus
from benchmarks.peer.load import Work
from benchmarks.peer.monark import running_monark
from benchmarks.peer.pocketbase import running_pocketbase
from benchmarks.peer.product import Platform, Product
from benchmarks.shop import LINES_A_CUSTOMER
from tests.support.programs import find_postgres
from tests.support.servers import MONARK

# The ratios that Monark aims at.
_BESIDE_POCKETBASE = {
    "REST get one": 0.7,
    "REST list 25": 1.2,
    "REST list 100": 2,
    "REST search, one match": 40,
    "REST filter and sort": 1.2,
    "REST create": 0.5,
    "REST create, in batches of 200": 2,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="At least 10,000.")
    parser.add_argument("--seconds", type=int, default=3, help="Of each of two rounds.")
    parser.add_argument("--only", default="", help="Only the cases with this in their name.")
    parser.add_argument(
        "--directus", type=Path, default=Path.home() / ".cache/monark/directus", metavar="FOLDER"
    )
    parser.add_argument("--without-directus", action="store_true")
    parser.add_argument("--pocketbase", type=Path, metavar="PROGRAM", help="Measure this too.")
    options = parser.parse_args()
    if not (shutil.which("wrk") and find_postgres()):
        raise SystemExit("This needs wrk and PostgreSQL's server programs.")
    if options.pocketbase:
        _beside_pocketbase(options)
    if not options.without_directus:
        _beside_directus(options)


def _beside_pocketbase(options: argparse.Namespace) -> None:
    with (
        running_monark(on_postgres=False) as monark,
        running_pocketbase(options.pocketbase.resolve()) as pocketbase,
        ceiling.running_bare_flask() as flask,
    ):
        products, rows = [monark, pocketbase], options.rows
        _import(products, rows)
        print_table(["A second (CPU ms each)", "PocketBase", "Monark", "Ratio"], [])
        most = measuring.one_request(flask, ceiling.PROBE, options.seconds)
        print_row(["Flask alone, with a fixed answer", "", _figures(most), ""])
        for case in (*cases.reads(rows), *cases.filters(rows), *cases.creates(), *cases.batches()):
            if case.name in _BESIDE_POCKETBASE and options.only in case.name:
                works = measuring.requests(case, products, options.seconds)
                _print_case(case.name, works, [_BESIDE_POCKETBASE[case.name]])
    print()


def _beside_directus(options: argparse.Namespace) -> None:
    with ExitStack() as running:
        directus = running.enter_context(running_directus(options.directus.resolve()))
        ours = [running.enter_context(running_monark(on_postgres=on)) for on in (False, True)]
        products = [*ours, directus]
        imports = _import(products, options.rows)
        _throughput(products, directus, options)
        _footprint(products, imports)


def _import(products: Sequence[Product], rows: int) -> list[float]:
    print(f"Importing {rows:,} rows, which can take a few minutes.\n", flush=True)
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as file:
        writer = csv.DictWriter(file, deal(1))
        writer.writeheader()
        writer.writerows(map(deal, range(1, rows + 1)))
        file.flush()
        return [measuring.import_seconds(product, Path(file.name), rows) for product in products]


def _throughput(products: list[Platform], directus: Directus, options: argparse.Namespace) -> None:
    def compare(chosen: Iterable[cases.Case[Platform]]) -> None:
        for case in chosen:
            if options.only in case.name:
                works = measuring.requests(case, products, options.seconds)
                _print_case(case.name, works, case.targets)

    names = ["Directus", "Monark", "Ratio", "Monark on PostgreSQL", "Ratio"]
    print_table(["A second (CPU ms each)", *names], [])
    compare([*cases.reads(options.rows), *cases.filters(options.rows)])
    compare(cases.aggregates(options.rows))
    with directus.indexed():
        for chosen in (cases.filters, cases.uncached_totals):
            compare(chosen(options.rows, ", Directus indexed"))
    lines = options.rows - options.rows % LINES_A_CUSTOMER
    if linked := [case for case in cases.relations(lines) if options.only in case.name]:
        for product in products:
            product.add_shop(lines)
        compare(linked)
    if options.only in changing.NAME:
        _print_case(changing.NAME, changing.changes(products, options.rows), (4, 4))
    compare(cases.creates())
    if options.only in "Automation runs":
        with ExitStack() as automated:
            for product in products:
                automated.enter_context(product.following_up())
            works = measuring.automation_runs(products, options.seconds)
        _print_case("Automation runs", works, (2, 2))


def _print_case(name: str, works: Sequence[Work], targets: Sequence[float]) -> None:
    *ours, theirs = works
    cells = [name, _figures(theirs)]
    for work, target in zip(ours, targets, strict=True):
        cells += [_figures(work), _ratio(work.rate / theirs.rate, target)]
    print_row(cells)


def _figures(work: Work) -> str:
    return f"{work.rate:,.0f} ({work.cpu_ms:.{2 if work.cpu_ms < 10 else 0}f})"


def _ratio(ratio: float, target: float) -> str:
    places = 2 if ratio < 2 else 1 if ratio < 10 else 0
    shown = f"{int(ratio * 10**places) / 10**places:.{places}f}x"
    return shown if ratio >= target else f"**{shown}, under {target}x**"


def _footprint(products: Sequence[Product], imports: list[float]) -> None:
    summed, shared_once = zip(*(product.megabytes() for product in products), strict=True)
    print()
    print_table(
        ["", *(product.name for product in products)],
        [
            ["CSV import, s", *imports],
            ["CSV import, ratio", *(_ratio(imports[-1] / ours, 10) for ours in imports[:-1]), ""],
            ["Memory after the load (RSS), MB", *summed],
            ["The same, with shared pages counted once (PSS), MB", *shared_once],
            ["Restart to first answer, s", *(product.server.restart() for product in products)],
            ["`monark --help`, s", measuring.command_seconds([*MONARK, "--help"]), "", ""],
        ],
    )


if __name__ == "__main__":
    main()
