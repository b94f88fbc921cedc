from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from myapp.core.schemas import Input, PageArguments

MAX_MESSAGE = 32_000
MAX_FILES = 10

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Addressed(Input):
    """To a conversation, or else to an assistant in a new one."""

    conversation_id: str | None = None
    assistant: str | None = None


class NewMessage(Addressed):
    content: str
    # Ids from `POST /chat/files`.
    files: list[str] = Field(default=[], max_length=MAX_FILES)
    # The page on screen, as `{subject, path}`, or as either of the two alone.
    context: Any = None


class Choice(Input):
    id: str
    # Of the card that the user saw. Without it, the one last sent for this call is meant.
    fingerprint: str | None = None


class Choices(Input):
    calls: list[Choice] = Field(min_length=1, max_length=200)


class ListConversations(PageArguments):
    search: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = ""


class Rename(Input):
    title: Name


class AssistantSettings(Input):
    name: Name
    instructions: Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000)] = ""
    model: Line = ""
    roles: list[str] | None = None
    areas: list[str] | None = None
    opt_ins: list[str] = []
    servers: list[str] = []
    plugins: list[str] = []


class ServerAddress(Input):
    url: Line
    header_name: Line = ""
    # Empty keeps the one that is stored.
    header_value: Annotated[str, StringConstraints(strip_whitespace=True, max_length=8000)] = ""


class NewServer(ServerAddress):
    name: Name
    # Keys of assistants.
    grants: list[str] = []


class OwnClient(Input):
    """For an authorization server that does not register apps itself."""

    client_id: Line = ""
    client_secret: Line = ""


class Connection(Input):
    provider: str
    base_url: Line = ""
    # Empty keeps the one that is stored.
    key: Line = ""
    forget_key: bool = False
    # Empty goes by the address.
    api: Literal["", "responses", "chat"] = ""
    compact: bool = False


class ModelSettings(Connection):
    name: Name
