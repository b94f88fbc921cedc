from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A fault breaks something or puts data at risk. A warning may be as intended."""

    topic: str
    text: str
    level: Literal["sound", "warning", "fault"] = "sound"
    advice: str = ""


def warning(topic: str, text: str, advice: str) -> Finding:
    return Finding(topic, text, "warning", advice)


def fault(topic: str, text: str, advice: str) -> Finding:
    return Finding(topic, text, "fault", advice)
