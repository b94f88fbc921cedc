"""The admin's page on how people sign in."""

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory, policy
from myapp.accounts.access import second_factor_of
from myapp.accounts.area import account
from myapp.accounts.forms import ProviderForm, SecondFactorRuleForm
from myapp.accounts.operations import policy as operations
from myapp.accounts.operations.single_sign_on import CALLBACK_PATH, identity_of
from myapp.accounts.schemas import SetProvider
from myapp.core.actor import Actor
from myapp.core.guards import admins_only
from myapp.core.web.urls import absolute_url


@account.route("/admin/sign-in", methods=["GET", "POST"])
@admins_only
def sign_in_policy(actor: Actor) -> ResponseReturnValue:
    form = _provider_form()
    if form.validate_on_submit():
        with form.showing_refusals():
            operations.set_provider(actor, SetProvider.parse(form.data))
            return _back("Saved.")
    return _page(actor, form, _rule_form(formdata=None))


@account.post("/admin/sign-in/remove")
@admins_only
def remove_provider(actor: Actor) -> ResponseReturnValue:
    operations.remove_provider(actor)
    return _back("Single sign-on is removed.")


@account.post("/admin/sign-in/second-factor")
@admins_only
def set_second_factor_rule(actor: Actor) -> ResponseReturnValue:
    form = _rule_form()
    if not form.validate():
        return _page(actor, _provider_form(formdata=None), form)
    if operations.set_second_factor_rule(actor, form.rule.data):
        return _back("Saved. Whoever has no second factor is signed out, and adds one to return.")
    return _back("Saved.")


def _provider_form(**options: object) -> ProviderForm:
    provider = policy.provider()
    return ProviderForm(data=_as_typed(provider) if provider else None, **options)


def _rule_form(**options: object) -> SecondFactorRuleForm:
    return SecondFactorRuleForm(rule=policy.SECOND_FACTOR_RULE.get(), **options)


def _page(actor: Actor, form: ProviderForm, rule: SecondFactorRuleForm) -> ResponseReturnValue:
    page = render_template(
        "accounts/policy.html",
        form=form,
        rule_form=rule,
        provider=policy.provider(),
        redirect_uri=absolute_url(CALLBACK_PATH),
        linked=identity_of(actor.me) is not None,
        lacking=operations.count_without_second_factor(actor),
        has_own=second_factor_of(actor.me) is not None,
    )
    return page, max(form.response_status, rule.response_status)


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
