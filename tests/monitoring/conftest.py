import json
import logging
import socket

import pytest

from myapp.core.audit import logs
from myapp.monitoring import counting


class Log:
    """What a server would have written so far."""

    def __init__(self, writer, path):
        self.writer, self.path = writer, path

    @property
    def text(self):
        self.writer.flush()
        return self.path.read_text()

    @property
    def lines(self):
        return [json.loads(line) for line in self.text.splitlines()]


@pytest.fixture
def log(request, monkeypatch, tmp_path):
    """This process logs and counts as a server does. Pass "text" as its parameter for that format."""
    with (tmp_path / "log").open("w") as file:
        as_json = getattr(request, "param", "json") == "json"
        writer = logs.Writer(file.fileno(), as_json=as_json, observers=[counting.count])
        monkeypatch.setattr(logs, "_writer", writer)
        logging.getLogger().addHandler(writer)
        yield Log(writer, tmp_path / "log")
        logging.getLogger().removeHandler(writer)
        writer.waiting.clear()
    counting._unsaved.clear()


@pytest.fixture
def closed_port():
    """A port of the test's own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
