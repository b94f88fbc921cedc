"""A short discussion of an open deal."""

from myapp.comments.operations import add_comment
from myapp.data.operations.reads import list_records
from myapp.demo.company import Team


def seed(team: Team) -> None:
    sales, roaster = team.as_person(team.sales), team.as_person(team.roaster)
    proposals = {"key": "deals", "filter": [{"field": "stage", "value": "Proposal"}], "limit": 1}
    (deal,) = list_records(sales, proposals).items
    question = "They ask for weekly deliveries from next month. @Demo Roaster, can we manage that?"
    first = add_comment(sales, {"id": deal["id"], "text": question})
    answer = "Yes, on **Tuesdays**. @Demo Admin, we would need a second order of bags."
    add_comment(roaster, {"id": deal["id"], "text": answer, "replyTo": first.id})
