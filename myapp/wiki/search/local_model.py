"""An ONNX model in a child process, which starts on first use and ends when idle."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import myapp
from myapp.core.db.transactions import release_connection
from myapp.core.errors import Unavailable
from myapp.core.settings import settings
from myapp.core.util import codec

NOT_INSTALLED = "A local model needs the extra `meaning`. Install it, as the wiki's manual says."
NEEDED_FILES = ("onnx/model.onnx", "tokenizer.json")

_PATIENCE_SECONDS = 20
_DOWNLOAD_SECONDS = 3600
_ANSWER_SECONDS = 120


def is_installed() -> bool:
    return all(map(find_spec, ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")))


def folder_of(name: str) -> Path:
    return settings().data_dir.resolve() / "models" / name


def is_downloaded(name: str) -> bool:
    return all((folder_of(name) / file).exists() for file in NEEDED_FILES)


def download(name: str) -> None:
    release_connection()
    child = _Child()
    try:
        child.ask({"download": name, "folder": str(folder_of(name))}, _DOWNLOAD_SECONDS)
    finally:
        child.stop()
    if not is_downloaded(name):
        raise Unavailable(f"{name} does not have the files {' and '.join(NEEDED_FILES)}.")


def embed(name: str, texts: Sequence[str], *, is_question: bool) -> list[list[float]]:
    if not is_downloaded(name):
        raise Unavailable("Its model has not been downloaded yet.")
    if not _turn.acquire(timeout=_PATIENCE_SECONDS):
        raise Unavailable("Its model is busy.")
    try:
        if not (_running and _running[0].is_alive):
            _running[:] = [_Child()]
        request = {"folder": str(folder_of(name)), "texts": texts, "is_question": is_question}
        vectors: list[list[float]] = _running[0].ask(request, _ANSWER_SECONDS)
        return vectors
    finally:
        _turn.release()


def stop() -> None:
    with _turn:
        while _running:
            _running.pop().stop()


class _Child:
    """It reads a request from each line of its input, and answers with a line."""

    def __init__(self) -> None:
        if not is_installed():
            raise Unavailable(NOT_INSTALLED)
        # The hub's client takes its address, token and proxy from the environment.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("MONARK_", "OPENAI_", "ANTHROPIC_"))
        }
        environment |= {
            "PYTHONPATH": str(Path(myapp.__file__).parents[1]),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "TOKENIZERS_PARALLELISM": "false",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "myapp.wiki.search.model_process"],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: dict[str, Any], seconds: float) -> Any:
        assert self._process.stdin and self._process.stdout  # noqa: S101
        (deadline := threading.Timer(seconds, self._process.kill)).start()
        try:
            self._process.stdin.write(codec.dump_bytes(request) + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline()
        except OSError:
            line = b""
        finally:
            deadline.cancel()
        if not line.endswith(b"\n"):
            self.stop()
            raise Unavailable("The local model's process stopped, or took too long.")
        if "error" in (answer := codec.loads(line)):
            raise Unavailable(answer["error"])
        return answer["value"]

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


_running: list[_Child] = []
_turn = threading.Lock()
