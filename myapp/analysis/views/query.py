"""The Query page. Whatever its address holds, it only reads."""

from flask import Response, render_template, request
from flask.typing import ResponseReturnValue

from myapp.analysis.area import analysis
from myapp.analysis.dashboards.access import READERS
from myapp.analysis.drawing.exports import export
from myapp.analysis.periods import DateRange, chosen_range
from myapp.analysis.questions.statements import Statement
from myapp.analysis.schemas import Query
from myapp.analysis.sql.tables import tables_of
from myapp.analysis.stopping import stops_when_left
from myapp.core.actor import Actor
from myapp.core.errors import DomainError, Outage
from myapp.core.util import clock, codec

PAGE_ROWS = 500


@analysis.route("/query", methods=["GET", "POST"])
@READERS
@stops_when_left
def query_page(actor: Actor) -> ResponseReturnValue:
    """A POST is for a statement that is too long for an address."""
    sent, figure, refusal, dates = request.values, None, None, None
    statement = Statement(actor, sent.get("sql", ""))
    try:
        if statement.sql.strip():
            statement, dates = sent_statement(actor), sent_range(actor)
            figure = statement.figure(sent.get("kind"), dates, PAGE_ROWS, sent.get("cursor"))
    except Outage:
        raise
    except DomainError as error:
        refusal = error
    tables = list(tables_of(actor).values())
    page = render_template(
        "analysis/query.html",
        statement=statement,
        figure=figure,
        refusal=refusal,
        dates=dates,
        tables=tables,
        table_names={table.access.model.id: table.name for table in tables},
    )
    # The page's script shows an error as it does an answer.
    return page, refusal.status if refusal and "X-CSRFToken" not in request.headers else 200


@analysis.post("/query/export.<any(csv, xlsx):format>")
@READERS
def export_answer(actor: Actor, format: str) -> Response:
    return export(actor, sent_statement(actor).query(sent_range(actor)), f"query.{format}")


def sent_statement(actor: Actor) -> Statement:
    sql = request.values.get("sql", "").replace("\r\n", "\n")
    parameters = codec.parse(request.values.get("parameters") or "[]")
    query = Query.parse({"sql": sql, "parameters": parameters})
    return Statement(actor, query.sql, query.parameters)


def sent_range(actor: Actor, default: str = "all") -> DateRange | None:
    return chosen_range(request.values, clock.today(actor.timezone), default)
