"""The sample company's name and staff."""

from dataclasses import dataclass

from myapp.accounts.actors import actor_for, host_actor
from myapp.accounts.operations.users import add_user
from myapp.accounts.schemas import NewUser
from myapp.core.actor import Actor
from myapp.core.preferences import ORGANIZATION_NAME

ADMIN_EMAIL = "admin@example.com"


@dataclass(frozen=True)
class Team:
    """User ids. Ask for an actor when it is needed, since seeding adds permissions."""

    admin: str
    sales: str
    roaster: str
    accountant: str

    def as_person(self, user_id: str) -> Actor:
        return actor_for(user_id, "web")


def found_company() -> Team:
    ORGANIZATION_NAME.set("Sample Coffee Co.")

    def hire(email: str, name: str, role: str) -> str:
        return add_user(host_actor(), NewUser(email=email, name=name, roles=[role])).id

    return Team(
        admin=hire(ADMIN_EMAIL, "Demo Admin", "admin"),
        sales=hire("sales@example.com", "Demo Sales", "member"),
        roaster=hire("roaster@example.com", "Demo Roaster", "member"),
        accountant=hire("accountant@example.com", "Demo Accountant", "viewer"),
    )
