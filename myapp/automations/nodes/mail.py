"""The step that sends mail. A person's address is looked up as it is sent, and never recorded."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flask import render_template
from pydantic import Field

from myapp.accounts import directory
from myapp.automations.language.filling import Filler
from myapp.automations.language.references import is_template
from myapp.automations.language.tables import spreadsheet
from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, StepFailed, as_list
from myapp.automations.nodes.messages import (
    LONG,
    MAX_RECIPIENTS,
    Text,
    as_read_by,
    people_named,
    recipients,
)
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.net.mail import MailError, send_mail
from myapp.core.schemas import Input
from myapp.core.util.emails import normalize_email
from myapp.core.util.markdown import render_markdown
from myapp.core.util.spreadsheets import MEDIA_TYPES, csv_chunks, xlsx_chunks

MAX_FILE_BYTES = 10 * 2**20


class Letter(Input):
    to: list[str] = Field(
        min_length=1,
        max_length=MAX_RECIPIENTS,
        description="Addresses, or people, such as {{ trigger.record.data.owner }}.",
    )
    subject: Text = Field(max_length=1000)
    body: Text = Field(
        max_length=2**20,
        description="Markdown. {{ steps.find.items | table }} makes a table.",
        json_schema_extra=LONG,
    )
    rows: Any = Field(
        default=None, description="A list to attach as a file, such as {{ steps.find.items }}."
    )
    file_name: str = Field(
        default="result.xlsx",
        pattern=r"^[^/\\\r\n]{1,100}\.(csv|xlsx)$",
        description="It ends in .xlsx or .csv.",
    )


class Email(NodeType):
    name, label, icon, group = "email", "Send an email", "envelope", "Messages"
    description = "Sends mail through the workspace's mail server."
    config = Letter
    synonyms = {"recipients": "to", "text": "body", "message": "body", "attach": "rows"}
    outputs = ("to", "refused")
    slow = irreversible = True

    def fill(self, call: Call) -> dict[str, Any]:
        filler, template = call.filler, call.template
        filler.reader.names_zone = True
        filled = {name: filler.message(template[name]) for name in ("subject", "body")}
        if template.get("rows"):
            if not isinstance(rows := filler.fill(template["rows"]), list):
                raise Invalid.at("rows", f"{quoted(as_text(rows))} is not a list.")
            filled["rows"] = f"{len(rows):,} rows"
        if "fileName" in template:
            filled["fileName"] = filler.text(as_text(template["fileName"]))
        return {"to": recipients(call), **filled}

    def run(self, call: Call, config: Letter) -> dict[str, list[str]]:
        """People get a message each, which shows their address to no other recipient."""
        addresses, people = _sorted_out(call.actor, config.to)
        refused: list[str] = []
        failure = MailError("Its recipient has been deactivated.")
        for user_id in [None] * bool(addresses) + people:
            person = directory.people()[user_id] if user_id else None
            if person and not person.active:
                refused.append(person.id)
                continue
            filler = as_read_by(call, user_id or call.actor.me)
            key = f"{call.key}.{user_id}" if user_id else call.key
            try:
                left = _send(call, filler, config, [person.email] if person else addresses, key)
            except MailError as error:
                if error.retryable:
                    raise StepFailed(error.message, retryable=True) from None
                failure, left = error, [user_id] if user_id else addresses
            refused += left
        if not (sent := [one for one in (*addresses, *people) if one not in refused]):
            raise StepFailed(failure.message)
        return {"to": sent, "refused": refused}

    def remark(self, output: Any) -> str | None:
        return "did not reach all of its recipients" if output["refused"] else None

    def faults(self, actor: Actor, config: Config) -> Faults:
        known = [as_text(one) for one in as_list(config.get("to")) if not is_template(one)]
        try:
            _sorted_out(replace(actor, permissions=frozenset()), known)
        except Invalid as error:
            yield from error.fields.items()

    def summary(self, config: Config) -> str:
        return ", ".join(_names(config))

    def contacts(self, config: Config) -> list[str]:
        return [
            f"Sends email to {one}{', an address taken from the run’s data' * is_template(one)}."
            for one in _names(config)
        ]


def _names(config: Config) -> Iterator[str]:
    people = directory.people()
    for name in map(as_text, as_list(config.get("to"))):
        yield people[name].name if name in people else name


def _sorted_out(actor: Actor, names: list[str]) -> tuple[list[str], list[str]]:
    """The addresses, and the ids of the people."""
    addresses, people = list[str](), list[str]()
    for name in names:
        if "@" not in name[1:]:
            with suppress(Invalid):
                people += people_named(actor, [name])
                continue
        try:
            addresses.append(normalize_email(name))
        except ValueError:
            problem = f"{quoted(name)} is not an email address, nor one person's full name."
            raise Invalid.at("to", problem) from None
    return addresses, list(dict.fromkeys(people))


def _send(call: Call, filler: Filler, config: Letter, to: list[str], key: str) -> list[str]:
    subject, body = call.template["subject"], call.template["body"]
    html = render_markdown(filler.message(body, markdown=True))
    return send_mail(
        to,
        filler.message(subject),
        filler.message(body).strip(),
        message_id=key,
        html=render_template("automations/mail.html", body=html),
        files={config.file_name: _file(call, filler, config.file_name)} if config.rows else None,
    )


def _file(call: Call, filler: Filler, name: str) -> tuple[str, bytes]:
    kind = name.rpartition(".")[2]
    header, rows = spreadsheet(filler.reader, filler.find(call.template["rows"]).items)
    content = b"".join(xlsx_chunks(header, rows) if kind == "xlsx" else csv_chunks(header, rows))
    if len(content) > MAX_FILE_BYTES:
        raise TooLarge(f"An attached file may be at most {MAX_FILE_BYTES // 2**20} MB.")
    return MEDIA_TYPES[kind], content
