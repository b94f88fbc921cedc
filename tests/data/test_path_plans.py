"""How much the databases read to follow a path."""

from benchmarks.shop import seed_shop
from myapp.core.db import db, on_sqlite

COUNTRY = "parent.customer.country"


def test_the_latest_matches_take_one_query_that_reads_no_whole_set_of_links(ws):
    with ws.context():
        seed_shop(10_000)
    listing = {"key": "lines", "fields": [COUNTRY], "count": False}
    countries = [f"Country {number}" for number in range(5)]
    listing["filter"] = [{"field": COUNTRY, "op": "in", "values": countries}]
    with ws.queries() as statements:
        page = ws.call(ws.member, "monark_list_records", listing)
    assert [one["data"][COUNTRY] in countries for one in page["items"]] == [True] * 25
    (statement,) = [one for one in statements if "data_record_links" in one]
    with ws.context():
        if not on_sqlite():  # PostgreSQL knows how large each set is.
            return
        blanks = (None,) * statement.count("?")
        plan = db.session.connection().exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", blanks)
        assert [step.detail for step in plan if step.detail.endswith("(link_set=?)")] == []
