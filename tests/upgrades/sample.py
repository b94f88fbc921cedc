"""What a kept workspace holds beyond the demo, and what must be read back from it."""

import io
import re

from myapp.accounts.directory import person_by_email
from myapp.assistant.operations.model import choose_model
from myapp.assistant.schemas import ModelSettings
from myapp.automations.operations.automations import new_webhook_secret
from myapp.automations.operations.secrets import set_secret
from myapp.automations.schemas import NewSecret
from myapp.billing.operations.payments import refund_payment
from myapp.billing.schemas import NewRefund
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.attachments import upload_file
from myapp.data.operations.conversion import convert_field
from myapp.data.operations.models import delete_model, erase_model
from myapp.data.operations.rules import limit_record
from myapp.demo import seed_demo
from myapp.forms.operations.destinations import add_webhook
from myapp.wiki.operations.edits import save_page, write_page
from myapp.wiki.operations.files import add_file, file_path
from myapp.wiki.schemas import Draft
from tests.support import dashboards, forms, graphs
from tests.support.accounts import add_app
from tests.support.approval import Agent
from tests.support.chat import Chat, words_of
from tests.support.comments import add_comment
from tests.support.deals import (
    add_record,
    limit_model,
    make_model,
    make_read_only,
    role_id,
    set_rule,
)
from tests.support.every_type import FILE_CONTENT, KEY, add_every_type
from tests.support.example_sites import API, example_sites
from tests.support.mcp import expose
from tests.support.models import Calls, stand_in_model
from tests.support.oauth import App
from tests.support.pages import add_page, limit_page
from tests.support.rollups import add_formula
from tests.support.tool_server import says, tool_server
from tests.support.transfers import import_in_browser

OPT_INS = ["data-models:pii", "forms:pii", "events:pii"]


class Sample:
    """Fills a workspace. `known` is what its people would remember, such as tokens."""

    def __init__(self, ws, monkeypatch):
        self.ws, self.monkeypatch = ws, monkeypatch
        self.provider, _ = example_sites(monkeypatch)
        # By path: stored words that a page says, never its own, and the bytes of a download in hex.
        self.known, self.pages, self.downloads = {}, {}, {}
        with ws.context():
            seed_demo()
            ws.admin = person_by_email("admin@example.com")
        ws.member, ws.viewer = ws.add_user("member"), ws.add_user("viewer", ["viewer"])
        for add in (
            *(self.records, self.wiki, self.forms, self.automations, self.chat),
            *(self.jobs, self.triggers, self.team, self.approval, self.access),
        ):
            add()
            ws.run_jobs()
        assert not (missing := unsaid(ws, self.pages)), missing

    def records(self):
        ws, record = self.ws, add_every_type(self.ws)
        for number in (424242, record["data"]["a_integer"]):
            ws.call(
                ws.admin,
                "monark_update_record",
                {"id": record["id"], "data": {"a_integer": number}},
            )
        trashed, limited = (add_record(ws, KEY, a_text=name) for name in ("Trashed", "Limited"))
        ws.call(ws.admin, "monark_delete_record", {"id": trashed["id"]})
        set_rule(ws, "viewer", [{"field": "stage", "value": "Won"}])
        import_in_browser(ws, ws.admin, "name\nEast\nWest\n", "places")
        make_model(ws, "sizes", [{"key": "name"}, {"key": "size"}])
        for size in ("12", "n/a"):
            add_record(ws, "sizes", name=f"Size {size}", size=size)
        for key in ("binned", "erased"):
            make_model(ws, key)
        admins = [role_id(ws, "admin")]
        with ws.acting_as(ws.admin) as admin:
            limit_record(admin, limited["id"], admins)
            convert_field(admin, "sizes", "size", TypeSpec(type="integer"), accepted_losses=1)
            delete_model(admin, "binned")
            delete_model(admin, "erased")
            erase_model(admin, "erased")
        self.known |= {"record": record["id"], "trashed record": trashed["id"]}
        self.downloads[f"/data/-/files/{record['data']['a_file']}"] = FILE_CONTENT.hex()
        self.pages |= {
            f"/data/{KEY}/{record['id']}": ["prix d’été.bin", "424242", "North"],
            f"/data/{KEY}/trash": ["Trashed"],
            "/data/-/trash": ["Binned"],
            "/data/deals": ["Open, largest first"],
            "/data/deals/settings/access": ["Won"],
            "/data/sizes/settings": ["Size (as text)"],
        }

    def wiki(self):
        with self.ws.acting_as(self.ws.admin) as admin:
            picture = file_path(add_file(admin, io.BytesIO(b"GIF89a"), "plan.gif").id)
            page = write_page(admin, None, Draft(title="Plan", content="A first thought")).id
            second = Draft(title="Plan", content=f"Zweiter Gedanke über 東京 ![]({picture})")
            save_page(admin, page, second, seen_version=1)
            dropped = write_page(admin, page, Draft(title="Dropped idea")).id
        self.ws.call(self.ws.admin, "wiki_delete_page", {"id": dropped})
        self.downloads[picture] = b"GIF89a".hex()
        self.pages |= {
            f"/wiki/{page}/history": ["A first thought"],
            "/wiki/trash": ["Dropped idea"],
        }

    def forms(self):
        ws = self.ws
        fields = [{"key": "name"}, {"key": "photo", "type": "file"}]
        form = forms.add_form(ws, steps=[{"fields": fields}])["id"]
        paid = ws.call(person(ws, "sales"), "my-payments")["items"][0]["id"]
        with ws.acting_as(ws.admin) as admin:
            add_webhook(admin, form, f"{API}/submissions")
            refund = {
                "amount": 2.5,
                "method": "cash",
                "note": "Sample refund",
                "key": "sample-refund-key",
            }
            refund_payment(admin, paid, NewRefund.parse(refund))
        forms.Respondent(ws.web(ws.member)).press("submit", name="Sample Guest", photo=b"photo")
        (submission,) = forms.submissions(ws, {"id": form})
        path = f"/forms/manage/submissions/{submission['id']}"
        file = re.search(r"/forms/manage/files/\w+", ws.web(ws.admin).get(path).text)[0]
        self.downloads[file] = b"photo".hex()
        self.pages[path] = ["Sample Guest", "api.example.com"]

    def automations(self):
        ws = self.ws
        with ws.acting_as(ws.admin) as admin:
            set_secret(admin, NewSecret(name="API_KEY", value="a sample secret", hosts=[API]))
        steps = (
            graphs.node("start", "trigger.webhook"),
            graphs.node("wait", "delay", seconds=600),
            graphs.node(
                "tell", "http", url=f"{API}/told", headers={"Key": "{{ secrets.API_KEY }}"}
            ),
        )
        automation = graphs.save(ws, *steps, name="Wait and tell", enabled=True)
        with ws.acting_as(ws.admin) as admin:
            hook = f"/automation/hooks/{automation}/{new_webhook_secret(admin, automation)}"
        self.known |= {"webhook": hook, "waiting run": ws.web().post(hook, json={}).json["runId"]}
        self.pages |= {"/automation/secrets": ["API_KEY"], "/automation/inbox": ["Overdue"]}

    def chat(self):
        ws, chat = self.ws, Chat(self.ws, self.ws.admin)

        def add_place(name):
            return Calls(("monark_create_record", {"key": "places", "data": {"name": name}}))

        with self.monkeypatch.context() as patch:
            with tool_server(ws, patch) as docs:
                docs.offer("find_in_handbook", says("Nothing."))
                docs.register(ws, "--header", "Authorization", stdin="a sample header")
            with stand_in_model(ws, patch) as model:
                model.will(add_place("Uptown"), "Uptown is there now.", add_place("Oops"))
                chat.confirm(*chat.say("Add Uptown").calls)
                mistake = chat.say("And another").calls
                chat.confirm(*mistake)
                chat.undo(*mistake)
                model.will(add_place("Downtown"))
                (pending,) = chat.say("Now Downtown").calls
        with ws.acting_as(ws.admin) as admin:
            choose_model(
                admin, ModelSettings(provider="anthropic", name="sample", key="a-sample-key")
            )
        self.known |= {"pending call": pending["id"], "signatures": model.protocol.signatures}
        self.pages |= {
            f"/chat/{chat.id}": ["Add Uptown", "Uptown is there now.", "Oops", "Downtown"],
            "/admin/assistants": ["Handbook guide"],
            "/admin/tool-servers": ["docs"],
            "/admin/usage": ["Demo Admin"],
        }

    def jobs(self):
        """A model with computed fields and several files, a dashboard on it, and limits."""
        ws = self.ws
        fields = [
            {"key": "name"},
            {"key": "number", "type": "auto_number"},
            {"key": "place", "type": "relation", "target": "places"},
            {"key": "hours", "type": "decimal"},
            {"key": "state", "type": "select", "choices": ["Open", "Done"]},
            {"key": "due", "type": "date"},
            {"key": "photos", "type": "file", "multiple": True},
        ]
        make_model(ws, "jobs", fields)
        add_formula(ws, "jobs", "cost", "hours * 40")
        add_formula(ws, "places", "spent", "sum(jobs.cost)")
        with ws.acting_as(ws.admin) as admin:
            files = {
                name: upload_file(admin, io.BytesIO(name.encode()), name).id
                for name in ("before.txt", "after.txt")
            }
        job = add_record(
            ws,
            "jobs",
            name="Paint",
            place="North",
            hours=2.5,
            state="Open",
            photos=[*files.values()],
        )
        make_read_only(ws, "member", "hours", key="jobs")
        limit_model(ws, "sizes", ["member"])
        board = dashboards.build(
            ws, ("Cost of jobs", "number", "select sum(cost) from jobs"), name="Upkeep"
        )
        self.known["job"] = job["id"]
        self.downloads |= {
            f"/data/-/files/{file}": name.encode().hex() for name, file in files.items()
        }
        self.pages |= {f"/data/jobs/{job['id']}": [*files], board: ["Upkeep", "Cost of jobs"]}

    def triggers(self):
        for kind, config in {
            "match": {"filter": [{"field": "state", "value": "Done"}]},
            "date": {"field": "due", "days": 3},
            "button": {"label": "Inspect"},
        }.items():
            start = graphs.node("start", f"trigger.{kind}", model="jobs", **config)
            note = graphs.create("note", "places", name=f"By {kind}")
            self.known[f"{kind} trigger"] = graphs.save(
                self.ws, start, note, name=f"Jobs by {kind}", enabled=True
            )

    def team(self):
        ws, job = self.ws, self.known["job"]
        asked = add_comment(ws, ws.member, job, "@Demo Admin which colour?")
        add_comment(ws, ws.admin, job, "Grün, please.", replyTo=asked["id"])
        page = self.known["private page"] = add_page(ws, "Pay scales", "For members only")
        assert limit_page(ws, page, read=[ws.member]).status_code == 302
        self.pages[f"/data/jobs/{job}"] += ["which colour?", "Grün, please."]

    def approval(self):
        agent = Agent(self.ws, self.ws.admin)
        change = agent.update(self.known["job"], state="Done")["changeId"]
        self.known["waiting change"] = change
        self.pages[f"/changes/{change}"] = ["Night agent", "Paint"]

    def access(self):
        ws = self.ws
        expose(ws, "wiki")
        ws.set_role("editors", "wiki.read", "wiki.update")
        ws.web(ws.admin).post("/admin/sign-in", data=self.provider.settings())
        self.provider.sign_in(ws, self.provider.add("subject-1", ws.viewer.email))
        app, client = add_app(ws.web(ws.member)), App(ws)
        self.known |= {
            "authenticator": app.secret,
            "recovery code": app.recovery_codes[0],
            "token": ws.token(ws.admin, "data-models.record-read"),
            "oauth client": client.client_id,
            "oauth tokens": client.connect(ws.viewer),
        }
        self.pages |= {"/admin/roles": ["Editors"], "/admin/activity": ["Member"]}

    def reads(self):
        """Each is who reads, a tool, its arguments and its result."""
        found = []

        def read(tool, who="admin", /, **arguments):
            result = self.ws.call(person(self.ws, who), tool, arguments, opt_ins=OPT_INS)
            found.append([who, tool, arguments, result])
            return result.get("items")

        for model in read("monark_list_models"):
            read("monark_get_model", key=model["key"])
            read("monark_list_records", key=model["key"], limit=100)
        read("monark_list_records", "viewer", key="deals", fields=["stage"])
        read("monark_list_records", "member", key=KEY, fields=["a_text"])
        read("monark_list_records", key=KEY, search="zoe ana", fields=["a_text"])
        read("monark_list_records", key=KEY, filter=[{"field": "a_relation", "value": "North"}])
        read("monark_aggregate_records", key="deals", metrics=["sum:amount"], groupBy=["stage"])
        read("monark_list_models", "viewer")
        read("monark_get_model", "member", key="jobs")
        read("monark_query", sql="select name, spent from places order by name")
        read("monark_list_comments", id=self.known["job"])
        read("wiki_list_pages", "viewer")
        for page in read("wiki_list_pages"):
            read("wiki_get_page", id=page["id"])
        read("wiki_search", query="uber 東京")
        for form in read("list-all-forms"):
            read("get-form-definition", id=form["id"])
            read("list-submissions", formId=form["id"])
        for event in read("list-all-events"):
            read("get-event-definition", id=event["id"])
            read("list-attendees", eventId=event["id"])
        for automation in read("automation_list"):
            read("automation_get", id=automation["id"])
        for run in graphs.stored_runs(self.ws):
            read("automation_get_run", runId=run.id)
        for tool in ("my-tickets", "my-payments", "my-subscriptions", "get-my-profile"):
            read(tool, "sales")
        read("my-oauth-applications", "viewer")
        return found


def unsaid(ws, pages):
    """Those of the phrases, given by path, that a page does not say."""
    web = ws.web(ws.admin)
    shown = {path: words_of(web.get(path).text) for path in pages}
    return [(path, one) for path, said in pages.items() for one in said if one not in shown[path]]


def person(ws, name):
    with ws.context():
        return person_by_email(f"{name}@example.com")
