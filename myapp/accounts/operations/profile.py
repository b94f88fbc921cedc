from myapp.accounts.access import user_by_id
from myapp.accounts.operations.users import logged_values, record_update
from myapp.accounts.schemas import Profile
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.guards import in_session


@in_session
@transaction()
def change_profile(actor: Actor, args: Profile) -> None:
    user = user_by_id(actor.me)
    before = logged_values(user)
    user.name, user.timezone = args.name, args.timezone
    user.number_format, user.date_format = args.number_format, args.date_format
    record_update(actor, user, before)
