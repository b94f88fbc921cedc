"""Making and changing forms, for staff."""

from sqlalchemy import select

from myapp.accounts.passwords import hash_password
from myapp.core.actor import Actor
from myapp.core.db.paging import Slice
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid
from myapp.core.schemas import Page
from myapp.core.tools import Consequences
from myapp.forms import editing, presenting
from myapp.forms.access import access_form, locked_form
from myapp.forms.area import forms
from myapp.forms.models import Form
from myapp.forms.operations.filling import page_of_forms
from myapp.forms.permissions import staff_only
from myapp.forms.schemas import (
    ById,
    CreateForm,
    FormDefinition,
    ListAllForms,
    ManagedForm,
    UpdateForm,
)

PASSWORD_LENGTHS = range(8, 201)
WHO_CAN_FILL = {
    "signed-in": "Members who are signed in",
    "public": "Anyone on the internet",
    "password": "Anyone who has the password",
    "token": "Anyone who has the secret link",
}


@staff_only
def page_of_all_forms(actor: Actor, args: ListAllForms) -> tuple[Slice[Form], int]:
    query = select(Form).filter_by(status=args.status) if args.status else select(Form)
    return page_of_forms(query, args)


@forms.tool("list-all-forms", label="List all forms")
@staff_only
def list_all_forms(actor: Actor, args: ListAllForms) -> Page[ManagedForm]:
    """List forms of every status and access, newest first, with their numbers of submissions."""
    page, total = page_of_all_forms(actor, args)
    items = [presenting.managed_form(form) for form in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=total)


@forms.tool("get-form-definition", label="Read a form's definition")
@staff_only
def get_form_definition(actor: Actor, args: ById) -> FormDefinition:
    """Read any form by id, with its steps as update-form takes them."""
    return presenting.form_definition(access_form(actor, args.id))


@forms.tool("create-form", label="Create a form", writes=True, creates=True)
@staff_only
def create_form(actor: Actor, args: CreateForm) -> FormDefinition:
    """Create a form of one step or several. It is a draft for signed-in members unless status and
    access say otherwise. showIf is like {"field": "attending", "op": "eq", "value": true}."""
    form = Form()
    editing.define(actor, form, args)
    return presenting.form_definition(form)


@forms.tool("update-form", label="Change a form", writes=True, idempotent=True)
@staff_only
def update_form(actor: Actor, args: UpdateForm) -> FormDefinition:
    """Change, publish or archive a form. Only what is sent changes, but steps replaces all the
    steps and fields, so send those that stay too. Submissions keep the version they answered."""
    form = locked_form(actor, args.id)
    if args.version not in (None, form.version):
        raise Conflict(f"Someone has changed this form meanwhile. It is at version {form.version}.")
    editing.define(actor, form, args)
    return presenting.form_definition(form)


@create_form.preview
def _who_gets_in(actor: Actor, args: CreateForm) -> Consequences:
    return Consequences(effects=_opened_to(args.status, args.access))


@update_form.preview
def _who_is_affected(actor: Actor, args: UpdateForm) -> Consequences:
    form, effects = access_form(actor, args.id), []
    status, access = args.status or form.status, args.access or form.access
    if (status, access) != (form.status, form.access):
        effects += _opened_to(status, access)
    if form.status == "published" and status != "published":
        effects.append("Nobody will be able to fill it in.")
    if args.steps and form.submission_count:
        effects.append("Existing submissions keep the questions that they answered.")
    return Consequences(effects=effects)


def _opened_to(status: str, access: str) -> list[str]:
    return [f"{WHO_CAN_FILL[access]} can fill it in."] if status == "published" else []


@staff_only
def save_settings(actor: Actor, args: UpdateForm, password: str) -> None:
    """`update-form` with a new password, which no tool takes: a conversation would keep it."""
    if password and len(password) not in PASSWORD_LENGTHS:
        raise Invalid.at("password", "A password needs from 8 to 200 characters.")
    hashed = hash_password(password) if password else None
    with transaction():
        update_form(actor, args)
        form = access_form(actor, args.id)
        if hashed:
            form.password_hash = hashed
            editing.change_secret(actor, form, "form.password_changed")
        elif form.access == "password" and not form.password_hash:
            raise Invalid.at("password", "Choose a password.")


@staff_only
@transaction()
def replace_link(actor: Actor, form_id: str) -> None:
    editing.change_secret(actor, locked_form(actor, form_id), "form.link_replaced")


@staff_only
@transaction()
def delete_form(actor: Actor, form_id: str) -> None:
    editing.remove(actor, locked_form(actor, form_id))
