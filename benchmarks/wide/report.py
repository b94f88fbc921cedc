"""Every figure, and a summary that is small enough for the docs."""

import statistics
from collections.abc import Iterable, Sequence

from benchmarks.harness import print_table
from benchmarks.wide.case import HASHES
from benchmarks.wide.measuring import Figure

BUDGET_MS = 100
_SHOWN = 6
# A case has grown if it takes twice as long, and this much more.
_NOISE_MS = 5


def report(labels: Sequence[str], sizes: Sequence[dict[str, Figure]]) -> None:
    small, large = sizes[0], sizes[-1]
    names = [name for name in small if name in large]

    def table(title: str, chosen: Sequence[str]) -> None:
        if not chosen:
            return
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
    pages = [name for name in bounded if name.startswith("GET ")]
    if len(names) <= _SHOWN * 4 or not pages:
        return
    print(f"\n{len(names)} cases, of which {len(pages)} are reads by GET whose job does not grow.")
    for label, size in zip(labels, sizes, strict=True):
        print(
            f"At {label} their median takes "
            f"{statistics.median(size[name].ms for name in pages):.1f} ms. "
            f"Over {BUDGET_MS} ms: {sum(size[name].ms > BUDGET_MS for name in pages)}, and "
            f"{sum(size[name].first_ms > BUDGET_MS for name in pages)} the first time."
        )

    def slowest(among: Iterable[str]) -> list[str]:
        return sorted(among, key=lambda name: max(size[name].ms for size in sizes), reverse=True)

    over = [name for name in bounded if any(size[name].ms > BUDGET_MS for size in sizes)]
    grown = [name for name in bounded if large[name].ms > small[name].ms * 2 + _NOISE_MS]
    table(f"Slowest, with all over {BUDGET_MS} ms", slowest(bounded)[: max(len(over), _SHOWN)])
    table("Grew, though its job does not", slowest(grown))
    table("Slowest whose job grows", slowest(growing)[:_SHOWN])
    table("Slowest commands", slowest(commands)[:_SHOWN])
