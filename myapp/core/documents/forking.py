"""A program that imports a reader once, and forks a process for each file that it is sent.

It passes on only file descriptors, so no fork finds anything of an earlier file in its memory.
"""

import gc
import json
import os
import socket
import sys
from collections.abc import Callable
from importlib import import_module
from multiprocessing import get_context
from typing import Any, BinaryIO

from myapp.core.children import limit_self

# A reader's `answer`: given the open file and the question, it returns JSON.
Reader = Callable[[BinaryIO, dict[str, Any]], str]


def _read(reader: Reader, control: socket.socket, content: int, caller: int) -> None:
    control.close()
    with open(content, "rb") as file, socket.socket(fileno=caller) as line:
        asked = json.loads(line.makefile("rb").readline())
        limit_self(asked["memory"], asked["seconds"])
        line.sendall(reader(file, asked).encode())


def main() -> None:
    reader, control = import_module(sys.argv[1]).answer, socket.socket(fileno=int(sys.argv[2]))
    gc.freeze()  # Or a fork's first collection would copy all of the memory.
    while descriptors := socket.recv_fds(control, 1, 2)[1]:
        fork = get_context("fork").Process(target=_read, args=(reader, control, *descriptors))
        fork.start()
        for descriptor in descriptors:
            os.close(descriptor)
        fork.join()
        control.sendall(str(fork.exitcode).encode())


if __name__ == "__main__":
    main()
