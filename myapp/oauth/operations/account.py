"""The tools of the `account` area."""

from myapp.accounts import directory
from myapp.accounts.permissions import READ_PROFILE
from myapp.core.actor import Actor
from myapp.core.db.paging import count, paginate
from myapp.core.guards import requires
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.schemas import NoArguments, Page, PageArguments
from myapp.core.web.urls import absolute_url
from myapp.oauth.area import oauth
from myapp.oauth.models import Grant
from myapp.oauth.operations.grants import live_grants
from myapp.oauth.permissions import READ_APPS
from myapp.oauth.schemas import ConnectedApp, MyProfile


@oauth.tool("get-my-profile", label="Look at your profile", area="account")
@requires(READ_PROFILE)
def get_my_profile(actor: Actor, args: NoArguments) -> MyProfile:
    """The signed-in user's own name, email, time zone and roles."""
    return MyProfile(
        id=actor.me,
        name=actor.name,
        email=directory.people()[actor.me].email,
        timezone=actor.timezone,
        roles=[role.key for role in actor.roles],
        organization=ORGANIZATION_NAME.get(),
        url=absolute_url("/account"),
    )


@oauth.tool("my-oauth-applications", label="List your connected apps", area="account")
@requires(READ_APPS)
def my_oauth_applications(actor: Actor, args: PageArguments) -> Page[ConnectedApp]:
    """The apps that the signed-in user has connected, with their scopes. Revoke one at its url."""
    mine = live_grants().filter_by(user_id=actor.me)
    found = paginate(mine, args, Grant.id)
    apps = [
        ConnectedApp(
            id=grant.id,
            name=grant.application.name,
            client_id=grant.application.client_id,
            scopes=grant.scopes,
            connected_at=grant.created_at,
            last_used_at=grant.last_used_at,
            url=absolute_url("/account/apps"),
        )
        for grant in found.rows
    ]
    return Page[ConnectedApp](items=apps, next_cursor=found.next_cursor, total=count(mine))
