"""An expression that is kept as text, such as an automation's `where`, after an edit of a field."""

from myapp.data.catalog import Model
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.paths import Followed, follow_named
from myapp.data.formulas.references import spelled
from myapp.data.formulas.syntax import Node, parse
from myapp.data.query.paths import reverse_hops


def follow_expression(edit: FieldEdit, model: Model, text: str) -> Followed | None:
    """Its `name` is the text afterwards. It raises `ExpressionError` for text that is none."""
    nodes = list(parse(text).walk())
    names = [node for node in nodes if node.steps]
    found = {node: one for node in names if (one := _followed(edit, model, node, names))}
    if not found:
        return None
    changes = {
        node: ".".join(map(spelled, followed.name.split(".")))
        for node, followed in found.items()
        if followed.name != ".".join(node.steps)
    }
    for call in nodes:
        if any(one in found and found[one].ends_in_field for one in call.arguments):
            for word in call.arguments:
                if word.form == "text" and (choice := edit.choice(word.text)) != word.text:
                    changes[word] = "'{}'".format(choice.replace("'", "''"))
    for node in sorted(changes, key=lambda one: -one.start):
        text = text[: node.start] + changes[node] + text[node.end :]
    return Followed(text, True, any(followed.leads_elsewhere for followed in found.values()))


def _followed(edit: FieldEdit, model: Model, node: Node, names: list[Node]) -> Followed | None:
    name, first = ".".join(node.steps), node.steps[0]
    ways_back = {key for hop in reverse_hops(model) for key in (hop.key, hop.long_key)}
    if first in ways_back or edit.as_before(model).find_field(first, built_in=True):
        return follow_named(edit, model, name)
    # In a rollup, a name that the record itself lacks is one of the linked record.
    for way in (other.steps[:-1] for other in names if other.steps[1:] and node.form == "name"):
        if followed := follow_named(edit, model, ".".join([*way, name])):
            return followed._replace(name=followed.name.split(".", len(way))[-1])
    return None
