"""What a model's width costs its pages.

Each figure is the median of 15 requests by a member, through the whole app in one process. A model
has 100 records with every value filled in; its fields are text, money, select and date in turn.
"""

import argparse
from functools import partial
from itertools import cycle

from benchmarks.harness import Bench, median_ms, print_table, workspace
from myapp.accounts.actors import host_actor
from myapp.data.operations.models import create_model
from myapp.data.operations.writes import write_records

_KINDS: list[tuple[dict[str, object], object]] = [
    ({"type": "text"}, "A few words"),
    ({"type": "decimal", "currency": "USD"}, 1234.5),
    ({"type": "select", "choices": ["lead", "won"]}, "won"),
    ({"type": "date"}, "2027-03-21"),
]


def _measure(bench: Bench, width: int) -> dict[str, float]:
    key, kinds = f"wide-{width}", dict(zip((f"c{n}" for n in range(width)), cycle(_KINDS)))
    with bench.app.app_context():
        fields = [{"key": name, **spec} for name, (spec, _) in kinds.items()]
        create_model(host_actor(), {"key": key, "fields": fields})
        values = {name: value for name, (_, value) in kinds.items()}
        record = write_records(host_actor(), {"key": key, "create": [values] * 100}).created[0].id
    client = bench.signed_in()

    def read(address: str) -> None:
        if (status := client.get(address).status_code) != 200:
            raise RuntimeError(f"{address} answered {status}")

    addresses = {
        "Table, as it opens": f"/data/{key}",
        "Table, every column chosen": f"/data/{key}?fields={','.join(kinds)}",
        "A cell's editor": f"/data/{key}/{record}/cells/c1",
        "Record page": f"/data/{key}/{record}",
    }
    return {name: median_ms(partial(read, address), 15) for name, address in addresses.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", type=int, nargs="+", default=[10, 300])
    widths = parser.parse_args().widths
    with workspace() as bench:
        times = [_measure(bench, width) for width in widths]
    rows = [[name, *(one[name] for one in times)] for name in times[0]]
    print_table(["Milliseconds", *(f"{width} fields" for width in widths)], rows)


if __name__ == "__main__":
    main()
