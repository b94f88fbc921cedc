import random

import pytest

from myapp.data.importing.formats import table
from tests.support.transfers import imported, run_import, stored, workbook

pytestmark = pytest.mark.one_database

NORTH, SOUTH = "North,Ann,10\nNorth,Bo,20\n", "South,Cy,5\nSouth,Di,7\n"
SALES = {
    "labelled": (f"{NORTH}North Total,,30\n{SOUTH}South Total,,12\nGrand Total,,42\n", "4, 7, 8"),
    "any label": (f"{NORTH}Norte,,30\n{SOUTH}Sur,,12\nAmbos,,42\n", "4, 7, 8"),
    "no label": (f"{NORTH}{SOUTH},,42\n", "6"),
    "on top": (f"Everyone,,42\n{NORTH}{SOUTH}", "2"),
    "above each group": (f"North,,30\n{NORTH}South,,12\n{SOUTH}All,,42\n", "2, 5, 8"),
}


@pytest.mark.parametrize("layout", SALES)
def test_totals_are_left_out_and_named_wherever_they_are(ws, layout):
    rows, named = SALES[layout]
    told = run_import(ws, "region,rep,sales\n" + rows).stdout
    assert [row["sales"] for row in stored(ws)] == [10, 20, 5, 7]
    assert f" {named} " in next(line for line in told.splitlines() if "a total" in line)


def test_a_row_that_is_left_out_can_be_kept(ws):
    content = "region,rep,sales\n" + SALES["labelled"][0]
    assert [row["sales"] for row in imported(ws, content, "--keep-row", "7")] == [10, 20, 5, 7, 12]
    assert (
        "Row 3 holds the column names again" in run_import(ws, "a,b\nx,y\na,b\n", model="a").stdout
    )


def test_a_row_that_adds_up_by_chance_stays(ws):
    told = run_import(ws, "n,name,note\n1,a,x\n2,b,y\n3,c,\n4,d,z\n").stdout
    assert (len(stored(ws)), "Row 4 may hold a total" in told) == (4, True)
    payments = "day,who,sum\n2027-01-01,a,100.25\n2027-01-02,b,20.5\n2027-01-03,,120.75\n"
    assert len(imported(ws, payments, model="payments")) == 3
    gifts = "who,note,worth\na,x,\nb,y,\nc,z,\nd,z,675.87\ne,,675.87\n"
    assert len(imported(ws, gifts, model="gifts")) == 5


def test_a_formula_makes_a_total_unless_it_is_of_other_columns(ws):
    cells = {"A1": "name", "B1": "n", "C1": "so far", "A2": "a", "B2": 4, "A3": "b", "B3": 9}
    cells |= {"C2": ("=SUM(B$2:B2)", None, 4), "C3": ("=SUM(B$2:B3)", None, 13)}
    cells |= {"A4": "Usual", "B4": ("=AVERAGE(B2:B3)", None, 6.5)}
    cells |= {"A5": "Shown", "B5": ("=SUBTOTAL(109,B2:B3)", None, 4)}
    assert [row["name"] for row in imported(ws, workbook(Sheet=cells))] == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
def test_subtotals_of_amounts_are_found_across_batches(ws, monkeypatch, seed):
    monkeypatch.setattr(table, "_BATCH_ROWS", 7)
    draw, lines, cents = random.Random(seed), ["group;item;amount"], []

    def written(amount):
        return f"{amount / 100:,.2f} €".translate(str.maketrans(",.", ".,"))

    for group in "ABCDEF":
        own = [draw.randrange(-(10**5), 10**7) for _ in range(draw.randrange(2, 12))]
        lines += [*(f"{group};x;{written(one)}" for one in own), f"{group};;{written(sum(own))}"]
        cents += own
    records = imported(ws, "\n".join([*lines, f";;{written(sum(cents))}"]))
    assert [round(row["amount"] * 100) for row in records] == cents


def test_a_labelled_subtotal_without_a_gap_is_found_far_down_a_file(ws):
    lines = ["Region,Sales"]
    for region in ("East", "West", "North"):
        lines += [f"{region},7"] * 3000 + [f"{region} Total,21000"]
    result = run_import(ws, "\n".join([*lines, "Total Energies,5", "South,9"]), "--dry-run")
    assert "Rows 3002, 6003, 9004 each hold a total" in result.stdout
    assert "9,002 records" in result.stdout
