import pytest

from myapp.accounts.directory import person_by_email
from myapp.demo import seed_demo
from myapp.demo.company import ADMIN_EMAIL
from tests.support.deals import titles
from tests.support.graphs import inbox, stored_runs


@pytest.mark.one_database
def test_the_sample_automations_do_what_they_say(new_workspace):
    demo = new_workspace(cast=False)
    with demo.context():
        seed_demo()
        admin = person_by_email(ADMIN_EMAIL)

    def change(key, search, **data):
        (record, *_) = demo.call(admin, "monark_list_records", {"key": key, **search})["items"]
        demo.call(admin, "monark_update_record", {"id": record["id"], "data": data})
        demo.run_jobs()
        return record["title"]

    deal = change(
        "deals", {"filter": [{"field": "stage", "value": "Lead"}]}, stage="Won", amount=20_000
    )
    product = change("products", {"search": "House"}, stock=0)
    assert titles(demo, admin, "tasks")[:2] == [
        f"Roast more {product}",
        f"Arrange the first delivery: {deal}",
    ]
    assert {note.title.partition(":")[0] for note in inbox(demo, admin)} == {"Overdue", "Won"}
    assert [run.status for run in stored_runs(demo)] == ["succeeded"] * 5
