from typing import Any

from wtforms import (
    BooleanField,
    PasswordField,
    SelectChoice,
    SelectField,
    SelectMultipleField,
    StringField,
    TextAreaField,
    widgets,
)
from wtforms.validators import InputRequired, ValidationError

from myapp.accounts import directory
from myapp.assistant import catalog
from myapp.core.llm.choice import OPENAI_APIS, PROVIDERS
from myapp.core.web.forms import Form

_SECRET = {"autocomplete": "new-password"}


def _ticks(label: str, description: str = "") -> SelectMultipleField:
    return SelectMultipleField(
        label,
        description=description,
        widget=widgets.ListWidget(prefix_label=False),
        option_widget=widgets.CheckboxInput(),
    )


class ModelForm(Form):
    provider = SelectField("Provider", choices=[SelectChoice(*pair) for pair in PROVIDERS.items()])
    name = StringField(
        "Model", [InputRequired()], description="As the provider names it. It must support tools."
    )
    key = PasswordField(
        "API key", description="Stored encrypted, and never shown again.", render_kw=_SECRET
    )
    forget_key = BooleanField("Forget the stored key")
    base_url = StringField(
        "Address",
        description="Only for a server of your own, such as http://localhost:11434/v1 for Ollama.",
    )
    api = SelectField(
        "OpenAI API",
        choices=[SelectChoice(*pair) for pair in {"": "Automatic", **OPENAI_APIS}.items()],
        default="",
        description="Automatic is Responses for OpenAI itself, and Chat Completions for other servers.",
    )
    compact = BooleanField(
        "Compact prompt",
        description="For a local model with a small context: fewer tools at once, and less history.",
    )


class AssistantForm(Form):
    name = StringField("Name", [InputRequired()])
    instructions = TextAreaField(
        "Instructions",
        description="Its job, its tone, and what it should know about your work.",
        render_kw={"rows": 6},
    )
    model = StringField(
        "AI model", description="anthropic:NAME or openai:NAME. Leave it empty for the workspace's."
    )
    for_everyone = BooleanField("Everyone who may chat can use it", default=True)
    roles = _ticks("Or only these roles", "Admins can always use it.")
    areas = _ticks("Areas", "It has their tools, as far as the user's own roles allow.")
    opt_ins = _ticks(
        "Opt-in permissions",
        "Each works only for a user who holds it. Personal data goes to the model's provider.",
    )
    servers = _ticks("Tool servers")
    plugins = _ticks("Plugins")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        own, plugins = (catalog.areas_with_tools(plugins=flag) for flag in (False, True))
        self.roles.choices = [
            SelectChoice(role.id, role.name) for role in directory.roles().values()
        ]
        self.areas.choices = [SelectChoice(area.name, area.title) for area in own]
        self.plugins.choices = [SelectChoice(area.name, area.title) for area in plugins]
        self.opt_ins.choices = [
            SelectChoice(one.key, one.label) for one in catalog.opt_in_permissions()
        ]
        self.servers.choices = [
            SelectChoice(one.id, one.name) for one in catalog.servers().values()
        ]

    @property
    def _added_roles(self) -> set[str]:
        return set(self.roles.data or ()) - set(self.roles.object_data or ())

    def validate_for_everyone(self, for_everyone: BooleanField) -> None:
        if for_everyone.data and not for_everyone.object_data and self._added_roles:
            raise ValidationError("Tick either this or more roles, not both.")

    def arguments(self) -> dict[str, Any]:
        chosen: dict[str, Any] = self.data
        # With both ticked, the one that was ticked just now is meant.
        if chosen.pop("for_everyone") and not self._added_roles:
            chosen["roles"] = None
        if len(chosen["areas"] or ()) == len(self.areas.choices or ()):
            chosen["areas"] = None
        return chosen


class AddressForm(Form):
    url = StringField(
        "Address", [InputRequired()], description="Such as https://docs.example.com/mcp."
    )
    header_name = StringField("Secret header", render_kw={"placeholder": "Authorization"})
    header_value = PasswordField(
        "Its value",
        description="Optional, such as “Bearer” and a token. Stored encrypted, and never shown again.",
        render_kw=_SECRET,
    )


class SignInForm(Form):
    client_id = StringField("Client ID")
    client_secret = PasswordField("Client secret", render_kw=_SECRET)


class GrantsForm(Form):
    grants = _ticks("Assistants that may use it")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.grants.choices = [
            SelectChoice(one.key, one.name) for one in catalog.assistants().values()
        ]


class NewServerForm(AddressForm, GrantsForm):
    name = StringField("Name", [InputRequired()], description="Shown on its tools' cards.")
