"""The webhook trigger, and the step that answers its caller."""

import re
from typing import Any, Literal

from pydantic import Field

from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, as_list
from myapp.automations.nodes.triggers import Trigger
from myapp.core.actor import Actor
from myapp.core.errors import quoted
from myapp.core.schemas import Input

WEBHOOK, REPLY = "trigger.webhook", "reply"

_CREDENTIAL = re.compile(
    r"authoriz|authentic|auth\b|cookie|token|secret|signature|hmac|passw|credential|session|jwt"
    r"|(?<!idempotency-)key",
    re.IGNORECASE,
)


class WebhookConfig(Input):
    signature: Literal["github", "stripe", "slack"] | None = Field(
        default=None, description="Check this sender's signature, in place of a secret of ours."
    )
    headers: list[str] = Field(
        default=[],
        max_length=20,
        description="Those to keep, such as X-GitHub-Event. Steps name them in lower case.",
    )
    delivery_header: str = Field(
        default="Idempotency-Key",
        max_length=100,
        description="Calls with the same value in it run once. Signed ones have their sender's own id.",
    )


class Webhook(Trigger):
    name, label, icon = WEBHOOK, "On a webhook", "box-arrow-in-down-right"
    description = "Runs when another service posts to its address with its secret or signature."
    config = WebhookConfig
    outputs = ("body", "query")

    def outputs_of(self, config: Config) -> list[str]:
        names = (as_text(name).strip().lower() for name in as_list(config.get("headers")))
        return [*self.outputs, *(f"headers.{name}" for name in names)]

    def faults(self, actor: Actor, config: Config) -> Faults:
        for name in map(as_text, as_list(config.get("headers"))):
            if _CREDENTIAL.search(name):
                yield "headers", f"{quoted(name)} may hold a credential, which runs never keep."


class Answer(Input):
    status: int = Field(default=200, ge=200, le=599)
    body: Any = Field(
        default=None,
        description="An object is sent as JSON, and text as plain text.",
        json_schema_extra={"type": "object"},
    )


class Reply(NodeType):
    name, label, icon, group = REPLY, "Answer the webhook", "reply", "Outside"
    description = (
        "Gives the webhook's caller its answer. The run goes on, and only the first counts."
    )
    config = Answer
    outputs = ("status", "body")
    irreversible = True

    def run(self, call: Call, config: Answer) -> dict[str, Any]:
        return {"status": config.status, "body": config.body}

    def summary(self, config: Config) -> str:
        return as_text(config.get("body"))

    def contacts(self, config: Config) -> list[str]:
        return ["Sends an answer to whoever called its webhook."]
