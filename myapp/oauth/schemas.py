import unicodedata
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from myapp.core.schemas import Input, Output
from myapp.oauth.addresses import checked_redirect_uri

MAX_NAME_LENGTH = 80


def _plain_name(name: str) -> str:
    """One short line, without the invisible characters that could reorder a page's words."""
    visible = (each for each in " ".join(name.split()) if unicodedata.category(each)[0] != "C")
    return "".join(visible)[:MAX_NAME_LENGTH].strip() or "Unnamed app"


AppName = Annotated[str, Field(max_length=1000), AfterValidator(_plain_name)]
RedirectUris = Annotated[
    list[Annotated[str, AfterValidator(checked_redirect_uri)]], Field(min_length=1, max_length=20)
]


class ApplicationDetails(Input):
    name: AppName
    redirect_uris: RedirectUris


class ClientMetadata(Input):
    """What a client says of itself, in the names of RFC 7591. We ignore whatever we do not use."""

    model_config = ConfigDict(alias_generator=None, extra="ignore")

    client_name: AppName = "Unnamed app"
    redirect_uris: RedirectUris
    grant_types: list[str] = ["authorization_code"]
    response_types: list[str] = ["code"]
    token_endpoint_auth_method: str | None = None


class ClientDocument(ClientMetadata):
    client_id: str
    client_name: AppName
    token_endpoint_auth_methods_supported: list[str] = []


class ConnectedApp(Output):
    id: str
    name: str
    client_id: str
    scopes: list[str]
    connected_at: datetime
    last_used_at: datetime | None
    url: str


class MyProfile(Output):
    id: str
    name: str
    email: str
    timezone: str
    roles: list[str]
    organization: str
    url: str
