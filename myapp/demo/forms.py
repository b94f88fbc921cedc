"""A public wholesale enquiry form, which makes a record of each submission."""

from myapp.core.actor import Actor
from myapp.demo.company import Team
from myapp.forms.access import access_form
from myapp.forms.operations import destinations, filling, managing
from myapp.forms.operations.filling import Sitting

_WANTS_SAMPLES = {"field": "samples", "value": True}
_STEPS = [
    {
        "title": "Your business",
        "fields": [
            {"key": "business", "label": "Business name", "required": True},
            {
                "key": "kind",
                "label": "What kind of business is it?",
                "type": "select",
                "choices": ["Café", "Restaurant", "Office", "Shop"],
                "required": True,
            },
            {
                "key": "desks",
                "label": "How many people work there?",
                "type": "integer",
                "showIf": {"field": "kind", "value": "Office"},
            },
            {"key": "email", "type": "email", "required": True},
        ],
    },
    {
        "title": "Your coffee",
        "fields": [
            {"key": "kilos", "label": "Kilograms a month", "type": "integer", "required": True},
            {"key": "roasts", "type": "multi_select", "choices": ["Light", "Medium", "Dark"]},
            {"key": "menu", "label": "Your menu", "type": "file", "help": "If you have one."},
            {"key": "samples", "label": "Send us samples", "type": "boolean"},
        ],
    },
    {
        "title": "Samples",
        "showIf": _WANTS_SAMPLES,
        "fields": [
            {"key": "address", "label": "Delivery address", "type": "long_text", "required": True}
        ],
    },
]
_ENQUIRIES = (
    {"business": "Sample Corner Café", "kind": "Café", "kilos": 40, "roasts": ["Light", "Medium"]},
    {"business": "Sample Design Studio", "kind": "Office", "desks": 25, "kilos": 8},
    {
        "business": "Sample Bistro",
        "kind": "Restaurant",
        "kilos": 15,
        "samples": True,
        "address": "1 Sample Street\nSampletown",
    },
)


def seed(team: Team) -> None:
    admin = team.as_person(team.admin)
    definition = {
        "name": "Wholesale enquiry",
        "status": "published",
        "access": "public",
        "description": "Tell us what you pour, and we will send you prices.",
        "confirmation": "We answer within two working days.",
        "steps": _STEPS,
    }
    form = access_form(admin, managing.create_form(admin, definition).id)
    destinations.deliver_to_new_model(admin, form.id, "Enquiries")
    visitor = Actor("web", client="A visitor")
    for number, answers in enumerate(_ENQUIRIES, 1):
        sent = {**answers, "email": f"enquiry{number}@example.com"}
        filling.submit_sitting(visitor, Sitting.begin(form), sent, token="", address="sample")
