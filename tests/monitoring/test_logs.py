import logging
import select

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from myapp.core.audit import logs
from tests.support.chat import Chat
from tests.support.deals import make_model
from tests.support.models import Calls, stand_in_model

pytestmark = pytest.mark.one_database


def test_a_request_and_its_tool_call_make_one_line_without_their_data(ws, log):
    make_model(ws)
    client, before = ws.with_token(ws.member), len(log.lines)
    response = client.post("/api/v1/models/deals/records", json={"data": {"name": "Confidential"}})
    client.get("/api/v1/models/deals/records?search=Confidential&limit=0")
    created, refused = log.lines[before:]
    assert created.items() >= {
        ("event", "request"),
        ("request_id", response.headers["X-Request-ID"]),
        ("method", "POST"),
        ("route", "/api/v1/models/<key>/records"),
        ("status", 201),
        ("tool", "monark_create_record"),
        ("user", ws.member.id),
        ("channel", "api"),
        ("outcome", "ok"),
    }
    assert created["ms"] >= created["tool_ms"] > 0
    assert (refused["status"], refused["outcome"]) == (400, "invalid")
    assert refused["request_id"] != created["request_id"]
    assert "Confidential" not in log.text
    assert "mrk_" not in log.text


@pytest.mark.parametrize(
    ("given_id", "kept"),
    [
        ("7f3c-A_b.9", True),
        ("a" * 128, True),
        ("a" * 129, False),
        ('a" b', False),
        ("aéa", False),
        ("", False),
    ],
)
def test_only_a_well_formed_id_is_taken_over(ws, log, given_id, kept):
    response = ws.app.test_client().get("/login", headers={"X-Request-ID": given_id})
    (line,) = log.lines
    assert line["request_id"] == response.headers["X-Request-ID"]
    assert (line["request_id"] == given_id) is kept


def test_a_failure_has_the_request_s_id_and_neither_its_link_nor_its_values(ws, log, monkeypatch):
    def failing(secret):
        TypeAdapter(int).validate_python(secret)

    endpoint, _ = ws.app.url_map.bind("localhost").match("/password/x")
    monkeypatch.setitem(ws.app.view_functions, endpoint, failing)
    monkeypatch.setitem(ws.app.config, "TESTING", False)
    response = ws.app.test_client().get("/password/one-time-part")
    ws.app.test_client().open("/pasword/one-time-part", method="BREW")
    failure, request, unknown = log.lines
    assert failure["request_id"] == request["request_id"] == response.headers["X-Request-ID"]
    assert "in failing" in failure["traceback"]
    assert "ValidationError" in failure["traceback"]
    assert (request["level"], request["route"]) == ("error", "/password/<secret>")
    assert (unknown["method"], unknown["route"], unknown["status"]) == ("OTHER", "unknown", 404)
    assert "one-time-part" not in log.text


def test_a_stream_is_logged_as_it_ends_after_each_of_its_calls(ws, log, monkeypatch):
    with stand_in_model(ws, monkeypatch, "anthropic") as model:
        model.will(Calls(("monark_whoami", {}), ("monark_list_models", {})), "Done.")
        with Chat(ws, ws.member).send() as response:
            response.get_data()
    mine = [line for line in log.lines if line["event"] != "message"]
    assert [line.get("tool") for line in mine] == ["monark_whoami", "monark_list_models", None]
    assert {line["request_id"] for line in mine} == {response.headers["X-Request-ID"]}


def test_probes_are_logged_only_when_they_fail(ws, log):
    for path in ("/healthz", "/readyz", "/metrics"):
        ws.app.test_client().get(path)
    assert [(line["route"], line["status"]) for line in log.lines] == [("/metrics", 404)]


@pytest.mark.parametrize("log", ["json", "text"], indirect=True)
def test_no_text_can_forge_a_line(log):
    @settings(max_examples=30)
    @given(st.text(st.characters() | st.sampled_from("\n\r\x1b\ud800")))
    def logging_adds_one_line(text):
        before = log.text.count("\n")
        log.writer.handle(logging.makeLogRecord({"msg": "%s", "args": (text,), "levelno": 30}))
        assert log.text.count("\n") == before + 1
        assert "\x1b" not in log.text

    logging_adds_one_line()


@given(st.lists(st.integers(0, 3000)))
def test_writes_hold_whole_lines_and_fit_a_pipe(lengths):
    lines = [b"x" * length + b"\n" for length in lengths]
    chunks = [chunk for chunk in logs._chunks(lines) if chunk]
    assert b"".join(chunks) == b"".join(lines)
    assert all(chunk.endswith(b"\n") for chunk in chunks)
    assert all(len(chunk) <= select.PIPE_BUF or chunk in lines for chunk in chunks)
