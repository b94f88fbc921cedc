"""Several values in one text, as Airtable and Notion write them."""

import csv
import re

# Notion follows each linked page's title with its address, or its file.
_PAGE = re.compile(
    r" \((?:https://[\w.]*notion\.(?:so|com|site)/\S*|\S+\.(?:md|csv|html))\)(?:, |$)"
)


def split_at_commas(text: str) -> list[str]:
    """An item that holds a comma is in quotes."""
    if '"' in text:
        try:
            rows = csv.reader(text.splitlines(), skipinitialspace=True, strict=True)
            return [item for row in rows for item in row]
        except csv.Error:
            pass
    return re.split(r"[,\n]", text)


def linked_names(text: str) -> list[str]:
    """The names of the records in a cell that is not itself one."""
    names = _PAGE.split(text) if _PAGE.search(text) else split_at_commas(text)
    return [name.strip() for name in names if name.strip()]
