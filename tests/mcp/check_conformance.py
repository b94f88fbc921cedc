"""The official conformance suite. It needs Node, so pytest runs this file only when it is named."""

import json
import re
import subprocess

import pytest

from tests.support.conformance_plugin import fixtures
from tests.support.mcp import ERAS
from tests.support.node import node_packages
from tests.support.servers import serving

# Scenarios for what we do not offer: logging, subscriptions, sampling, elicitation other than of an
# approval page, progress, sessions, the tasks and skills extensions, and schemas with `$ref`, which
# some providers refuse.
EXCLUDED = re.compile(
    "logging-|tools-call-with-logging|resources-(un)?subscribe|tools-call-with-progress"
    "|elicitation-|tools-call-elicitation|tools-call-sampling|input-required-result-"
    "|json-schema-2020-12|server-sse-polling|server-session-lifecycle"
)
EXCLUDED_CHECKS = {
    "server-sse-multiple-streams-session",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}


@pytest.mark.one_database
@pytest.mark.parametrize("version", ERAS)
def test_every_server_scenario(new_workspace, tmp_path, version):
    ws = new_workspace(plugins=[fixtures])
    authorization = f"Bearer {ws.token(ws.member)}"

    def with_token(environ, start_response):  # The suite cannot send one.
        return ws.app(environ | {"HTTP_AUTHORIZATION": authorization}, start_response)

    with serving(with_token) as url:
        suite = node_packages() / "node_modules" / ".bin" / "conformance"
        options = ["--suite", "all", "--spec-version", version, "--output-dir", tmp_path]
        subprocess.run(
            [suite, "server", "--url", f"{url}/mcp", *options], stdout=subprocess.DEVNULL
        )

    passed, failed = set(), {}
    for report in sorted(tmp_path.glob("*/checks.json")):
        scenario = re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", report.parent.name)[1]
        if EXCLUDED.match(scenario):
            continue
        for check in json.loads(report.read_text()):
            if check["status"] == "SUCCESS":
                passed.add(scenario)
            elif check["status"] in ("FAILURE", "WARNING") and check["id"] not in EXCLUDED_CHECKS:
                failed[check["id"]] = check.get("errorMessage")
    print(f"{version}: {len(passed)} scenarios passed: {', '.join(sorted(passed))}")
    assert not failed
    assert {"tools-list", "resources-list", "prompts-list", "completion-complete"} <= passed
