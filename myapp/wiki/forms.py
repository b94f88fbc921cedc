from flask_wtf.file import FileField, FileRequired
from wtforms import (
    HiddenField,
    IntegerField,
    RadioField,
    SelectChoice,
    SelectField,
    StringField,
    TextAreaField,
)
from wtforms.widgets import HiddenInput

from myapp.core.schemas import Input
from myapp.core.search.questions import LANGUAGES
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


class SearchSettingsForm(Form):
    language = SelectField(
        "Language of most pages",
        choices=[SelectChoice(name, name.capitalize()) for name in LANGUAGES],
        description="A word then also finds its other forms, as “hotel” finds “hotels”.",
    )
    source = RadioField(
        "Search by meaning",
        choices=[
            SelectChoice("off", "Off: search by words only"),
            SelectChoice("local", "With a model on this server"),
            SelectChoice("openai", "With the embeddings of OpenAI or a compatible server"),
        ],
        description="It finds “bike parking” for “Where do I leave my bicycle?”",
    )
    local_model = StringField(
        "Model on Hugging Face",
        description="It is downloaded once, and no text leaves this server. The one suggested at "
        "first knows many languages, and takes about 400 MB.",
    )
    provider_model = StringField(
        "Embedding model",
        description="Such as text-embedding-3-small. Every page, private ones too, and every search "
        "is sent to the provider that is set under Admin, AI model.",
    )


class TickTask(Input):
    line: int
    done: bool
    version: int


class Preview(Input):
    content: str
