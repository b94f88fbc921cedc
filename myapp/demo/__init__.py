"""The sample company that `monark serve --demo` shows. Each module seeds one area."""

from importlib import import_module

from myapp.accounts import directory
from myapp.core.db.transactions import transaction
from myapp.demo.company import found_company

# In the order that they build on each other. Each has `seed(team)`.
AREAS = (
    "data",
    "views",
    "orders",
    "wiki",
    "billing",
    "events",
    "forms",
    "automations",
    "assistant",
    "comments",
)


@transaction()
def seed_demo() -> None:
    """Fill an empty workspace. A demo that has been used is left as it is."""
    if directory.people():
        return
    team = found_company()
    for area in AREAS:
        import_module(f"myapp.demo.{area}").seed(team)
