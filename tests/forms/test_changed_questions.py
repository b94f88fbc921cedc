"""What becomes of answers and deliveries when the questions change."""

import csv
import io

from tests.support.deliveries import Setup
from tests.support.fields import FieldPages
from tests.support.forms import submit
from tests.support.graphs import inbox
from tests.support.html_forms import own_form_values

DIET = {"key": "diet", "label": "Diet", "type": "select", "choices": ["Any"], "required": True}


def asking(*questions):
    return [{"fields": list(questions)}]


def test_an_answer_stays_under_the_wording_that_it_was_given_to(ws):
    setup = Setup(ws, steps=asking({"key": "q", "label": "Do you smoke?"}))
    submit(ws, {"q": "Never"})
    setup.update(steps=asking({"key": "q", "label": "Do you exercise?"}))
    submit(ws, {"q": "Daily"})
    path = setup.path.replace("delivery", "submissions")
    assert setup.admin.get(path).text.count("Asked as “Do you smoke?”") == 1
    rows = csv.DictReader(io.StringIO(setup.admin.get(f"{path}.csv").data.decode("utf-8-sig")))
    answers = [(row["Do you smoke?"], row["Do you exercise?"]) for row in rows]
    assert answers == [("Never", ""), ("", "Daily")]


def test_a_choice_that_a_tool_adds_is_reported_and_one_press_delivers_it(ws):
    setup = Setup(ws, steps=asking(DIET))
    setup.add(name="Guests")
    assert "lacks" not in str(setup.update(steps=asking(DIET | {"choices": ["Any", "Vegan"]})))
    setup.update(name="Renamed")
    (note,) = inbox(ws, ws.admin)
    assert (note.message, note.count) == ("Diet lacks Vegan, so those answers fail.", 1)
    submit(ws, {"diet": "Vegan"})
    assert setup.guests() == []
    setup.press("choices")
    assert [guest["diet"] for guest in setup.guests("data-models:pii")] == ["Vegan"]
    assert "lacks" not in setup.page


def test_the_builder_says_what_a_change_does_to_a_delivery(ws):
    ws.set_role("builder", "forms:manage")
    setup = Setup(ws, steps=asking(DIET))
    setup.add(name="Guests")
    path = setup.path.removesuffix("/delivery")

    def save(browser, old, new):
        typed = own_form_values(browser.get(path).text, path)
        changed = {name: [new] if values == [old] else values for name, values in typed.items()}
        return browser.post(path, data=changed, follow_redirects=True).text

    assert "Delivery to Guests: Diet lacks Vegan" in save(setup.admin, "Any", "Any\nVegan")
    page = save(ws.web(ws.add_user("builder", ["builder"])), "Diet", "Meal")
    assert "has been told" in page and "Guests" not in page
    assert "“Meal” go into Diet" in inbox(ws, ws.admin)[-1].message


def test_a_question_that_can_be_skipped_does_not_go_into_a_required_field(ws):
    fields = [{"key": "title"}, {"key": "who", "personal": True, "required": True}]
    ws.call(ws.admin, "monark_create_model", {"key": "guests", "fields": fields})
    setup = Setup(ws)
    for skippable in ("field_why", "field_needs"):
        refused = setup.route(**{skippable: "who"})
        assert (refused.status_code, "can be skipped" in refused.text) == (400, True)
    assert setup.route(field_name="who").status_code == 302
    setup.update(steps=asking({"key": "name"}))
    assert "submissions that skip “Name” fail" in inbox(ws, ws.admin)[0].message
    assert "submissions that skip “Name” fail" in setup.page
    setup.update(steps=asking({"key": "other"}))
    assert "Guests requires Who" in setup.page


def test_making_the_field_of_an_optional_question_required_says_what_would_fail(ws):
    Setup(ws).add(name="Guests")
    assert "can be skipped" in FieldPages(ws, "why", "guests").save(required="y").text
    assert FieldPages(ws, "name", "guests").save(required="y").status_code == 302
