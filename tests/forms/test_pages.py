import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.forms.access import access_to_fill
from myapp.forms.operations import filling
from myapp.forms.schemas import MAX_QUESTIONS
from tests.support.forms import ANSWERS, Respondent, add_form, submissions, submit

DONE = "Your answers have been submitted"


def stored_files(ws):
    return list((ws.settings.data_dir / "files").iterdir())


def test_a_visitor_goes_back_and_forth_and_loses_nothing(ws):
    form, visitor = add_form(ws), Respondent(ws.web())
    page = visitor.press("next", diet="Special", photo=b"first")
    assert (page.status_code, page.text.count("This is required")) == (400, 2)
    assert "photo-of-zelda.txt" in page.text
    assert "Step 2 of 2" in visitor.press("next", name="Zelda", needs="Nuts", photo=b"second").text
    assert 'value="Nuts"' in visitor.press("back", nights="3").text
    visitor.press("next", diet="Any")
    assert DONE in visitor.press("submit").text
    (item,) = submissions(ws, form)
    assert "submitter" not in item
    assert item["answers"] == {
        "name": "Zelda",
        "diet": "Any",
        "photo": "photo-of-zelda.txt",
        "nights": 3,
    }
    assert ws.web(ws.admin).get(item["files"][0]["url"]).data == b"second"
    assert len(stored_files(ws)) == 1


def test_skipping_a_step_does_not_skip_its_rules(ws):
    form, visitor = add_form(ws), Respondent(ws.web())
    visitor.typed["step"] = "1"
    assert "Step 1 of 2" in visitor.press("submit", nights="2").text
    assert not submissions(ws, form)


def test_a_file_cannot_be_taken_from_someone_elses_sitting(ws):
    add_form(ws)
    page = Respondent(ws.web()).press("next", photo=b"mine")
    other = Respondent(ws.web())
    other.typed["data.photo"] = re.search(r"fil_\w+", page.text)[0]
    page = other.press("next", name="Other")
    assert "Choose it again" in page.text
    assert "photo-of-zelda" not in page.text


def test_the_version_that_was_shown_is_the_one_answered(ws):
    form, visitor = add_form(ws), Respondent(ws.web())
    ws.call(ws.admin, "update-form", {"id": form["id"], "steps": [{"fields": [{"label": "Age"}]}]})
    ws.call(ws.admin, "update-form", {"id": form["id"], "slug": "moved"})
    assert DONE in visitor.finish().text
    assert [(item["version"], item["answers"]) for item in submissions(ws, form)] == [(1, ANSWERS)]
    chooser = Respondent(ws.web(), "/forms/moved")
    chooser.typed["ticket"] = "1" + re.search(r'"ticket" value="3([^"]+)', chooser.page.text)[1]
    assert "out of date" in chooser.press("next").text


def test_one_sitting_sent_many_times_at_once_submits_once(ws):
    form = add_form(ws)

    def send(key):
        with ws.acting_as(ws.member) as actor:
            sitting = filling.Sitting(access_to_fill(actor, "retreat"), 1, key)
            return filling.submit_sitting(actor, sitting, ANSWERS, token="", address="").number

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(send, "aaaabbbc")) == {1, 2, 3}
    assert ws.call(ws.admin, "list-submissions", {"formId": form["id"]})["total"] == 3


def test_visitors_are_rate_limited_and_keep_their_answers(ws, monkeypatch):
    monkeypatch.setitem(filling.LIMITS, "submissions", ((1, 3600),))
    monkeypatch.setattr(filling, "VISITOR_FILE_MEGABYTES", 1)
    add_form(ws)
    assert "at most 1 MB" in Respondent(ws.web()).press("next", photo=bytes(2**20 + 1)).text
    assert DONE in Respondent(ws.web()).finish().text
    refused = Respondent(ws.web()).finish()
    assert refused.status_code == 429
    assert 'value="Zelda Quux"' in refused.text
    assert DONE in Respondent(ws.web(ws.member)).finish().text


def test_a_signed_in_form_is_for_members(ws):
    form = add_form(ws, access="signed-in")
    assert "/login" in ws.web().get("/forms/retreat").location
    assert ws.web(ws.viewer).get("/forms/retreat").status_code == 403
    assert "Retreat" in ws.web(ws.member).get("/forms").text
    Respondent(ws.web(ws.member)).finish()
    assert submissions(ws, form)[0]["submitter"]["id"] == ws.member.id


def test_a_password_opens_the_form_until_it_changes(ws):
    form, client = add_form(ws, access="password"), ws.web()

    def set_password(password):
        settings = {"name": "Retreat", "access": "password", "password": password}
        return ws.web(ws.admin).post(f"/forms/manage/{form['id']}/settings", data=settings)

    def unlock(password):
        return client.post("/forms/retreat/unlock", data={"password": password}).status_code

    assert "password" in form["notice"]
    assert unlock("anything") == 400
    assert "Choose a password" in set_password("").text
    assert set_password("open sesame").status_code == 302
    assert "Nights" not in client.get("/forms/retreat").text
    assert unlock("open sesame") == 302
    assert DONE in Respondent(client).finish().text
    set_password("something else")
    assert "Nights" not in client.get("/forms/retreat").text
    assert [unlock("open sesame") for _ in range(6)][-2:] == [400, 429]
    assert "sesame" not in str([row.entry for row in ws.activity()])


def test_a_token_opens_the_form_until_it_is_replaced(ws):
    form, staff = add_form(ws, access="token"), ws.web(ws.admin)
    path = f"/forms/manage/{form['id']}"
    link = re.search(r"/forms/retreat\?token=(\w+)", staff.get(f"{path}/settings").text)
    assert link[1] not in str([form, [row.entry for row in ws.activity()]])
    assert ws.web(ws.member).get("/forms/retreat?token=é").status_code == 404
    assert DONE in Respondent(ws.web(), link[0]).finish().text
    staff.post(f"{path}/replace-link")
    assert ws.web().get(link[0]).status_code == 404


def test_staff_can_try_a_draft(ws):
    form = add_form(ws, status="draft")
    assert ws.web(ws.admin).get("/forms/retreat").status_code == 404
    trial = Respondent(ws.web(ws.admin), f"/forms/manage/{form['id']}/try")
    assert "nothing was submitted" in trial.finish().text
    assert not submissions(ws, form)


def test_staff_without_pii_see_no_answer_on_any_page(ws):
    form = add_form(ws)
    Respondent(ws.web(ws.member)).finish(photo=b"x")
    (item,) = submissions(ws, form)
    ws.set_role("clerk", "forms:manage", "forms.deliver")
    clerk, admin = ws.web(ws.add_user("clerk", ["clerk"])), ws.web(ws.admin)
    listing = f"/forms/manage/{form['id']}/submissions"
    for path in (listing, f"{listing}.csv", item["url"]):
        assert "Zelda" in admin.get(path).text
        page = clerk.get(path)
        assert page.status_code == 200
        assert not re.search("(?i)zelda|member@|>Member<", page.text)
    assert clerk.get(item["files"][0]["url"]).status_code == 403
    assert clerk.get(f"/forms/manage/{form['id']}/delivery").status_code == 403
    assert admin.get(item["files"][0]["url"].replace("forms/manage", "data/-")).status_code == 404


def test_an_export_has_every_answered_question_and_no_formula(ws):
    form = add_form(ws)
    submit(ws, {"name": "=1+1", "nights": 2})
    tags = {"label": "Tags", "type": "multi_select", "choices": ["a", "b"]}
    ws.call(ws.admin, "update-form", {"id": form["id"], "steps": [{"fields": [tags]}]})
    submit(ws, {"tags": ["b", "a"]})
    path = f"/forms/manage/{form['id']}/submissions"
    rows = csv.DictReader(io.StringIO(ws.web(ws.admin).get(f"{path}.csv").text))
    assert [(row["Name"], row["Tags"]) for row in rows] == [("'=1+1", ""), ("", "a; b")]
    assert ws.web(ws.admin).get(f"{path}.xlsx").data.startswith(b"PK")
    assert ws.web(ws.admin).get(path).status_code == 200


def test_erasing_leaves_no_answer_and_no_file(ws):
    form, staff = add_form(ws), ws.web(ws.admin)
    Respondent(ws.web()).finish(photo=b"x")
    (item,) = submissions(ws, form)
    path = f"/forms/manage/{form['id']}"
    assert ws.web(ws.member).post(f"{path}/submissions/erase").status_code == 403
    assert "has submissions" in staff.post(f"{path}/delete", follow_redirects=True).text
    staff.post(f"{path}/submissions/erase", data={"id": item["id"]})
    assert ws.call(ws.admin, "list-submissions", {"formId": form["id"]})["total"] == 0
    assert not stored_files(ws)
    log = staff.get("/admin/activity").text
    assert "An erased submission" in log
    assert "Zelda" not in log
    staff.post(f"{path}/delete")
    assert ws.call(ws.admin, "list-all-forms")["total"] == 0


@pytest.mark.one_database
def test_the_longest_form_can_be_built_and_filled_in(ws):
    form, staff = add_form(ws), ws.web(ws.admin)
    ids = [f"r{number}" for number in range(MAX_QUESTIONS)]
    typed = {"label": "Same", "type": "text", "key": "", "help": "", "choices": "", "if_row": ""}
    rows = {f"{one}.{name}": value for one in ids for name, value in typed.items()}
    path = f"/forms/manage/{form['id']}"
    assert staff.post(path, data={"row": ids, **rows}).status_code == 302
    assert staff.get(path).text.count("<option") < 20 * MAX_QUESTIONS
    assert "at most 300" in staff.post(path, data={"row": [*ids, "more"], **rows}).text
    assert DONE in Respondent(ws.web()).press("submit", same_300="Last").text
    assert submissions(ws, form)[0]["answers"] == {"same_300": "Last"}


@pytest.mark.one_database
def test_the_builder_keeps_what_was_typed_when_it_refuses(ws):
    form, staff = add_form(ws), ws.web(ws.admin)
    path = f"/forms/manage/{form['id']}"
    rows = {"row": ["a"], "a.label": "Shirt size", "a.type": "select", "version": "1"}
    page = staff.post(path, data=rows)
    assert page.status_code == 400
    assert "from 1 to 500 choices" in page.text
    assert 'value="Shirt size"' in page.text
    theirs = [{"fields": [{"label": "Their question"}]}]
    ws.call(ws.admin, "update-form", {"id": form["id"], "steps": theirs})
    rows["a.choices"] = "S\r\n\r\nM"
    refused = staff.post(path, data=rows).text
    assert "changed the questions meanwhile" in refused
    assert 'diff-added">  Their question' in refused
    # A change of its settings is not in the way.
    ws.call(ws.admin, "update-form", {"id": form["id"], "name": "Renamed"})
    assert staff.post(path, data=rows | {"version": "2"}).status_code == 302
    (step,) = ws.call(ws.admin, "get-form-definition", {"id": form["id"]})["steps"]
    assert [(one["key"], one["choices"]) for one in step["fields"]] == [("shirt_size", ["S", "M"])]
