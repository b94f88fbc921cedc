"""The admin's page on how people sign in."""

from flask import flash, redirect, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory, policy
from myapp.accounts.access import second_factor_of
from myapp.accounts.area import account
from myapp.accounts.forms import ProviderForm, SecondFactorRuleForm
from myapp.accounts.operations import policy as operations
from myapp.accounts.operations.single_sign_on import CALLBACK_PATH, identity_of
from myapp.accounts.schemas import SetProvider
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.guards import admins_only
from myapp.core.web.urls import absolute_url


@account.route("/admin/sign-in", methods=["GET", "POST"])
@admins_only
def sign_in_policy(actor: Actor) -> ResponseReturnValue:
    provider = policy.provider()
    form = ProviderForm(data=_as_typed(provider) if provider else None)
    if form.validate_on_submit():
        with form.showing_refusals():
            operations.set_provider(actor, SetProvider.parse(form.data))
            return _back("Saved.")
    return form.render(
        "accounts/policy.html",
        rule_form=SecondFactorRuleForm(formdata=None, rule=policy.SECOND_FACTOR_RULE.get()),
        provider=provider,
        redirect_uri=absolute_url(CALLBACK_PATH),
        linked=identity_of(actor.me) is not None,
        lacking=operations.count_without_second_factor(actor),
        has_own=second_factor_of(actor.me) is not None,
    )


@account.post("/admin/sign-in/remove")
@admins_only
def remove_provider(actor: Actor) -> ResponseReturnValue:
    operations.remove_provider(actor)
    return _back("Single sign-on is removed.")


@account.post("/admin/sign-in/second-factor")
@admins_only
def set_second_factor_rule(actor: Actor) -> ResponseReturnValue:
    form = SecondFactorRuleForm()
    if not form.validate():
        raise Invalid("Choose who needs a second factor.")
    if operations.set_second_factor_rule(actor, form.rule.data):
        return _back("Saved. Whoever has no second factor is signed out, and adds one to return.")
    return _back("Saved.")


def _as_typed(provider: policy.Provider) -> dict[str, object]:
    role = directory.roles().get(provider.join_role_id)
    return vars(provider) | {
        "client_secret": "",
        "join_domains": ", ".join(provider.join_domains),
        "join_role": role.key if role else "viewer",
    }


def _back(message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".sign_in_policy"))
