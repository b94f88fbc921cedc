"""Making dashboards, and reading what is drawn."""

import html
import json
import re
from urllib.parse import urlencode

from tests.support.chat import words_of
from tests.support.html_forms import OpenForm

REVENUE = (
    "select c.country, sum(l.price * l.qty) as revenue from order_lines l "
    "join orders o on o.id = l.parent join customers c on c.id = o.customer group by 1 order by 2 desc"
)
MINE = [{"field": "owner", "value": "@me"}]


def table_in(markup):
    """The rows of the drawn table, with its heading and its foot."""
    table = re.search(r'(?s)class="figure-table".*?</table>', markup)
    rows = re.findall(r"(?s)<tr>(.*?)</tr>", table[0] if table else "")
    return [[words_of(cell) for cell in re.findall(r"(?s)<t[hd].*?</t[hd]>", row)] for row in rows]


def charts_in(markup):
    return json.loads(html.unescape(re.search(r'data-charts="(.*?)"', markup)[1]))


def points_in(markup, kind):
    chart = charts_in(markup)[kind]
    return {
        one["name"]: {
            label: point and point["text"]
            for label, point in zip(chart["labels"], one["points"], strict=True)
        }
        for one in chart["series"]
    }


def ask(ws, user, sql, **more):
    return ws.web(user).get(f"/query?{urlencode({'sql': sql, **more})}")


def summary_address(key, page="/summary", **settings):
    query = {n: v if isinstance(v, str) else json.dumps(v) for n, v in settings.items()}
    return f"/data/{key}{page}?{urlencode(query)}"


def build(ws, *tiles, user=None, shared=True, name="Sales"):
    """Each tile is `(title, kind, sql)`. Returns the dashboard's path."""
    tiles = [dict(zip(("title", "kind", "sql"), tile, strict=True)) for tile in tiles]
    arguments = {"name": name, "shared": shared, "tiles": tiles}
    made = ws.call(
        user or ws.admin, "monark_create_dashboard", arguments, opt_ins=["data-models:pii"]
    )
    return f"/dashboards/{made['id']}"


def add_tile(ws, board, address, title, user=None, **inputs):
    form = OpenForm(ws.web(user or ws.admin), address, action=address)
    sent = form.send({"title": title, "dashboard": board.rpartition("/")[2], **inputs})
    assert sent.location == board, words_of(sent.text)


def tile_addresses(ws, user, board):
    """By title, in order."""
    page = ws.web(user).get(board)
    assert page.status_code == 200
    found = re.findall(r'(?s)-title">([^<]*)</h2>.*?data-source="(.*?)"', page.text)
    return {html.unescape(title): address for title, address in found}


def tile(ws, user, board, title, **dates):
    answer = ws.web(user).get(tile_addresses(ws, user, board)[title], query_string=dates)
    assert answer.status_code == 200
    return answer.text


def add_dashboard(ws, sql):
    """A shared one with a single number. Returns its id."""
    return build(ws, ("Total", "number", sql)).rpartition("/")[2]
