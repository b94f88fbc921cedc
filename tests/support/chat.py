"""A user's conversation, through the routes that the page's script uses."""

import html
import io
import json
import re

from myapp.accounts.actors import host_actor
from myapp.assistant.operations.assistants import save_assistant
from myapp.assistant.schemas import AssistantSettings


def parse_events(text):
    return [(name, json.loads(data)) for name, data in re.findall(r"event: (.+)\ndata: (.+)", text)]


def words_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


class Stream:
    """The events of one answer."""

    def __init__(self, response):
        assert (response.status_code, response.mimetype) == (200, "text/event-stream"), (
            response.text
        )
        self.raw = response.text
        self.events = parse_events(self.raw)
        name, self.done = self.events[-1]
        assert name == "done"
        self.status, self.html = self.done["status"], self.done["html"]
        # What the user reads of the whole turn.
        self.shown = words_of(self.html)
        self.text = "".join(data["text"] for data in self.all("token"))
        self.errors = [data["message"] for data in self.all("error")]
        self.sources = [item for data in self.all("sources") for item in data["items"]]
        # The last word on each call.
        self.calls = list({data["id"]: data for data in self.all("tool")}.values())
        self.statuses = [call["status"] for call in self.calls]

    def all(self, wanted):
        return [data for name, data in self.events if name == wanted]


class Chat:
    def __init__(self, ws, user, assistant=None):
        self.web, self.assistant, self.id = ws.web(user), assistant, None

    def send(self, content="Go on", **more):
        """The response, not yet read."""
        body = {"conversationId": self.id, "assistant": self.assistant, "content": content, **more}
        return self._noted(self.web.post("/chat/stream", json=body))

    def upload(self, name, content):
        query = {"conversationId": self.id, "assistant": self.assistant}
        data = {"file": (io.BytesIO(content), name)}
        headers = {"X-CSRFToken": self.web.csrf_token}
        return self.web.post("/chat/files", query_string=query, data=data, headers=headers)

    def say(self, content="Go on", **more):
        return Stream(self.send(content, **more))

    def decide(self, decision, *calls, **body):
        if len(calls) == 1:
            return self.web.post(f"/chat/calls/{calls[0]['id']}/{decision}", json=body)
        chosen = [{"id": call["id"]} for call in calls]
        return self.web.post(f"/chat/calls/{decision}", json={"calls": chosen})

    def confirm(self, *calls, **body):
        return Stream(self.decide("confirm", *calls, **body))

    def reject(self, *calls):
        return Stream(self.decide("reject", *calls))

    def retry(self):
        return Stream(self.web.post(f"/chat/{self.id}/retry", json={}))

    def stop(self):
        assert self.web.post(f"/chat/{self.id}/stop", json={}).status_code == 200

    def undo(self, *calls):
        changes = [call["id"] for call in calls]
        return self.web.post("/account/changes/undo", json={"changes": changes})

    def submit_form(self, tool, inputs):
        """The tool picker's form."""
        query = {"conversationId": self.id, "assistant": self.assistant}
        return self._noted(self.web.post(f"/chat/tools/{tool}", query_string=query, data=inputs))

    def page(self):
        response = self.web.get(f"/chat/{self.id}")
        assert response.status_code == 200
        return response.text

    def _noted(self, response):
        self.id = response.headers.get("X-Conversation-Id", self.id)
        return response


def define_assistant(ws, key="default", **settings):
    """Replace an assistant's settings or, with None for a key, add one. Returns its key."""
    with ws.context():
        args = AssistantSettings.parse({"name": "Assistant"} | settings)
        return save_assistant(host_actor(), key, args).key
