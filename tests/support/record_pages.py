"""Reads the data area's pages, and submits their forms as a browser would."""

import json
import re
from html import unescape
from urllib.parse import urlencode

from tests.support.deals import DEAL_FIELDS, make_model
from tests.support.html_forms import input_values

EVERY_TYPE = [
    *DEAL_FIELDS,
    {"key": "seats", "type": "integer"},
    {"key": "weight", "type": "number"},
    {"key": "signed", "type": "boolean"},
    {"key": "met", "type": "datetime"},
    {"key": "tags", "type": "multi_select", "choices": ["big", "new", "a, b"]},
    {"key": "phone", "type": "phone"},
    {"key": "site", "type": "url"},
    {"key": "firms", "type": "relation", "target": "firms", "multiple": True},
    {"key": "contract", "type": "file"},
]


def make_deals_and_firms(ws):
    make_model(ws, "firms", [{"key": "name"}, {"key": "owner", "type": "user"}])
    make_model(ws, "deals", EVERY_TYPE)


def address(path, **query):
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in query.items()}
    return f"{path}?{urlencode(texts)}"


def path_of(record):
    return f"/data/{record['model']}/{record['id']}"


def row_titles(response):
    assert response.status_code == 200
    return [
        unescape(t) for t in re.findall(r'<th scope="row"[^>]*><a[^>]*>([^<]*)</a>', response.text)
    ]


def link_in(response, pattern):
    """The address of the first link whose tag or text matches."""
    for link in re.findall(r"<a\b.*?</a>", response.text, re.DOTALL):
        if re.search(pattern, link):
            return unescape(re.search(r'href="([^"]*)"', link)[1])
    return None


def value_inputs(html):
    """What a browser would send for the inputs of a record's values, left as they are."""
    wanted = re.compile(r"data\..*|seen|version")
    # The first `version` is the form's. The others belong to the buttons that revert.
    return {
        name: values[:1] if name == "version" else values
        for name, values in input_values(html).items()
        if wanted.fullmatch(name)
    }


def submit(web, path, page=None, /, **edits):
    """Open the form unless `page` is given, change some inputs, and send it."""
    page = page or web.get(path)
    html = page.json["html"] if page.is_json else page.text
    typed = {f"data.{key}": value for key, value in edits.items()}
    return web.post(path, data=value_inputs(html) | typed)
