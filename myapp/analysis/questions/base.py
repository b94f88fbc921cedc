from typing import Any, ClassVar

from myapp.analysis.drawing.figures import Figure, figure_of
from myapp.analysis.drawing.results import Result
from myapp.analysis.periods import DateRange
from myapp.core.actor import Actor

Definition = dict[str, Any]

PAGE_BYTES = 10**6


class Question:
    # The `type` in its stored definition.
    type: ClassVar[str]
    actor: Actor

    def definition(self) -> Definition:
        """What a tile stores. `models` has the id of every model that it reads."""
        raise NotImplementedError

    def result(self, dates: DateRange | None, rows: int, cursor: str | None = None) -> Result:
        raise NotImplementedError

    def address(self, dates: DateRange | None) -> str | None:
        """The page where it can be looked into."""
        raise NotImplementedError

    @property
    def takes_dates(self) -> bool:
        return False

    def figure(
        self, kind: str | None, dates: DateRange | None, rows: int, cursor: str | None = None
    ) -> Figure:
        dates = dates if self.takes_dates else None
        result, earlier = self.result(dates, rows, cursor), None
        if dates and result.total == 1:
            earlier = self.result(dates.previous, 1), dates.previous.text(self.actor.formats)
        return figure_of(result, self.actor.formats, kind, earlier)
