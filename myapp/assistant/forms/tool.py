"""The tool picker's form: the schema's inputs, with real ones for models, records and pages."""

import re
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from werkzeug.datastructures import MultiDict

from myapp.assistant.chat.toolbox import CustomTool, Toolbox, runs_unasked
from myapp.assistant.forms.picks import source_for
from myapp.assistant.forms.typed import arguments_of
from myapp.automations.access import access_automation
from myapp.automations.editor.payloads import sample_records
from myapp.automations.operations.runs import reusable_runs
from myapp.changes.proposals import is_from_plugin
from myapp.core.errors import DomainError, Invalid
from myapp.core.json_schema import Schema
from myapp.core.tools import AnyTool, Tool, run
from myapp.core.util.wording import for_people
from myapp.core.web.schema_form import choosing, widget_for
from myapp.data import catalog
from myapp.data.access import access_to, readable_models
from myapp.data.catalog import Model
from myapp.data.forms.tool_schema import add_fields, paths_for
from myapp.data.forms.values import ValuesForm
from myapp.data.operations.reads import get_record
from myapp.data.personal_choices import may_fill_in
from myapp.data.record_ids import split_record_id
from myapp.data.subjects import record_links
from myapp.data.types.base import Field
from myapp.wiki.permissions import READ as READ_WIKI
from myapp.wiki.subjects import page_links

TAKE_A_RECORD_OR_PAGE = {"monark_list_comments", "monark_add_comment"}
# In place of a model's key, which it cannot be mistaken for.
_WIKI = "/wiki"
_TAKE_A_RECORD = {
    "monark_get_record",
    "monark_update_record",
    "monark_delete_record",
    "monark_get_history",
    *TAKE_A_RECORD_OR_PAGE,
}
_MERGE = "monark_merge_records"
_RECORD_TITLES = {"update.id": "Record", "delete": "Delete", "keep": "Keep", "merge": "Duplicates"}
_TAKE_VALUES = {"monark_create_record", "monark_update_record"}
# These only make sense to a program.
_LEFT_OUT = {"cursor", "count", "offset", "replyTo", "slug", "version"}
_LONG_TEXTS = {"append", "find", "replace", "description", "content", "body", "text"}


class Fault(NamedTuple):
    path: str
    message: str


class ToolForm:
    def __init__(self, box: Toolbox, tool: AnyTool | CustomTool, sent: MultiDict[str, str]) -> None:
        self.tool, self._agent, self._person, self._sent = tool, box.agent, box.person, sent
        self._area = tool.area if isinstance(tool, Tool) and not is_from_plugin(tool) else ""
        self.runs_at_once = runs_unasked(tool)
        self.takes_record = tool.name in _TAKE_A_RECORD
        self.models = {model.key: model.name for model in readable_models(box.agent)}
        self.model = self._chosen_model()
        record_id = sent.get("arg.id", "") if self.takes_record else ""
        self.takes_page = tool.name in TAKE_A_RECORD_OR_PAGE and box.agent.can(READ_WIKI)
        self.is_on_page = self.takes_page and (
            record_id.startswith("pag_") or sent.get("arg.key") == _WIKI
        )
        self.picked = (
            {one: link.title for one, link in page_links(box.agent, [record_id]).items()}
            if self.is_on_page
            else self._titles([record_id])
        )
        self._fields = self._usable_fields()
        self.values = self._values_form()
        # Beside an input, and about the form as a whole.
        self.faults: list[Fault] = []
        self.errors: list[str] = []

        schema, action = self._schema(), sent.get("do", "")
        blank = widget_for(schema, {}, "arg", required=True)
        typed = blank.read(sent, action.removeprefix("remove_row:"))
        self.root = widget_for(schema, typed, "arg", required=True)

    @property
    def withheld(self) -> list[Field]:
        """What the person may fill in on the model's own page, but not through this assistant."""
        if self.values is None or self.model is None:
            return []
        person = access_to(self._person, self.model)
        return [field for field in person.changeable_fields if field not in self._fields]

    @property
    def needs_own_page(self) -> bool:
        """Whether a new record requires one of those, so that it cannot be made here at all."""
        required = (field.required and field.default is None for field in self.withheld)
        return not self.takes_record and any(required)

    def arguments(self) -> dict[str, Any]:
        fields = {field.key: field for field in self._fields}
        arguments: dict[str, Any] = arguments_of(self.root, self._agent.formats, fields, {})
        if self.tool.name == _MERGE:
            arguments.pop("key", None)
        if self.picked:
            arguments["id"] = next(iter(self.picked))
        if self.values is not None:
            if unclear := self.values.unclear:
                raise Invalid.of({f"data.{key}": problem for key, problem in unclear.items()})
            arguments["data"] = self.values.edits
        return arguments

    def show(self, error: DomainError) -> None:
        if not error.fields:
            self.errors.append(error.for_people())
        inputs = self.root.paths()
        for path, problem in error.fields.items():
            key = path.removeprefix("data.")
            # A filter's problem is named like `filter.0 (amount)`.
            within = [one for one in inputs if one and re.match(rf"{re.escape(one)}\b", path)]
            if self.values is not None and key != path and key in self.values:
                self.values[key].errors = [for_people(problem)]
            elif self.takes_record and path == "id":
                self.errors.append("Choose a page." if self.is_on_page else "Choose a record.")
            elif within:
                self.faults.append(Fault(max(within, key=len), problem))
            else:
                self.errors.append(for_people(f"{path}: {problem}"))

    def _chosen_model(self) -> Model | None:
        if self._area != "data":
            return None
        parts = split_record_id(self._sent.get("arg.id", ""))
        model = catalog.model_by_id(parts[0]) if parts else None
        model = model or catalog.models().get(self._sent.get("arg.key", ""))
        return model if model and model.key in self.models else None

    def _usable_fields(self) -> Sequence[Field]:
        """A new record also takes personal values, which the assistant could not read back."""
        if self.model and self.tool.name == "monark_create_record":
            return [field for field in self.model.fields if may_fill_in(self._agent, field)]
        return access_to(self._agent, self.model).fields if self.model else ()

    def _values_form(self) -> ValuesForm | None:
        if self.tool.name not in _TAKE_VALUES or not self.model:
            return None
        access = access_to(self._agent, self.model)
        fields = list(filter(access.may_change, self._fields))
        if not self.takes_record:
            return ValuesForm(fields, access.context)
        if not self.picked:
            return None
        record = run(self._agent, get_record, {"id": next(iter(self.picked))})
        return ValuesForm(fields, access.context, record.data)

    def _schema(self) -> Schema:
        schema = deepcopy(self.tool.input_schema)
        if self.takes_record:
            del schema["properties"]["id"]
        if self.tool.name in _TAKE_VALUES:
            del schema["properties"]["data"]
        if self.tool.name == _MERGE:  # Records are picked within a model.
            schema["properties"] = {"key": {"type": "string"}, **schema["properties"]}
            schema["required"] = ["key", *schema["required"]]
        if self._area == "data":
            add_fields(
                self._agent, schema, self._fields, paths_for(self._agent, self.model, schema)
            )
        self._suit_to_people(schema, "")
        return schema

    def _suit_to_people(self, schema: Schema, prefix: str) -> None:
        """What is required comes first, and a thing is picked by its name, never typed by id."""
        required = schema.get("required", ())
        left_out = _LEFT_OUT if self._area == "data" else {"cursor"}
        ordered = sorted(schema["properties"].items(), key=lambda pair: pair[0] not in required)
        parts = {key: part for key, part in ordered if key in required or key not in left_out}
        schema["properties"] = parts
        for key, part in parts.items():
            item = part.get("items", part)
            if pick := self._pick(prefix + key):
                parts[key] = {"type": part["type"], **pick}
            elif item.get("properties") and not (key == "data" and self._fields):
                self._suit_to_people(item, f"{prefix}{key}.")
            elif key in _LONG_TEXTS and part["type"] == "string" and "enum" not in part:
                part["format"] = "multiline"

    def _pick(self, argument: str) -> Schema | None:
        """`argument` is a path without the numbers of rows."""
        if self._area == "data" and (pick := self._pick_in_model(argument)):
            return pick
        with suppress(DomainError):
            if (self.tool.name, argument) == ("automation_test", "recordId"):
                return self._records_to_test_with()
            if (self.tool.name, argument) == ("automation_test", "runId"):
                return self._runs_to_test_with()
            source = source_for(self._area, self.tool.name, argument)
            return source.pick(self._agent) if source else None
        return None

    def _pick_in_model(self, argument: str) -> Schema | None:
        if argument == "key" and self.tool.name != "monark_create_model":
            return choosing(self.models, title="Model", reshapes=True)
        if argument.endswith(".target"):
            return choosing(self.models, title="Related model")
        if title := _RECORD_TITLES.get(argument):
            if self.model is None:
                return choosing({}, title=title, type="string")
            return {"title": title, "searchAt": self.model.path, "titles": self._titles}
        if argument.rpartition(".")[2] == "field" and self.tool.name != "monark_add_field":
            return choosing({one.key: one.label for one in self._fields}, default="Field")
        return None

    def _titles(self, ids: Sequence[str]) -> dict[str, str]:
        return {one: link.title for one, link in record_links(self._agent, ids).items()}

    def _runs_to_test_with(self) -> Schema:
        chosen, moment = self._sent.get("arg.id"), self._agent.formats.moment
        runs = reusable_runs(self._agent, chosen) if chosen else ()
        labels = {one.id: f"{moment(one.created_at)} · {one.status}" for one in runs}
        return choosing(labels, title="With the payload of")

    def _records_to_test_with(self) -> Schema:
        agent, chosen = self._agent, self._sent.get("arg.id")
        records = (
            sample_records(agent, access_automation(agent, chosen).trigger, "") if chosen else []
        )
        return choosing({one["id"]: one["title"] for one in records or ()}, title="Record")
