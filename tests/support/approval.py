"""An agent that asks first, and its user in the browser."""

import re

from myapp.accounts.actors import host_actor
from myapp.accounts.operations.tokens import issue_token
from myapp.accounts.schemas import NewToken
from myapp.core.util import codec
from myapp.mcp.operations import require_approval
from tests.support.chat import words_of
from tests.support.mcp import Mcp


class Agent:
    def __init__(self, ws, user=None, *scopes, mode="ask", **options):
        self.ws, self.user = ws, user or ws.member
        with ws.context():
            args = NewToken(name="Night agent", scopes=list(scopes), mode=mode, **options)
            self.token = issue_token(host_actor(), self.user.id, args)
        self.id = ws.activity("token.created")[-1].subject_id
        self.rest, self.owner = ws.app.test_client(), ws.web(self.user)
        self.rest.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {self.token}"
        self.mcp, self.path = Mcp(self.rest), f"/account/changes/by/{self.id}"

    def call(self, tool, **arguments):
        return self.mcp.call(tool, arguments)

    def create(self, key="deals", changeId="", **data):
        return self.call("monark_create_record", key=key, data=data, changeId=changeId)

    def update(self, record, changeId="", **data):
        return self.call("monark_update_record", id=record, data=data, changeId=changeId)

    def outcome(self, answer):
        return self.call("monark_get_change", id=answer["changeId"])

    def page(self, answer):
        return self.owner.get(f"/changes/{answer['changeId']}").text

    def card(self, answer):
        return main_words(self.page(answer))

    def fingerprint(self, answer):
        return re.search(r'data-fingerprint="(\w+)"', self.page(answer))[1]

    def decide(self, answer, decision="approve", **body):
        return self.owner.post(f"/changes/{answer['changeId']}/{decision}", json=body)

    def approve(self, answer):
        """Look at the card, and approve it."""
        decided = self.decide(answer, fingerprint=self.fingerprint(answer))
        assert decided.status_code == 200, decided.json
        return codec.loads(decided.data)


def main_words(page):
    return words_of(page[page.index("<main") : page.index("</main>")])


def require(ws, **chosen):
    with ws.context():
        require_approval(host_actor(), chosen)


def require_for_model(ws, name):
    page = ws.web(ws.admin).get("/admin/approval").text
    model_id = re.search(rf'name="models" value="(\d+)"[^>]*><span[^>]*>{name}<', page)[1]
    assert ws.web(ws.admin).post("/admin/approval", data={"models": model_id}).status_code == 302


def waits(answer):
    return answer.get("status") == "pending_approval"
