from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from myapp.core.emails import normalize_email
from myapp.core.schemas import Input

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Email = Annotated[str, AfterValidator(normalize_email), AfterValidator(str.lower)]
Password = Annotated[str, Field(min_length=8, max_length=1024)]


class NewUser(Input):
    email: Email
    name: Name | None = None
    roles: list[str] = ["member"]
    password: Password | None = None


class SetRole(Input):
    key: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]{0,39}$")]
    name: Name | None = None
    permissions: list[str] = []


class NewToken(Input):
    name: Name = "API token"
    scopes: list[str] = []
    expires_at: datetime | None = None
