"""The editor's forms and its drawing, without a browser."""

import json
import re
from html import unescape
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.automations.engine.progress import Frame, Progress
from myapp.automations.graph.drawing import HEIGHT, WIDTH, draw
from myapp.automations.graph.plan import Plan
from myapp.automations.schemas import Graph
from myapp.core.web.schema_form import widget_for
from tests.support.graphs import MANUAL, create, graph, node, run_steps, save

pytestmark = pytest.mark.usefixtures("models")

KEYS = st.text("abc_", min_size=1, max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
# Pairs of node numbers, from the lower to the higher, so that there is no cycle.
EDGES = st.sets(st.sampled_from(list(combinations(range(7), 2))))


def plan_of(pairs):
    nodes = [node(f"n{number}", "set") for number in reversed(range(7))]
    return Plan(Graph.parse(graph(*nodes, edges=",".join(f"n{a} n{b}" for a, b in sorted(pairs)))))


def as_posted(widget):
    inputs = {widget.name: widget.text, f"{widget.name}:key": widget.key}
    return inputs | {
        name: text for child in widget.children for name, text in as_posted(child).items()
    }


@pytest.mark.one_database
@given(st.dictionaries(KEYS, VALUES))
def test_an_untouched_form_gives_back_its_config(config):
    form = widget_for({"type": "object"}, config, required=True)
    assert json.dumps(form.read(as_posted(form))) == json.dumps(config)


@pytest.mark.one_database
@given(pairs=EDGES)
def test_boxes_never_overlap_and_edges_point_down(ws, pairs):
    with ws.context():
        drawing = draw(plan_of(pairs))
    boxes = {box.id: box for box in drawing.boxes}
    for one, other in combinations(drawing.boxes, 2):
        assert abs(one.x - other.x) >= WIDTH or abs(one.y - other.y) >= HEIGHT
    assert all(boxes[f"n{a}"].y < boxes[f"n{b}"].y for a, b in pairs)
    assert all(0 <= box.x <= drawing.width - WIDTH for box in drawing.boxes)


@pytest.mark.one_database
@given(EDGES)
def test_each_reachable_step_is_taken_once_after_those_upstream(pairs):
    plan, progress, taken = plan_of(pairs), Progress([Frame(["n0"])]), []
    while step := progress.next_node(plan, 0):
        taken.append(step)
        progress.follow(plan, step, "out")
        progress = Progress.from_json(json.loads(json.dumps(progress.as_json())))
    assert sorted(taken) == sorted(plan.access(["n0"]))
    assert all(later not in plan.upstream[earlier] for earlier, later in combinations(taken, 2))


def post(web, path, steps, do, **more):
    form = {"graph": json.dumps(steps), "selected": "", "name": "Mine", "description": "", "do": do}
    return web.post(path, data=form | more)


@pytest.mark.one_database
def test_every_kind_of_step_has_a_form_even_with_a_wrong_config(ws):
    web = ws.web(ws.admin)
    for kind in ws.call(ws.admin, "automation_list_node_types")["items"]:
        keys = [field["key"] for field in kind["config"]]
        for value in (None, "{{ trigger.x }}", [{"a": 1}], {"a": [1]}, 5):
            config = dict.fromkeys(keys, value) if value else {}
            steps = graph(MANUAL, node("step", kind["type"], **config))
            assert post(web, "/automation/new", steps, "select:step").status_code == 200


def test_a_save_that_fails_keeps_the_graph_and_says_why(ws):
    page = post(
        ws.web(ws.admin), "/automation/new", graph(MANUAL, create("make", titel="Typed")), "save"
    )
    assert (page.status_code, "has no field" in page.text, 'value="Typed"' in page.text) == (
        400,
        True,
        True,
    )
    assert ws.call(ws.admin, "automation_list")["total"] == 0


def test_a_stale_editor_does_not_overwrite_unawares(ws):
    automation, web = save(ws, MANUAL), ws.web(ws.admin)
    ws.call(ws.admin, "automation_update", {"id": automation, "name": "Theirs"})
    stale = post(web, f"/automation/{automation}", graph(MANUAL), "save", version=1)
    assert (stale.status_code, 'name="version" value="1"' in stale.text) == (409, True)
    assert 'value="save:2">Replace it with mine' in stale.text
    path = f"/automation/{automation}"
    assert post(web, path, graph(MANUAL), "save:2", version=1).status_code == 302
    # The button is for the version that they were told of, and no later one.
    assert post(web, path, graph(MANUAL), "save:2", version=1).status_code == 409


@pytest.mark.parametrize(
    ("theirs", "is_saved"),
    [
        ({"description": "Theirs"}, True),
        ({"name": "Theirs"}, False),
        ({"graph": graph(MANUAL, node("theirs", "set", values={"a": 1}))}, False),
    ],
)
def test_a_stale_editor_keeps_what_it_did_not_change_or_stops(ws, theirs, is_saved):
    automation, web = save(ws, MANUAL), ws.web(ws.admin)
    path = f"/automation/{automation}"
    baseline = unescape(re.search(r'name="baseline" value="([^"]+)', web.get(path).text)[1])
    ws.call(ws.admin, "automation_enable", {"id": automation, "enabled": True})
    ws.call(ws.admin, "automation_update", {"id": automation, **theirs})
    before = ws.call(ws.admin, "automation_get", {"id": automation})
    sent = post(web, path, graph(MANUAL), "save", version=1, baseline=baseline)
    after = ws.call(ws.admin, "automation_get", {"id": automation})
    assert sent.status_code == (302 if is_saved else 409)
    assert after == before | ({"name": "Mine", "version": 4} if is_saved else {})


def test_a_switch_is_for_the_graph_that_was_on_the_page(ws):
    automation = save(ws, MANUAL)
    ws.web(ws.admin).post(
        f"/automation/{automation}/switch", data={"enabled": "on", "graph": "graph_old"}
    )
    assert not ws.call(ws.admin, "automation_get", {"id": automation})["enabled"]


def test_a_member_looks_and_changes_nothing(ws):
    run = run_steps(ws, create("make", title="<i>A</i>"))
    path, member = f"/automation/{run['automationId']}", ws.web(ws.member)
    for page in (
        "/automation",
        f"{path}?node=make",
        f"{path}/runs",
        f"/automation/runs/{run['runId']}",
    ):
        assert (member.get(page).status_code, "<i>A" in member.get(page).text) == (200, False)
        assert ws.web(ws.outsider).get(page).status_code == 403
    for page in ("/automation/new", "/automation/secrets", f"{path}/test"):
        assert member.get(page).status_code == 403
    assert post(member, path, graph(MANUAL), "save").status_code == 403
    for button in ("switch", "delete", "runs/cancel"):
        assert member.post(f"{path}/{button}").status_code == 403
