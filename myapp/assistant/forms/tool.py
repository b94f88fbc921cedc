"""The tool picker's form: the schema's inputs, with real ones for models, records and pages."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from werkzeug.datastructures import MultiDict

from myapp.assistant.chat.toolbox import CustomTool, Toolbox, runs_unasked
from myapp.assistant.forms.picks import source_for
from myapp.assistant.forms.schema import Pick, RecordPick, SchemaReader
from myapp.automations.access import access_automation
from myapp.automations.editor.payloads import sample_records
from myapp.changes.proposals import is_from_plugin
from myapp.core.errors import DomainError, Invalid
from myapp.core.tools import AnyTool, Tool, run
from myapp.data import catalog
from myapp.data.access import access_to, readable_models
from myapp.data.catalog import Model
from myapp.data.forms.values import ValuesForm
from myapp.data.operations.reads import get_record
from myapp.data.record_ids import split_record_id
from myapp.data.subjects import record_links
from myapp.data.types.base import OPERATOR_LABELS

_TAKE_A_RECORD = {"monark_get_record", "monark_update_record", "monark_delete_record"}
_TAKE_VALUES = {"monark_create_record", "monark_update_record"}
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
        self.picked = self._titles([record_id])
        self.values = self._values_form()

        schema = tool.input_schema
        own_inputs = {"id"} if self.takes_record else set()
        own_inputs |= {"data"} if tool.name in _TAKE_VALUES else set()
        shown = {key: part for key, part in schema["properties"].items() if key not in own_inputs}
        left_out = _LEFT_OUT if self._area == "data" else {"cursor"}
        reader = SchemaReader(sent, self._pick, self._fields(), left_out)
        self.root = reader.group(schema | {"properties": shown})

    def arguments(self) -> dict[str, Any]:
        arguments = dict(self.root.value or {})
        if self.picked:
            arguments["id"] = next(iter(self.picked))
        if self.values is not None:
            if unclear := self.values.unclear:
                raise Invalid.of({f"data.{key}": problem for key, problem in unclear.items()})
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
        access = access_to(self._agent, self.model)
        if not self.takes_record:
            return ValuesForm(access.fields, access.context)
        if not self.picked:
            return None
        record = run(self._agent, get_record, {"id": next(iter(self.picked))})
        return ValuesForm(access.fields, access.context, record.data)

    def _fields(self) -> dict[str, str]:
        fields = access_to(self._agent, self.model).fields if self.model else ()
        return {field.key: field.label for field in fields}

    def _pick(self, argument: str) -> Pick | RecordPick | None:
        if self._area == "data" and (pick := self._pick_in_model(argument)):
            return pick
        with suppress(DomainError):
            if (self.tool.name, argument) == ("automation_test", "recordId"):
                return self._records_to_test_with()
            source = source_for(self._area, self.tool.name, argument)
            return source.pick(self._agent) if source else None
        return None

    def _pick_in_model(self, argument: str) -> Pick | RecordPick | None:
        if argument == "key" and self.tool.name != "monark_create_model":
            return Pick("Model", self.models, reshapes=True)
        if argument.endswith(".target"):
            return Pick("Related model", self.models)
        if re.fullmatch(r"filter\.\d+\.op", argument):
            return Pick("Test", OPERATOR_LABELS | {"contains": "contains", "starts": "starts with"})
        if re.fullmatch(r"update\.\d+\.id|delete", argument):
            label = "Delete" if argument == "delete" else "Record"
            return RecordPick(label, self.model.id, self._titles) if self.model else Pick(label, {})
        return Pick("Field", self._fields()) if argument.endswith(".field") else None

    def _titles(self, ids: Sequence[str]) -> dict[str, str]:
        return {one: link.title for one, link in record_links(self._agent, ids).items()}

    def _records_to_test_with(self) -> Pick:
        chosen = self._sent.get("arg.id")
        records = (
            sample_records(self._agent, access_automation(chosen).trigger, "") if chosen else []
        )
        return Pick("Record", {record["id"]: record["title"] for record in records or ()})
