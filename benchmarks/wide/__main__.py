import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from benchmarks import wide
from benchmarks.harness import forget_settings
from benchmarks.wide.measuring import Choices, measure
from benchmarks.wide.places import Place, postgres_in
from benchmarks.wide.report import report
from benchmarks.wide.sizes import USUAL

_DATABASES = ["sqlite", "postgresql"]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=wide.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--times", type=int, nargs="+", default=[1, 10], help="multiples of usual size")
    add("--deals", type=int, nargs="+", help="instead: only the records, with so many deals")
    add("--databases", nargs="+", choices=_DATABASES, default=_DATABASES)
    add("--keep", type=Path, metavar="FOLDER", help="keep the seeded workspaces, and reuse them")
    add("--only", default="", metavar="PATTERN", help="the cases whose names match")
    add("--reads-only", action="store_true", help="no writes, and so no copy of the workspace")
    add("--cpu", action="store_true", help="count processor time, on a busy machine")
    add("--explain", action="store_true", help="print the slowest statements with their plans")
    return parser.parse_args()


def main() -> None:
    options = _options()
    forget_settings()
    sizes = {f"{factor}x": USUAL.times(factor) for factor in options.times}
    if options.deals:
        sizes = {str(n): replace(USUAL, deals=n, companies=n // 10) for n in options.deals}
        options.only = options.only or "^(?!monark ).*(deal|compan)"
    choices = Choices(options.only, options.reads_only, options.cpu, options.explain)
    faults: dict[str, None] = {}
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = folder.resolve()
        pool = stack.enter_context(
            ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1)
        )
        for database in options.databases:
            with nullcontext("") if database == "sqlite" else postgres_in(folder) as server:
                places = [Place(folder, label, server) for label in sizes]
                list(pool.map(Place.seed_once, places, sizes.values()))
                outcomes = [pool.submit(measure, place, choices).result() for place in places]
            print(f"\n# {database}")
            report(list(sizes), [outcome.figures for outcome in outcomes])
            faults |= {f"{database}: {one}": None for each in outcomes for one in each.faults}
    if faults:
        sys.exit("\n" + "\n".join(faults))


if __name__ == "__main__":
    main()
