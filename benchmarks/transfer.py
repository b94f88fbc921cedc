"""Rate and peak memory of importing and exporting a CSV file, and of backing up the result.

The file has six columns: a unique code, a name, a word from a short list, a date, a whole number
and an amount. Each step is the real command in a process of its own, on a new workspace for each
size. Its time runs from start to exit, start-up included, and so does the search index that an
import builds. Memory is the process's peak of anonymous resident memory, sampled from /proc.
"""

import argparse
import csv
import random
import re
import subprocess
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import print_table, workspace
from tests.support.servers import MONARK

WORDS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "harbor", "iris", "juniper")
STAGES = ("lead", "offer", "won", "lost")


def write_file(path: Path, rows: int, *, seed: int) -> None:
    draw = random.Random(seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["code", "name", "stage", "due", "quantity", "amount"])
        writer.writerows(
            [
                f"C{number:08}",
                " ".join(draw.choices(WORDS, k=3)),
                draw.choice(STAGES),
                date(2020, 1, 1) + timedelta(draw.randrange(2500)),
                draw.randrange(1000),
                f"{draw.randrange(10**7) / 100:.2f}",
            ]
            for number in range(rows)
        )


def write_linked_files(folder: Path, rows: int) -> list[Path]:
    draw, orders, lines = random.Random(3), folder / "orders.csv", folder / "order-lines.csv"
    orders.write_text("order_id,note\n" + "".join(f"{n},Note {n}\n" for n in range(rows)))
    lines.write_text(
        "order_id,units\n" + "".join(f"{draw.randrange(rows)},1\n" for _ in range(rows))
    )
    return [orders, lines]


def run(environment: dict[str, str], output: Path, *arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    command = [*MONARK, *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    with (
        output.open("wb") as file,
        subprocess.Popen(command, env=environment, stdout=file) as process,
    ):
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", status))])
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"monark {arguments[0]} failed.")
    return time.perf_counter() - started, peak / 1024


def measure(rows: int, database_url: str) -> list[list[object]]:
    with workspace(database_url) as bench:
        first, second, output, archive, restored = (
            bench.settings.data_dir / name for name in ("1.csv", "2.csv", "out", "all.zip", "new")
        )
        elsewhere = {"MONARK_DATA_DIR": str(restored), "MONARK_DATABASE_URL": ""}
        write_file(first, rows, seed=1)
        write_file(second, rows, seed=2)
        model = f"deals-{rows}"
        linked = write_linked_files(bench.settings.data_dir, rows // 2)
        steps: dict[str, list[object]] = {
            "Import into a new model": ["import", first, "--model", model],
            "Import again by key, every row changed": [
                "import",
                second,
                "--model",
                model,
                "--key",
                "code",
            ],
            "Back up": ["backup", archive],
            "Restore, into SQLite": ["restore", archive],
            "Import two linked files, of half as many rows each": ["import", *linked, "--link"],
            "Export": ["export", model],
        }
        table: list[list[object]] = []
        for name, arguments in steps.items():
            environment = bench.environment() | (elsewhere if arguments[0] == "restore" else {})
            seconds, megabytes = run(environment, output, *arguments)
            table.append([name, rows, seconds, rows / seconds, megabytes])
        with output.open("rb") as exported:
            if sum(1 for _ in exported) != rows + 1:
                raise RuntimeError("The export does not have the rows that were imported.")
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=int, nargs="+", default=[100_000], help="Such as 100000 1000000."
    )
    parser.add_argument(
        "--database-url", default="", help="An empty PostgreSQL database; one size."
    )
    options = parser.parse_args()
    table = [line for rows in options.rows for line in measure(rows, options.database_url)]
    print_table(["Step", "Rows", "Seconds", "Rows a second", "Peak MB"], table)


if __name__ == "__main__":
    main()
