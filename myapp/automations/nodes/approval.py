"""The step that waits for a person's yes or no."""

from datetime import timedelta
from typing import Any

from pydantic import Field

from myapp.accounts import directory
from myapp.automations.models import answer_path
from myapp.automations.nodes.base import Call
from myapp.automations.nodes.messages import Note, Notify
from myapp.core.errors import Invalid
from myapp.core.util import clock
from myapp.inbox.delivering import close_questions
from myapp.inbox.models import Notification


class Request(Note):
    # The Inbox keeps nothing for longer.
    days: int = Field(default=7, ge=1, le=30, description="With no answer by then, the step fails.")


class Approval(Notify):
    name, label, icon, group = "approval", "Ask for approval", "person-check", "Messages"
    description = (
        "Asks people in their Inbox, and waits. The first answer counts: it goes on by true for "
        "Approve, and by false for Reject."
    )
    config = Request
    handles = ("true", "false", "error")
    outputs = ("approved", "by")  # type: ignore[assignment]
    sleeps = True

    def run(self, call: Call, config: Request) -> dict[str, Any]:  # type: ignore[override]
        people = self.send(call, config, answer_path(call.run_id, call.position))
        if not any(directory.people()[one].active for one in people):
            raise Invalid.at("to", "Everyone whom it would ask has been deactivated.")
        until = clock.now() + timedelta(days=config.days)
        # A dry run does not wait, and shows what would follow a yes.
        answer = {"approved": True, "by": people[0]} if call.dry else {"approved": None, "by": None}
        return {"to": people, "until": until.isoformat(), **answer}

    def woken(self, run_id: str, position: int, output: Any) -> str | None:
        if output["approved"] is not None:
            return None
        close(run_id, position, "Nobody answered in time.")
        return "Nobody answered in time."

    def handle_for(self, output: Any) -> str:
        return "true" if output["approved"] else "false"


def close(run_id: str, position: int, verdict: str) -> None:
    path = answer_path(run_id, position)
    close_questions(verdict, Notification.source_id == run_id, Notification.answer_path == path)
