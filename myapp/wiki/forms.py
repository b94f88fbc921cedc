from flask_wtf.file import FileField, FileRequired
from wtforms import HiddenField, IntegerField, StringField, TextAreaField
from wtforms.widgets import HiddenInput

from myapp.core.schemas import Input
from myapp.core.web.forms import Form
from myapp.wiki.schemas import Draft


class PageForm(Form):
    notices_changes = False

    title = StringField("Title")
    icon = StringField("Icon")
    content = TextAreaField("Text")
    # The version that the text was made from.
    version = IntegerField(widget=HiddenInput(), default=0)
    # Names the browser's copy of the text, which it drops once the page is saved.
    draft = HiddenField()

    def as_draft(self) -> Draft:
        return Draft.parse({name: self[name].data or "" for name in Draft.model_fields})


class ImportForm(Form):
    file = FileField("Zip file", [FileRequired("Choose a zip file.")])


class TickTask(Input):
    line: int
    done: bool
    version: int


class Preview(Input):
    content: str
