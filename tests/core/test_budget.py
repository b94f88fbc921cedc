import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.core.budget import fit, within_budget
from myapp.core.registry import registry
from myapp.core.util import codec
from tests.support.deals import add_record, make_model


def call(ws, tool, arguments):
    with ws.acting_as(ws.member) as actor:
        found = registry().tool(tool)
        result, _ = within_budget(actor, found, arguments, found(actor, arguments))
    assert len(codec.dump_bytes(result)) < 60_000
    return result


def test_a_large_page_resumes_at_the_first_record_left_out(ws):
    make_model(ws)
    for number in range(9):
        add_record(ws, name=str(number), notes="é" * 10_000)
    seen, cursor = [], None
    while not seen or cursor:
        page = call(
            ws,
            "monark_list_records",
            {"key": "deals", "limit": 100, "sort": "name", "cursor": cursor},
        )
        seen += [(record["title"], len(record["data"]["notes"])) for record in page["items"]]
        cursor = page["nextCursor"]
        assert not cursor or "nextCursor" in page["notice"]
    assert seen == [(str(number), 10_000) for number in range(9)]


@pytest.mark.one_database
@pytest.mark.parametrize(("records", "texts"), [(40, 1), (3, 40)])
def test_a_long_cursor_is_never_cut(ws, records, texts):
    keys = [f"text{number}" for number in range(texts)]
    make_model(ws, fields=[{"key": key} for key in ("name", *keys)])
    for number in range(records):
        add_record(ws, name=str(number), **dict.fromkeys(keys, f"{number:02}" + "x" * 1900))
    seen, cursor = [], None
    while not seen or cursor:
        arguments = {"key": "deals", "limit": 100, "sort": "text0", "cursor": cursor}
        page = call(ws, "monark_list_records", arguments)
        assert page.get("truncated", False) == (texts > 1)
        seen += [int(record["title"]) for record in page["items"]]
        cursor = page["nextCursor"]
    assert seen == list(range(records))


def test_a_long_text_is_cut_and_can_be_read_in_parts(ws):
    make_model(ws)
    notes = 'A "line" of 文字\n' * 12_000
    record = add_record(ws, name="Long", notes=notes)
    cut = call(ws, "monark_get_record", {"id": record["id"]})
    assert cut["truncated"] and "monark_get_record with id and field" in cut["notice"]
    parts, offset = [], 0
    while offset is not None:
        part = call(
            ws, "monark_get_record", {"id": record["id"], "field": "notes", "offset": offset}
        )
        parts.append(part["data"]["notes"])
        offset = part.get("nextOffset")
    assert "".join(parts) == notes


LARGE = st.recursive(
    st.builds(str.__mul__, st.text(max_size=3), st.sampled_from([1, 300, 40_000])),
    lambda inner: (
        st.builds(lambda item, count: [item] * count, inner, st.sampled_from([1, 12]))
        | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=3,
)


@settings(max_examples=40)
@given(LARGE)
def test_any_result_fits_and_says_so_when_it_was_cut(value):
    fitted = fit({"value": value}, "Ask for less.")
    assert len(codec.dump_bytes(fitted)) < 60_000
    assert fitted == {"value": value} or fitted["notice"].endswith("Ask for less.")
