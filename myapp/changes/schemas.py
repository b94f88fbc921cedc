from pydantic import Field

from myapp.core.schemas import Input


class Undo(Input):
    changes: list[str] = Field(min_length=1, max_length=2000)
