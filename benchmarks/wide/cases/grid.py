"""The grid's own requests, formulas and paths, and files that an agent reads."""

from io import BytesIO
from typing import Any

from PIL import Image

from benchmarks.wide.case import as_admin, get, post, set_up, submit, tool
from benchmarks.wide.cases.schema import ROWS

_GRID = "/data/deals/grid"

READS = [
    get("/data/deals?grouped=stage", "Deal "),
    get("/data/deals?grouped=owner", "Deal "),
    get("/data/deals?grouped=company", "Deal "),
    get("/data/deals?sort=-company", "Deal "),
    get("/data/deals?sort=partners", "Deal "),
    get("/data/deals?sort=company&filter=$won", "Deal "),
    get("/data/deals?sort=company", "Deal ", who="by-owner"),
    get("/data/deals?fields=name,company.email,company.owner", "@example.com"),
    get("/data/deals?sort=company.email", "Deal "),
    get("/data/deals?filter=$by_path", "Deal "),
    get("/data/deals?sort=-weighted", "Deal ", grows=True),
    get("/data/companies", "Pipeline"),
    get("/data/companies?sort=-pipeline", "Company 0", grows=True),
    get("/api/v1/files/$deal_file", "Sample"),
]


def _picture() -> tuple[bytes, str]:
    Image.radial_gradient("L").resize((1600, 1200)).save(target := BytesIO(), "JPEG")
    return target.getvalue(), "photo.jpg"


def _fifty(_ws: object, known: dict[str, Any]) -> list[str]:
    return list(known["some_deals"][1000:][int(known["n"]) * 50 :][:50])


def _pasted(_ws: object, known: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"id": one, "version": 1, "cells": ["won", "12"]} for one in known["shown"]]


_PASTE = {"token": "paste-$n-of-fifty-rows", "fields": ["stage", "amount"], "rows": "$pasted"}
_LINKED = [
    {"key": "companies", "data": {"name": "Newcomer $n"}},
    *[{"key": "deals", "data": {"name": "First order", "company": "new_record_1"}}] * 5,
]
_FORMULA = "/data/companies/settings/formula-preview"
STORIES = [
    [
        set_up("shown", _fifty),
        set_up("pasted", _pasted),
        post(f"{_GRID}/cells", json=_PASTE, shows="chg_", note="50 rows"),
        post(f"{_GRID}/rows", json={"ids": "$shown"}, shows="Deal ", note="50 rows"),
    ],
    [post(f"{_GRID}/totals", json={}, shows="amount", grows=True)],
    [post(f"{_GRID}/totals?grouped=stage", json={"groups": ["won"]}, shows="amount", grows=True)],
    as_admin(post(_FORMULA, {"formula": "upper(name)"}, shows="COMPANY ")),
    [tool("monark_create_linked_records", {"records": _LINKED}, "First order")],
    [
        post("/data/-/files", {"file": _picture()}, keep={"photo": r"fil_\w+"}, note="a photo"),
        post(
            "/api/v1/models/deals/records",
            json={"data": {"name": "Pictured", "contract": "$photo"}},
            note="with a photo",
        ),
        get("/data/-/files/$photo/thumbnail"),
        get("/api/v1/files/$photo", "image/jpeg"),
    ],
    as_admin(
        post("/chat/files", {"file": (ROWS, "rows.csv")}, shows="fil_"),
        post("/data/-/files", {"file": (ROWS, "rows.csv")}, keep={"sheet": r"fil_\w+"}, note="CSV"),
        post(
            "/api/v1/models/deals/records",
            json={"data": {"name": "Listed", "contract": "$sheet"}},
            note="with a spreadsheet",
        ),
        get("/api/v1/files/$sheet", "spreadsheet"),
        get("/data/-/files/$sheet/import", "A new model"),
        submit("/data/-/files/$sheet/import", {"model": "deals"}, keep={"upload": r"imp_\w+"}),
        post("/data/-/imports/$upload/discard", note="of an attached file"),
    ),
]
