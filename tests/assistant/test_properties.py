"""Our own logic, over generated input."""

import re

from hypothesis import given
from hypothesis import strategies as st

from myapp.assistant.chat import history, sources
from myapp.assistant.custom.definitions import Definition, offered_name
from myapp.core.llm.messages import Message, ToolCall
from tests.support.model_protocols import Seen

lengths = st.sampled_from([1, 40, 1500, 9000])
steps = st.lists(lengths, max_size=3).map(
    lambda sizes: Message(
        "assistant",
        "Text",
        [ToolCall(str(n), "tool", "{}", "x" * size) for n, size in enumerate(sizes)],
    )
)
turns = st.tuples(lengths, st.lists(steps, max_size=4)).map(
    lambda turn: [Message("user", "q" * turn[0]), *turn[1]]
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.lists(turns, min_size=1, max_size=6), st.integers(1, 12), st.integers(0, 200_000))
def test_a_trimmed_history_is_whole_turns_with_every_call_answered(some_turns, repeats, room):
    messages = [message for turn in some_turns * repeats for message in turn]
    kept = history.trimmed(messages, room)
    assert kept[0].role == "user"
    assert len(kept) >= len(some_turns[-1])
    assert len(kept) <= history.MAX_MESSAGES or len(some_turns[-1]) > 1
    assert history.size(kept) <= room or len(kept) == len(some_turns[-1])
    for message, original in zip(kept, messages[-len(kept) :], strict=True):
        assert message.text == original.text
        for call, whole in zip(message.calls, original.calls, strict=True):
            assert call.result in (whole.result, history.LEFT_OUT)
    assert history.trimmed(kept, room) == kept


@given(st.sets(st.tuples(st.text(min_size=1), st.text(max_size=90)), max_size=8))
def test_offered_names_are_valid_and_distinct(pairs):
    names = {offered_name(server, "x" * 70 + tool) for server, tool in pairs}
    assert len(names) == len(pairs)
    assert all(re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}", name) for name in names)


schemas = st.recursive(
    st.sampled_from(
        [
            True,
            {},
            {"type": "null"},
            {"type": "array"},
            {"type": ["integer", "null"]},
            {"const": "one"},
            {"$ref": "#"},
            {"$ref": "#/$defs/Part"},
            {"$ref": "#/$defs/Missing"},
        ]
    ),
    lambda inner: (
        st.fixed_dictionaries({"properties": st.dictionaries(st.sampled_from("ab"), inner)})
        | st.fixed_dictionaries({"items": inner})
        | st.dictionaries(
            st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=3)
        )
    ),
    max_leaves=8,
)


@given(schemas, schemas)
def test_any_schema_is_advertised_flat(argument, part):
    schema = {"type": "object", "properties": {"it": argument}, "$defs": {"Part": part}}
    seen = Seen({})
    seen.add_tool("tool", Definition("tool", "", "", schema, {}).offered_schema)
    assert "it" in seen.tools["tool"]["properties"]


entries = st.fixed_dictionaries(
    {"type": st.sampled_from(["internal", "external", "other"])},
    optional={
        "id": st.sampled_from(["1", 1, "2", None, [], True]),
        "source": st.just("Docs") | json_values,
        "name": st.just("Name") | json_values,
        "url": st.sampled_from(["https://a.example", "data:,", "//a", "http://[", "http:a", 5]),
    },
)


@given(st.lists(entries | json_values, max_size=8))
def test_cited_sources_are_well_formed_and_never_repeat(listed):
    found = sources.cited({"sitevision": {"assistant": {"sources": listed}}})
    assert all(source.get("url") in (None, "https://a.example") for source in found)
    assert all(source["type"] == "internal" or source["name"] for source in found)
    assert sources.merged(found, found) == sources.merged(found)
