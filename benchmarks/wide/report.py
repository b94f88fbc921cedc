"""Every figure, and a summary that is small enough for the docs."""

import statistics
from collections.abc import Iterable, Sequence

from benchmarks.harness import print_table
from benchmarks.wide.case import HASHES
from benchmarks.wide.measuring import Figure

BUDGET_MS = 100
_SHOWN = 6


def report(labels: Sequence[str], sizes: Sequence[dict[str, Figure]]) -> None:
    small, large = sizes[0], sizes[-1]
    names = [name for name in small if name in large]

    def table(title: str, chosen: Iterable[str]) -> None:
        print()
        print_table(
            [title, "First, ms", *(f"{label}, ms" for label in labels), "Growth", "Queries"],
            [
                [
                    f"`{name}`",
                    small[name].first_ms,
                    *(size[name].ms for size in sizes),
                    f"{large[name].ms / small[name].ms:.1f}x",
                    " → ".join(dict.fromkeys(str(size[name].queries) for size in sizes)),
                ]
                for name in chosen
            ],
        )

    table("Every case", names)
    commands = [name for name in names if name.startswith("monark ")]
    served = [name for name in names if name not in commands and HASHES not in name]
    bounded = [name for name in served if not small[name].grows]
    growing = [name for name in served if small[name].grows]
    if len(names) <= _SHOWN * 4 or not bounded:
        return
    pages = [small[name] for name in bounded if name.startswith("GET ")]
    print(
        f"\n{len(names)} cases. Of {len(pages)} reads by GET whose job does not grow, the median "
        f"takes {statistics.median(page.ms for page in pages):.1f} ms. "
        f"Over {BUDGET_MS} ms: {sum(page.ms > BUDGET_MS for page in pages)}, and "
        f"{sum(page.first_ms > BUDGET_MS for page in pages)} the first time."
    )
    for title, among, order in (
        ("Slowest", bounded, lambda name: small[name].ms),
        (
            "Most time added by size",
            bounded if len(sizes) > 1 else [],
            lambda name: large[name].ms - small[name].ms,
        ),
        ("Slowest whose job grows", growing, lambda name: large[name].ms),
        ("Slowest commands", commands, lambda name: large[name].ms),
    ):
        if among:
            table(title, sorted(among, key=order, reverse=True)[:_SHOWN])
