"""The answer of a SQL question, drawn as everywhere else in the app."""

from dataclasses import dataclass

from myapp.analysis.drawing.figures import Figure, figure_of
from myapp.analysis.operations.querying import MORE_ROWS, query
from myapp.analysis.questions.statements import Statement
from myapp.analysis.schemas import Query, QueryResult
from myapp.assistant.display.cards import Card
from myapp.assistant.erasure import ERASED_RESULT
from myapp.core.util.wording import without_scopes


@dataclass(frozen=True)
class ShownAnswer:
    statement: Statement
    # None where it is no longer open to the viewer, or was too large to be stored whole.
    figure: Figure | None = None

    @property
    def title(self) -> str:
        columns = self.figure.result.columns if self.figure else []
        measures = [column.label for column in columns if column.is_measure]
        by = [column.label.lower() for column in columns[:1] if not column.is_measure]
        return " by ".join([measures[0], *by]) if measures else "The answer"


def shown_answer(card: Card) -> ShownAnswer | None:
    """None for any other call."""
    call = card.call
    if call.name != query.name or call.status != "succeeded" or call.result == ERASED_RESULT:
        return None
    asked = Query.parse(card.arguments)
    statement = Statement(card.viewer, asked.sql, asked.parameters)
    if card.result is None or card.result.get("truncated"):
        return ShownAnswer(statement)
    page = QueryResult.model_validate(card.result)
    page.notice = without_scopes((page.notice or "").partition(MORE_ROWS)[0].strip())
    return ShownAnswer(statement, figure_of(statement.read(page), card.viewer.formats, None))
