from collections.abc import Mapping

from wtforms import BooleanField, HiddenField, SelectChoice, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from myapp.analysis.drawing.figures import KINDS
from myapp.analysis.periods import RANGES
from myapp.analysis.schemas import DashboardSettings, TileSettings
from myapp.core.web.forms import Form

WIDTHS = {"quarter": "A quarter of the page", "half": "Half the page", "full": "The whole page"}


def choices_of(labels: Mapping[str, str]) -> list[SelectChoice]:
    return [SelectChoice(value, label) for value, label in labels.items()]


class DashboardForm(Form):
    name = StringField("Name", [InputRequired()])
    range = SelectField("Opens with", choices=choices_of(RANGES), default="all")
    shared = BooleanField(
        "Share with everyone",
        description="Each person sees only the tiles and records that they may read.",
    )

    def settings(self) -> DashboardSettings:
        return DashboardSettings.parse(self.data)


class TileForm(Form):
    title = StringField("Title", [InputRequired()])
    kind = SelectField(
        "Show as", choices=choices_of({k: v[0] for k, v in KINDS.items()}), default="table"
    )
    width = SelectField("Width", choices=choices_of(WIDTHS), default="half")
    sql = TextAreaField(
        "SQL",
        description="To follow the date range, write: where day::date between $from and $to.",
        render_kw={"rows": 8, "spellcheck": "false"},
    )

    def settings(self) -> TileSettings:
        return TileSettings.parse({name: self.data[name] for name in ("title", "kind", "width")})


class NewTileForm(TileForm):
    notices_changes = False

    dashboard = SelectField("Dashboard")
    name = StringField("Name of the new dashboard")
    parameters = HiddenField()
