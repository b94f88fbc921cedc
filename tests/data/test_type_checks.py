"""What a type can do is asked of the type, so that a new one needs no change elsewhere."""

import re
from pathlib import Path

from myapp.data.types import FIELD_TYPES

ROOT = Path(__file__).parents[2]
NAMES = "|".join(FIELD_TYPES)
OPTIONS = "choices|currency|decimals|target|multiple"
BRANCH = re.compile(
    rf"""\.options(\.get\(|\[|\.)"?({OPTIONS})\b"""
    rf"""|"({OPTIONS})" (not )?in \S*\.option(s|_names)\b"""
    rf"""|(type\.name|kind\.name|asked\.type|field\.type) (==|!=) "({NAMES})\""""
    r"""|isinstance\(\S*(\.type|kind), \w+Type\)"""
)


def test_nothing_outside_the_types_branches_on_a_type_or_reads_its_options():
    files = [*ROOT.glob("myapp/**/*.py"), *ROOT.glob("templates/**/*.html")]
    found = [
        f"{path.relative_to(ROOT)}: {match[0]}"
        for path in files
        if not path.is_relative_to(ROOT / "myapp/data/types")
        for match in BRANCH.finditer(path.read_text())
    ]
    assert files and found == []
