"""The tool picker's form: the schema's inputs, with real ones for models, records and pages."""

import re
from contextlib import suppress
from typing import Any

from werkzeug.datastructures import MultiDict

from myapp.assistant.chat.toolbox import CustomTool, Toolbox, is_from_plugin, runs_unasked
from myapp.assistant.forms.schema import Pick, SchemaReader
from myapp.core.errors import DomainError
from myapp.core.registry import registry
from myapp.core.tools import AnyTool, Tool, run
from myapp.data import catalog
from myapp.data.access import reach_of, readable_models
from myapp.data.catalog import Model
from myapp.data.forms.values import ValuesForm
from myapp.data.operations.reads import get_record
from myapp.data.record_ids import split_record_id
from myapp.data.subjects import record_links
from myapp.data.types.base import OPERATOR_LABELS

_TAKE_A_RECORD = {"monark_get_record", "monark_update_record", "monark_delete_record"}
_TAKE_VALUES = {"monark_create_record", "monark_update_record"}
# By area: the tool that lists its things, and the labels of the arguments that name one.
_LISTS = {
    "wiki": (
        "wiki_list_pages",
        {"id": "Page", "parentId": "Under", "newParentId": "Under", "beforeId": "Before"},
    ),
    "automations": ("automation_list", {"id": "Automation"}),
    "events": ("list-all-events", {"id": "Event", "eventId": "Event"}),
    "forms": ("list-all-forms", {"id": "Form", "formId": "Form"}),
}
# Members' tools name a thing by its slug, and list only what is published.
_SLUG_LISTS = {
    "get-event": ("list-events", {"slug": "Event"}),
    "get-form": ("list-forms", {"slug": "Form"}),
    "submit-form": ("list-forms", {"slug": "Form"}),
}
TAKE_ANOTHER_ID = {"update-ticket-type", "get-submission"}
_MAX_OPTIONS = 100
# These only make sense to a program.
_LEFT_OUT = {"cursor", "count", "offset", "slug", "version"}


class ToolForm:
    def __init__(self, box: Toolbox, tool: AnyTool | CustomTool, sent: MultiDict[str, str]) -> None:
        self.tool, self._agent, self._sent = tool, box.agent, sent
        self._area = tool.area if isinstance(tool, Tool) and not is_from_plugin(tool) else ""
        self.runs_at_once = runs_unasked(tool)
        self.takes_record = tool.name in _TAKE_A_RECORD
        self.models = {model.key: model.name for model in readable_models(box.agent)}
        self.model = self._chosen_model()
        record_id = sent.get("arg.id", "") if self.takes_record else ""
        self.picked = {
            one: link.title for one, link in record_links(box.agent, [record_id]).items()
        }
        self.values = self._values_form()

        schema = tool.input_schema
        required = schema.get("required", ())
        own_inputs = {"id"} if self.takes_record else set()
        own_inputs |= {"data"} if tool.name in _TAKE_VALUES else set()
        own_inputs |= _LEFT_OUT - set(required) if self._area == "data" else {"cursor"}
        shown = {key: part for key, part in schema["properties"].items() if key not in own_inputs}
        reader = SchemaReader(sent, self._pick, self._fields())
        self.root = reader.group(schema | {"properties": shown})

    def arguments(self) -> dict[str, Any]:
        arguments = dict(self.root.value or {})
        if self.picked:
            arguments["id"] = next(iter(self.picked))
        if self.values is not None:
            arguments["data"] = self.values.edits
        return arguments

    def show(self, error: DomainError) -> None:
        if not error.fields:
            self.root.errors.append(error.message)
        for path, problem in error.fields.items():
            key = path.removeprefix("data.")
            if self.values is not None and key != path and key in self.values:
                self.values[key].errors = [problem]
            elif self.takes_record and path == "id":
                self.root.errors.append("Choose a record.")
            else:
                self.root.place(path, problem)

    def _chosen_model(self) -> Model | None:
        if self._area != "data":
            return None
        parts = split_record_id(self._sent.get("arg.id", ""))
        model = catalog.model_by_id(parts[0]) if parts else None
        model = model or catalog.models().get(self._sent.get("arg.key", ""))
        return model if model and model.key in self.models else None

    def _values_form(self) -> ValuesForm | None:
        if self.tool.name not in _TAKE_VALUES or not self.model:
            return None
        reach = reach_of(self._agent, self.model)
        if not self.takes_record:
            return ValuesForm(reach.fields, reach.context)
        if not self.picked:
            return None
        record = run(self._agent, get_record, {"id": next(iter(self.picked))})
        return ValuesForm(reach.fields, reach.context, record.data)

    def _fields(self) -> dict[str, str]:
        fields = reach_of(self._agent, self.model).fields if self.model else ()
        return {field.key: field.label for field in fields}

    def _pick(self, argument: str) -> Pick | None:
        if self._area == "data":
            names_model = argument == "key" and self.tool.name != "monark_create_model"
            if names_model or argument.endswith(".target"):
                return Pick("Model" if names_model else "Related model", self.models)
            if re.fullmatch(r"filter\.\d+\.op", argument):
                return Pick(
                    "Test", OPERATOR_LABELS | {"contains": "contains", "starts": "starts with"}
                )
            return Pick("Field", self._fields()) if argument.endswith(".field") else None
        name = self.tool.name
        listing, arguments = _SLUG_LISTS.get(name) or _LISTS.get(self._area, ("", {}))
        if argument in arguments and name not in TAKE_ANOTHER_ID:
            with suppress(DomainError):
                lister, key = registry().tool(listing), "slug" if name in _SLUG_LISTS else "id"
                most = {"limit": _MAX_OPTIONS} if "limit" in lister.input.model_fields else {}
                page = run(self._agent, lister, most).model_dump()
                if not page.get("nextCursor"):
                    titles = {one[key]: one.get("title") or one["name"] for one in page["items"]}
                    return Pick(arguments[argument], titles)
        return None
