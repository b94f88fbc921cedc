"""Installs Monark outside the checkout, and uses the demo there. `make wheel-check` runs it.

By default it builds the wheel and borrows this environment's
libraries. With `--git` it installs the last commit from a git URL. With `--fresh` the libraries are
resolved and installed anew, as for a user, which takes a minute.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import click
import httpx2

from tests.support.graphs import MANUAL, graph, node
from tests.support.programs import free_port, wait_for
from tests.support.servers import ROOT

ADMIN = "admin@example.com"
PAGES = ("/", "/data", "/wiki", "/automation", "/forms", "/events", "/chat", "/admin/users")
REVENUE = "select count(*), sum(amount) from deals"


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def install(folder, *, git, fresh):
    venv.create(folder / "venv")
    python = folder / "venv/bin/python"
    if git:
        source = f"git+{ROOT.as_uri()}"
    else:
        run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT)
        (source,) = folder.glob("*.whl")
    options = ["-q", "--no-compile", *([] if fresh else ["--no-deps"])]
    run(sys.executable, "-m", "pip", "--python", python, "install", *options, source)
    if (
        not fresh
    ):  # A folder named in a .pth file does not have its own, such as the checkout's, read.
        (packages,) = folder.glob("venv/lib/python*/site-packages")
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv/bin/monark"


def use_pages(browser, greeting):
    assert "Sample Coffee Co." in browser.get(re.search(r"http\S+/login/\S+", greeting)[0]).text
    assets = set()
    for path in PAGES:
        page = browser.get(path).raise_for_status()
        assets.update(re.findall(r'(?:href|src)="(/[^"]*static/[^"]+)"', page.text))
    assert {Path(asset).suffix for asset in assets} >= {".css", ".js"}
    for asset in assets:
        browser.get(asset).raise_for_status()


def use_mcp(browser, token):
    call = {"name": "monark_list_models", "arguments": {}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    answer = browser.post("/mcp", json=message, headers={"Authorization": f"Bearer {token}"})
    assert answer.json()["result"]["structuredContent"]["items"]


def use_worker(call):
    """A command runs only the jobs that are due at once, so the end of a delay is the worker's."""
    delayed = graph(MANUAL, node("wait", "delay", seconds=2))
    started = call("automation_test", id=call("automation_create", name="T", graph=delayed)["id"])
    wait_for(lambda: call("automation_get_run", runId=started["runId"])["status"] == "succeeded")


@click.command()
@click.option("--git", is_flag=True)
@click.option("--fresh", is_flag=True)
def main(git, fresh):
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        monark, log = install(folder, git=git, fresh=fresh), folder / "log"
        # A common name, which must not be run in place of ours.
        (folder / "myapp.py").write_text("raise SystemExit('The wrong myapp ran.')")
        there = {"cwd": folder, "env": {"PATH": os.environ["PATH"]}}
        in_demo = {"cwd": folder, "env": {"MONARK_DATA_DIR": "instance/demo"}}

        def call(tool, **arguments):
            return json.loads(run(monark, "call", ADMIN, tool, json.dumps(arguments), **in_demo))

        command = [monark, "serve", "--demo", "--port", str(port), "--workers", "1"]
        with (
            log.open("w") as output,
            subprocess.Popen(command, stdout=output, **there) as server,
            httpx2.Client(
                base_url=f"http://127.0.0.1:{port}",
                follow_redirects=True,
                trust_env=False,
                timeout=60,
            ) as browser,
        ):
            try:
                wait_for(lambda: server.poll() or "Monark is at" in log.read_text(), 120)
                use_pages(browser, log.read_text())
                use_mcp(browser, run(monark, "token", "create", ADMIN, **in_demo).strip())
                assert call("monark_query", sql=REVENUE)["rows"][0][1] > 0
                use_worker(call)
                run(monark, "check", **in_demo)
            finally:
                server.terminate()
        assert server.returncode == 0
    click.echo(
        "The installed demo works: migrations, pages, static files, /mcp, SQL and the worker."
    )


if __name__ == "__main__":
    main()
