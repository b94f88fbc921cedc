"""The tools, resources and prompts that the MCP conformance suite expects a server to have."""

import io
import wave
from typing import Annotated

from pydantic import Field

from myapp.core.area import Area
from myapp.core.errors import Invalid
from myapp.core.guards import signed_in
from myapp.core.resources import Attachment, WithAttachments
from myapp.core.schemas import Input, NoArguments, Ok

fixtures = Area("fixtures", __name__, title="Conformance fixtures", mcp="default")


def _silence():
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
    return sound.getvalue()


IMAGE = Attachment("test://image", "image/x-portable-bitmap", b"P1 1 1 1")
AUDIO = Attachment("test://audio", "audio/wav", _silence())
DOCUMENT = Attachment("test://embedded-resource", "text/plain", "An embedded resource.")


def _tool_attaching(name, *attachments):
    @fixtures.tool(name, label="Return some content")
    @signed_in
    def attach(actor, args: NoArguments) -> WithAttachments:
        return WithAttachments(attachments=list(attachments))


_tool_attaching("test_simple_text")
_tool_attaching("test_image_content", IMAGE)
_tool_attaching("test_audio_content", AUDIO)
_tool_attaching("test_embedded_resource", DOCUMENT)
_tool_attaching("test_multiple_content_types", IMAGE, DOCUMENT)
_tool_attaching("test_logging_tool")
_tool_attaching("test_streaming_elicitation")


@fixtures.tool("test_error_handling", label="Fail")
@signed_in
def fail(actor, args: NoArguments) -> Ok:
    raise Invalid("This tool always fails.")


class Routed(Input):
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]


@fixtures.tool("test_custom_headers", label="Take an argument that a header mirrors")
@signed_in
def routed(actor, args: Routed) -> Ok:
    return Ok()


class ById(Input):
    id: str


@fixtures.resource("test://static-text", label="Text", mime_type="text/plain")
@signed_in
def text(actor, args: NoArguments):
    return "Some text."


@fixtures.resource("test://static-binary", label="Image", mime_type=IMAGE.mime_type)
@signed_in
def binary(actor, args: NoArguments):
    return IMAGE.body


@fixtures.resource("test://template/{id}/data", label="By id", mime_type="text/plain")
@signed_in
def by_id(actor, args: ById):
    return f"Data for {args.id}"


class TwoArguments(Input):
    arg1: str
    arg2: str


class ByUri(Input):
    resource_uri: str


@fixtures.prompt("test_simple_prompt", label="Plain")
@signed_in
def plain(actor, args: NoArguments):
    return "A prompt."


@fixtures.prompt("test_prompt_with_arguments", label="With arguments")
@signed_in
def with_arguments(actor, args: TwoArguments):
    return f"{args.arg1} and {args.arg2}"


@fixtures.prompt("test_prompt_with_embedded_resource", label="With a resource")
@signed_in
def with_resource(actor, args: ByUri):
    return [Attachment(args.resource_uri, "text/plain", "Embedded."), "Read this."]


@fixtures.prompt("test_prompt_with_image", label="With an image")
@signed_in
def with_image(actor, args: NoArguments):
    return [IMAGE, "Describe this."]
