from wtforms import BooleanField, SelectMultipleField, StringField, TextAreaField
from wtforms.validators import InputRequired

from myapp.accounts.forms import mode_field
from myapp.core.web.forms import Form
from myapp.oauth.schemas import ApplicationDetails


class ConsentForm(Form):
    notices_changes = False

    scopes = SelectMultipleField(validate_choice=False)
    mode = mode_field()


class ApplicationForm(Form):
    name = StringField("Name", [InputRequired()], description="People see it when they connect.")
    redirect_uris = TextAreaField(
        "Redirect URIs",
        [InputRequired()],
        description="One a line, as the app's instructions give them. On localhost any port works.",
        render_kw={"rows": 3, "spellcheck": "false"},
    )

    def details(self) -> ApplicationDetails:
        uris = (self.redirect_uris.data or "").split()
        return ApplicationDetails.parse({"name": self.name.data, "redirectUris": uris})


class NewApplicationForm(ApplicationForm):
    confidential = BooleanField(
        "Give it a client secret",
        description="For an app that runs on a server. One on people's computers cannot keep a secret.",
    )
