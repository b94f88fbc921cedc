import re
import shutil

from tests.manual.tutorial import PAGE, follow
from tests.support import programs


def test_a_newcomer_can_follow_it_to_its_end(chromium, tmp_path, pytestconfig):
    programs.need(pytestconfig, "curl", shutil.which("curl"))
    pictures = []
    with chromium.new_context() as context:
        follow(context.new_page(), tmp_path, pictures.append)
    assert pictures == re.findall(r"images/tutorial-(\w+)\.png", PAGE)
