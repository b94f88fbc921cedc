from benchmarks.wide.case import get, post, submit, tool

_SQL = "select stage, sum(amount) as amount from deals group by 1"
_BOARD = "/dashboards/$board"
_TILE = f"{_BOARD}/tiles/$tile"
_BY_STAGE = "groupBy=stage&metric=sum:amount"
_NEW_TILE = {"title": "By stage", "dashboard": "$board", "kind": "bars", "width": "half"}

READS = [
    get("/dashboards", "Dashboards"),
    get("/dashboards/new", "Name"),
    get("/static/chart.js", "Chart.js"),
    get("/query", "deals"),
    get("/query?sql=from deals limit 500", "Deal ", grows=True),
    get(f"/data/deals/summary.csv?{_BY_STAGE}", "won", grows=True),
    get(f"/data/deals/summary/tile?{_BY_STAGE}", "Title"),
]
STORIES = [
    [post("/query", {"sql": _SQL}, shows="won", grows=True)],
    [post("/api/v1/query", json={"sql": _SQL}, shows="won", grows=True)],
    [post("/query/export.csv", {"sql": _SQL}, shows="won", grows=True)],
    [
        submit("/dashboards/new", {"name": "Pipeline"}, keep={"board": r"dsh_\w+"}),
        post("/query/tile", _NEW_TILE | {"sql": _SQL}, shows="$board"),
        get(_BOARD, "By stage", keep={"tile": r"til_\w+"}),
        get(_TILE, "won", grows=True),
        get(f"{_TILE}/edit", "By stage"),
        submit(f"{_TILE}/edit", {"title": "Stages"}, shows="$board"),
        submit(f"/data/deals/summary/tile?{_BY_STAGE}", _NEW_TILE, shows="$board"),
        post(f"/data/deals/summary/tiles/$board/$tile?{_BY_STAGE}", shows="$board"),
        post("/data/deals/views", {"name": "Tiled"}, keep={"tiled": r"(?<=view=)viw_\w+"}),
        get("/data/deals/views/$tiled/tile", "Tiled"),
        submit("/data/deals/views/$tiled/tile", {"dashboard": "$board"}, shows="$board"),
        post("/data/deals/views/$tiled/delete", note="on a dashboard"),
        post(f"{_TILE}/move", json={}, shows="ok"),
        post(f"{_TILE}/remove", shows="removed"),
        get(f"{_BOARD}/settings", "Pipeline"),
        submit(f"{_BOARD}/settings", {"name": "Funnel"}, shows="$board"),
        post(f"{_BOARD}/delete", shows="deleted"),
    ],
    [
        tool(
            "monark_create_dashboard",
            {"name": "Built", "tiles": [{"title": "By stage", "kind": "bars", "sql": _SQL}]},
            keep={"board": r"dsh_\w+"},
        ),
        post(f"{_BOARD}/delete", shows="deleted", note="built by a tool"),
    ],
]
