"""The cheap cases of `python -m benchmarks.limits`."""

import httpx2
import pytest

from benchmarks.limits import imports, requests
from benchmarks.limits.doors import Refused, open_doors
from tests.support.models import stand_in_model


@pytest.mark.one_database
def test_just_under_a_limit_works_and_far_over_names_it(ws, live, monkeypatch):
    def command(arguments, given):
        result = ws.command(*arguments, stdin=given)
        if result.exit_code:
            raise Refused(result.stderr)
        return result.stdout

    cookie, csrf_token = ws.session_for(ws.admin)
    headers = {"Cookie": f"monark_session={cookie}", "X-CSRFToken": csrf_token}
    with (
        stand_in_model(ws, monkeypatch) as model,
        httpx2.Client(base_url=live, headers=headers, timeout=None, trust_env=False) as web,
    ):
        doors = open_doors(ws.app, web, command, model)
        for case in (*requests.CASES, *imports.CASES):
            if case.cost == "cheap":
                case.file(doors.file)
                answer = case.answer(doors)
                assert case.accepts(answer), (case.limit, case.tried, answer[:300])
        doors.file.unlink()
