"""What a page of submissions costs as a form grows, and what one more submission costs.

Method: two forms get 10,000 and 100,000 submissions of four answers, inserted in bulk with the
counts that submitting would have left. The larger is measured after the smaller, so the database
has grown too. Each figure is the median of 30 calls in this process, `total` included. The middle
page starts from a cursor halfway down. Submitting is measured last, and commits each call.
"""

import argparse
from functools import partial

from sqlalchemy import insert, text

from benchmarks.harness import Bench, median_ms, print_table, workspace
from myapp.accounts.actors import actor_for, host_actor
from myapp.core.db import db, on_sqlite
from myapp.core.ids import new_id
from myapp.core.paging import encode_cursor
from myapp.core.transactions import transaction
from myapp.forms.models import Form, Submission
from myapp.forms.operations.filling import submit_form
from myapp.forms.operations.managing import create_form
from myapp.forms.operations.submissions import list_submissions
from myapp.forms.permissions import PII
from myapp.forms.schemas import FormDefinition

FIELDS = [
    {"key": "name", "required": True},
    {"key": "email", "type": "email"},
    {"key": "kind", "type": "select", "choices": ["Café", "Office"]},
    {"key": "desks", "type": "integer", "showIf": {"field": "kind", "value": "Office"}},
]
ANSWERS = {"name": "Sample", "email": "sample@example.com", "kind": "Office", "desks": 12}


@transaction()
def form_with(size: int, user_id: str) -> FormDefinition:
    definition = {"name": f"Form of {size}", "status": "published", "steps": [{"fields": FIELDS}]}
    form = create_form(host_actor(), definition)
    same = {"form_id": form.id, "version": 1, "access": form.access, "user_id": user_id}
    rows = [
        {"id": new_id("fsb"), "number": number, "key": str(number), "answers": ANSWERS, **same}
        for number in range(1, size + 1)
    ]
    db.session.execute(insert(Submission), rows)
    row = db.session.get_one(Form, form.id)
    row.submission_count = row.last_number = size
    if not on_sqlite():
        db.session.execute(text("ANALYZE"))
    return form


def measure(bench: Bench, size: int) -> dict[str, float]:
    with bench.app.app_context():
        form = form_with(size, bench.member_id)
    browser = bench.signed_in("admin")

    def listing(*opt_ins: str, cursor: str | None = None) -> None:
        with bench.app.app_context():
            agent = actor_for(bench.admin_id, "mcp", opt_ins=opt_ins)
            page = list_submissions(agent, {"formId": form.id, "cursor": cursor})
            assert page.total == size

    def staff_page() -> None:
        assert browser.get(f"/forms/manage/{form.id}/submissions").status_code == 200

    def submit() -> None:
        with bench.app.app_context():
            submit_form(actor_for(bench.member_id, "mcp"), {"slug": form.slug, "answers": ANSWERS})

    return {
        "list-submissions": median_ms(listing),
        "list-submissions, middle page": median_ms(
            partial(listing, cursor=encode_cursor([size // 2]))
        ),
        "list-submissions with answers, logged": median_ms(partial(listing, PII)),
        "The staff page, 50 rows": median_ms(staff_page),
        "submit-form": median_ms(submit),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=100_000, help="of the larger form")
    parser.add_argument("--database-url", default="", help="an empty PostgreSQL database")
    options = parser.parse_args()
    fewer, more = options.submissions // 10, options.submissions
    with workspace(options.database_url) as bench:
        before, after = measure(bench, fewer), measure(bench, more)
    rows = [[name, took, after[name], after[name] / took] for name, took in before.items()]
    print_table(["Submissions", f"ms at {fewer:,}", f"ms at {more:,}", "Ratio"], rows)


if __name__ == "__main__":
    main()
