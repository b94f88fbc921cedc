"""A product's server process, which can be restarted."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil


class Server:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], health_url: str, log: Path
    ) -> None:
        self._command, self._environment = command, environment
        self._health_url, self._log = health_url, log
        self._running: subprocess.Popen[bytes] | None = None

    @property
    def process(self) -> psutil.Process:
        assert self._running
        return psutil.Process(self._running.pid)

    def restart(self) -> float:
        """Returns the seconds from the start to the first answer."""
        self.stop()
        with self._log.open("a") as log, httpx2.Client(trust_env=False) as client:
            started = time.monotonic()
            self._running = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log
            )
            while self._running.poll() is None and time.monotonic() < started + 120:
                with suppress(httpx2.TransportError):
                    if client.get(self._health_url).is_success:
                        return time.monotonic() - started
                time.sleep(0.02)
        raise RuntimeError(f"The server did not start:\n{self._log.read_text()[-2000:]}")

    def stop(self) -> None:
        if self._running:
            self._running.terminate()
            self._running.wait()
