"""The limits on what is sent to a server."""

import gzip
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

from benchmarks.limits.doors import MB, WORKS, Case, Doors, filler, outcome, zip_of
from myapp.core.util import codec
from tests.support.models import Calls

_BATCH = "/api/v1/models/notes/batch"
_JSON = {"Content-Type": "application/json"}
_START = {"id": "start", "type": "trigger.manual"}


def _words(size: int) -> str:
    return "".join(f"word{number:05x} " for number in range(size // 10))


def _post(doors: Doors, path: str, content: bytes | Iterable[bytes], **headers: str) -> str:
    client = doors.web if path.startswith("/chat") else doors.api
    return outcome(client.post(path, content=content, headers=_JSON | headers))


def _four_long_records(doors: Doors) -> str:
    return _post(doors, _BATCH, codec.dump_bytes({"create": [{"text": _words(MB - 100)}] * 4}))


def _gigabyte(path: str, doors: Doors, **headers: str) -> str:
    return _post(doors, path or doors.webhook, filler(1024), **headers)


def _nested(depth: int, doors: Doors) -> str:
    return _post(doors, doors.webhook, b"[" * depth + b"]" * depth)


def _model_of(count: int, doors: Doors) -> str:
    keys, key = [f"f{number}" for number in range(count)], f"wide-{count}"
    made = doors.api.post("/api/v1/models", json={"key": key, "fields": [{"key": k} for k in keys]})
    if made.is_error:
        return outcome(made)
    record = {"data": dict.fromkeys(keys, "some text")}
    saved = doors.api.post(f"/api/v1/models/{key}/records", json=record).raise_for_status()
    return outcome(doors.web.get(saved.json()["url"]))


def _wiki_page(size: int, doors: Doors) -> str:
    page = doors.mcp("wiki_create_page", {"title": "Long"})
    text = "A line with **bold** words and a [link](/wiki).\n\n".ljust(64, "-") * (size // 64)
    doors.mcp("wiki_edit_content", {"id": page["id"], "version": page["version"], "append": text})
    return outcome(doors.web.get(f"/wiki/{page['id']}"))


def _wiki_zip(doors: Doors) -> str:
    return doors.upload("/wiki/import", [doors.file.read_bytes()], doors.file.stat().st_size)


def _say(length: int, doors: Doors) -> str:
    answer = doors.web.post("/chat/stream", json={"content": "é" * length})
    return WORKS if '"status":"done"' in answer.text else answer.text


def _model_steps(count: int, doors: Doors) -> str:
    doors.model.will(*[Calls(("monark_whoami", {}))] * (count - 1))
    try:
        return _say(1, doors)
    finally:
        doors.model.script.clear()


def _chain(count: int, doors: Doors) -> str:
    step = {"type": "set", "config": {"values": {"a": 1}}}
    nodes: list[Any] = [_START, *({"id": f"n{number}", **step} for number in range(count - 1))]
    edges = [{"source": one["id"], "target": other["id"]} for one, other in pairwise(nodes)]
    return doors.run_graph(nodes, edges)


def _loop(count: int, doors: Doors) -> str:
    record = {"key": "notes", "data": {"name": "Item {{ item }}"}}
    nodes = [
        _START,
        {"id": "loop", "type": "for_each", "config": {"items": "{{ trigger.all }}"}},
        {"id": "add", "type": "monark_create_record", "config": record},
    ]
    edges = [
        {"source": "start", "target": "loop"},
        {"source": "loop", "target": "add", "handle": "each"},
    ]
    return doors.run_graph(nodes, edges, {"all": list(range(count))})


def _burst(count: int, doors: Doors) -> str:
    time.sleep(1)  # The limit counts other cases' requests too.
    with ThreadPoolExecutor(8) as pool:
        answers = list(map(outcome, pool.map(doors.api.get, ["/api/v1/me"] * count)))
    time.sleep(1)
    return next((answer for answer in answers if answer != WORKS), WORKS)


def _result_of(size: int, doors: Doors) -> str:
    record = doors.mcp("monark_create_record", {"key": "notes", "data": {"text": _words(size)}})
    return str(doors.mcp("monark_get_record", {"id": record["id"]}).get("notice", WORKS))


_BODY, _DEPTH, _FIELDS = "JSON body, 4 MB", "JSON, 32 levels", "300 fields"
_FILE, _PAGE, _MESSAGE = "Attachment, 50 MB", "Wiki page, 1 MB", "Message, 32,000 characters"
_STEPS, _NODES, _ITEMS = "16 model steps", "200 nodes", "1,000 items a loop"
_RATE, _RESULT = "100 requests a second", "Result, 60 kB"
_DECLARED = {"Content-Length": str(1024 * MB)}
_FILES = "/data/-/files"

CASES = [
    Case(_BODY, "Four records of 1 MB", _four_long_records),
    Case(
        _BODY,
        "A million numbers, to a webhook",
        lambda d: _post(d, d.webhook, b"[%s1]" % (b"0.1," * (MB - 1))),
    ),
    Case(
        _BODY,
        "A million empty records",
        lambda d: _post(d, _BATCH, b'{"create":[%s{}]}' % (b"{}," * MB)),
        "at most 200",
    ),
    Case(
        _BODY,
        "A million wrong values",
        lambda d: _post(d, _BATCH, b'{"delete":[%s[]]}' % (b"[]," * MB)),
        "at most 200",
    ),
    Case(_BODY, "1 GB", lambda d: _gigabyte(_BATCH, d, **_DECLARED), "4 MB"),
    Case(_BODY, "1 GB in chunks", partial(_gigabyte, _BATCH), "4 MB"),
    Case(_BODY, "1 GB in chunks, to MCP", partial(_gigabyte, "/mcp"), "4 MB"),
    Case(_BODY, "1 GB in chunks, to a webhook", partial(_gigabyte, ""), "4 MB"),
    Case(_BODY, "1 GB in chunks, to the chat", partial(_gigabyte, "/chat/stream"), "4 MB"),
    Case(
        _BODY,
        "1 GB as 1 MB of gzip, never unpacked",
        lambda d: _post(d, _BATCH, d.file.read_bytes(), **{"Content-Encoding": "gzip"}),
        "not valid JSON",
        file=lambda path: path.write_bytes(gzip.compress(b" " * MB) * 1024),
    ),
    Case(_DEPTH, "32", partial(_nested, 32), cost="cheap"),
    Case(_DEPTH, "2 million", partial(_nested, 2_000_000), "32 levels", "cheap"),
    Case(_FIELDS, "300, with a record and its page", partial(_model_of, 300)),
    Case(_FIELDS, "200,000", partial(_model_of, 200_000), "300", "cheap"),
    Case(_FILE, "50 MB", lambda d: d.upload(_FILES, filler(50), 50 * MB)),
    Case(_FILE, "1 GB", lambda d: d.upload(_FILES, filler(1024), 1024 * MB), "50 MB"),
    Case(_FILE, "1 GB in chunks", lambda d: d.upload(_FILES, filler(1024), None), "50 MB"),
    Case(_PAGE, "1 MB, saved and shown", partial(_wiki_page, MB - 64)),
    Case(_PAGE, "3.5 MB", partial(_wiki_page, 7 * MB // 2), "1 MB", "cheap"),
    Case(
        _PAGE,
        "A zip that unpacks to 150 MB",
        _wiki_zip,
        "at most 50 MB",
        file=lambda path: path.write_bytes(zip_of({"a.md": filler(150)})),
    ),
    Case(_MESSAGE, "32,000", partial(_say, 32_000), cost="cheap"),
    Case(_MESSAGE, "2 million", partial(_say, 2_000_000), "32,000", "cheap"),
    Case(_STEPS, "16", partial(_model_steps, 16)),
    Case(_STEPS, "A model that never stops", partial(_model_steps, 10_000), "16 steps"),
    Case(_NODES, "200, saved and run", partial(_chain, 200)),
    Case(_NODES, "30,000", partial(_chain, 30_000), "200", "cheap"),
    Case(_ITEMS, "1,000, each making a record", partial(_loop, 1000)),
    Case(_ITEMS, "500,000", partial(_loop, 500_000), "1,000"),
    Case(_RATE, "100 at once", partial(_burst, 100)),
    Case(_RATE, "1,000 at once", partial(_burst, 1000), "100 requests a second"),
    Case(_RESULT, "A record of 55 kB", partial(_result_of, 55_000), cost="cheap"),
    Case(_RESULT, "A record of 1 MB", partial(_result_of, MB), "60 kB", "cheap"),
]
