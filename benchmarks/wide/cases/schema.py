"""Models, their fields and rules, and importing a file."""

from benchmarks.wide.case import Case, as_admin, get, post, submit

ROWS = b"name,stage\n" + b"".join(b"Row %d,won\n" % n for n in range(1000))
_FILE = (ROWS, "rows.csv")
_UPLOAD = r"imp_\w+"

READS = [
    get("/data", "Deals"),
    get("/api/v1/models", "assets"),
    get("/api/v1/models/assets", "c99"),
    get("/api/v1/models/assets/fields", "c99"),
    get("/api/v1/openapi.json", "monark_list_records"),
    *as_admin(
        get("/data/-/new", "Key"),
        get("/data/-/trash"),
        get("/data/-/import", "CSV"),
        get("/data/deals/import", "CSV"),
        get("/data/assets/settings", "C99"),
        get("/data/deals/settings/new-field", "Companies"),
        get("/data/deals/settings/fields/stage", "won"),
        get("/data/deals/settings/fields/stage/type", "Stage"),
        get("/data/deals/settings/fields/stage/choices", "won"),
        get("/data/deals/settings/access", "Company 1"),
        get("/data/deals/settings/access/$team", "Deals"),
        get("/data/deals/settings/access/$team/fields", "Stage"),
    ),
]

_FIELDS = "/data/deals/settings/fields"
STORIES = [
    as_admin(
        submit("/data/-/new", {"name": "Notes $n"}, shows="Created"),
        submit("/data/notes-$n/settings", {"description": "Short ones."}, shows="Saved"),
        post("/api/v1/models/notes-$n/fields", json={"field": {"key": "body"}}, shows="body"),
        Case("PATCH", "/api/v1/models/notes-$n/fields/body", "Text", json={"label": "Text"}),
        post("/data/notes-$n/trash/empty?until=2030-01-01T00:00Z", shows="emptied", grows=True),
        post("/data/notes-$n/settings/delete", shows="trash"),
        post("/data/-/trash/notes-$n/restore", shows="Restored"),
        post("/data/notes-$n/settings/delete", note="again"),
        post("/data/-/trash/notes-$n/erase", shows="Erased", grows=True),
        post("/api/v1/models", json={"key": "memos-$n", "fields": [{"key": "name"}]}),
    ),
    as_admin(
        submit("/data/deals/settings/new-field", {"label": "Extra $n", "type": "integer"}),
        submit(f"{_FIELDS}/extra_$n", {"help": "A number."}, shows="Saved"),
        post(f"{_FIELDS}/extra_$n/archive", shows="Archived"),
        post(f"{_FIELDS}/extra_$n/restore", shows="Restored"),
        post(f"{_FIELDS}/extra_$n/archive", note="again"),
        post(f"{_FIELDS}/extra_$n/empty", grows=True),
        post("/data/companies/settings/order", {"fields": ["name", "owner", "email"]}),
        submit(
            f"{_FIELDS}/due/type",
            {"type": "datetime"},
            note="preview",
            grows=True,
            keep={"task": r"tsk_\w+"},
        ),
        get("/data/-/tasks/$task/progress", '"working":false'),
        get("/data/-/tasks/$task", "preview="),
        submit("/data/deals/settings/access/$team/fields", shows="Saved"),
        post("/data/deals/settings/access", {"limited": "no"}, shows="Saved"),
        post(
            "/data/deals/settings/access/$team",
            {"filter": '[{"field": "amount", "op": "gt", "value": $n}]', "match": "all"},
            shows="Saved",
        ),
    ),
    as_admin(
        submit(f"{_FIELDS}/tags/choices", {"choice": "pilot", "name": "trial"}, grows=True),
        submit(
            f"{_FIELDS}/tags/choices", {"choice": "trial", "name": "pilot"}, grows=True, note="back"
        ),
    ),
    as_admin(
        post("/data/-/import", {"file": _FILE}, keep={"upload": _UPLOAD}),
        post("/data/-/imports/$upload/reading"),
        get("/data/-/imports/$upload/progress", '"working":false'),
        get("/data/-/imports/$upload", "Row 1"),
        submit("/data/-/imports/$upload", {"name": "Rows $n"}, shows="$upload"),
        get("/data/-/imports/$upload", "1,000", note="done", keep={"imported": r"chg_\w+"}),
        post("/data/rows-$n/import/undo", {"change": "$imported"}, grows=True),
        post("/data/deals/import", {"file": _FILE}, keep={"upload": _UPLOAD}),
        post("/data/-/imports/$upload/discard"),
    ),
]
