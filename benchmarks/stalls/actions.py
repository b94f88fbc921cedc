"""The actions, in an order in which each finds what it needs."""

import csv
import random
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.transfer import STAGES, WORDS

CUSTOMERS, PRODUCTS = 5000, 1000
_SETTINGS = "/data/orders/settings"
_FIELDS = f"{_SETTINGS}/fields"
_LINKS = ("--type", "customer=relation:customers", "--type", "products=relation:products")


@dataclass(frozen=True)
class Action:
    name: str
    # The file and the options of `monark import`, or else a page's address and what is sent to it.
    command: tuple[str, ...] = ()
    path: str = ""
    data: dict[str, str] | None = field(default_factory=dict)


ACTIONS = [
    Action("import", ("orders.csv", "--title", "name", *_LINKS)),
    Action("dry-run", ("changed.csv", "--key", "code", "--dry-run")),
    Action("update-by-key", ("changed.csv", "--key", "code")),
    Action("append", ("more.csv",)),
    Action("small-import", ("few.csv", "--key", "code")),
    Action("preview", path=f"{_FIELDS}/quantity/type", data={"type": "decimal", "decimals": "2"}),
    Action(
        "change-type",
        path=f"{_FIELDS}/quantity/type",
        data={"type": "decimal", "decimals": "2", "accepted_losses": "0"},
    ),
    Action(
        "rename-choice", path=f"{_FIELDS}/stage/choices", data={"choice": "won", "name": "sold"}
    ),
    Action("archive", path=f"{_FIELDS}/notes/archive"),
    Action("restore", path=f"{_FIELDS}/notes/restore"),
    Action("personal", path=f"{_FIELDS}/notes", data={"personal": "y"}),
    Action("unique", path=f"{_FIELDS}/code", data={"unique": "y"}),
    Action("index", path="/data/orders?sort=quantity", data=None),
    Action("erase", path="/data/-/trash/orders/erase"),
]


def write_files(folder: Path, rows: int) -> None:
    for name, count in (("customer", CUSTOMERS), ("product", PRODUCTS)):
        lines = (f"{name.title()} {number}\n" for number in range(count))
        (folder / f"{name}s.csv").write_text("name\n" + "".join(lines))
    _write_orders(folder / "orders.csv", range(rows), seed=1)
    _write_orders(folder / "changed.csv", range(rows), seed=2)
    _write_orders(folder / "more.csv", range(rows, rows + rows // 10), seed=3)
    _write_orders(folder / "few.csv", range(0, rows, rows // 100), seed=4)


def _write_orders(path: Path, numbers: range, *, seed: int) -> None:
    draw = random.Random(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["code", "name", "notes", "stage", "quantity", "customer", "products"])
        writer.writerows(
            [
                f"C{number:08}",
                f"Order {number} {draw.choice(WORDS)}",
                f"{' '.join(draw.choices(WORDS, k=3))} n{draw.randrange(10**5)}",
                draw.choice(STAGES),
                draw.randrange(2, 1000),
                f"Customer {draw.randrange(CUSTOMERS)}",
                "; ".join(f"Product {one}" for one in draw.sample(range(PRODUCTS), 1 + number % 2)),
            ]
            for number in numbers
        )
