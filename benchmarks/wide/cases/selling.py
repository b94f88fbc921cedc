"""Forms, events and billing."""

from benchmarks.wide.case import HASHES, as_admin, get, post, submit, tool
from benchmarks.wide.seeding.selling import ANSWERS, STEPS

_FORM, _EVENT = "/forms/manage/$form", "/events/manage/$event"

READS = [
    get("/forms", "Survey "),
    get("/forms/survey-0", "Kind"),
    tool("list-forms", {}, "Survey "),
    tool("get-form", {"slug": "survey-0"}, "desks"),
    get("/events", "Meetup 0"),
    get("/events/meetup-0", "Entry"),
    get("/events/meetup-0/calendar.ics", "Meetup 0"),
    get("/events/tickets", "Meetup 0"),
    get("/events/tickets/$ticket", "Meetup 0"),
    tool("list-events", {}, "Meetup "),
    tool("get-event", {"slug": "meetup-0"}, "Entry"),
    tool("my-tickets", {}, "Meetup 0"),
    get("/account/payments", "Dues"),
    get("/account/subscriptions", "Club"),
    tool("my-payments", {}, "Dues"),
    tool("my-subscriptions", {}, "Club"),
    *as_admin(
        get("/forms/manage", "Survey "),
        get("/forms/manage/new", "Name"),
        get(_FORM, "Desks"),
        get(f"{_FORM}/settings", "Survey 0"),
        get(f"{_FORM}/try", "Kind"),
        get(f"{_FORM}/delivery", "Answers"),
        get(f"{_FORM}/delivery/model?model=answers", "Desks"),
        get("/forms/manage/destinations/$destination", "/delivery"),
        get(f"{_FORM}/submissions", "sample@example.com"),
        get(f"{_FORM}/submissions.csv", "sample@example.com", grows=True),
        get("/forms/manage/submissions/$submission", "sample@example.com"),
        get("/forms/manage/files/$form_file", "Sample"),
        tool("list-all-forms", {}, "Survey "),
        tool("get-form-definition", {"id": "$form"}, "desks"),
        tool("list-submissions", {"formId": "$form"}, '"total":$submission_count'),
        tool("get-submission", {"id": "$submission"}, "sample@example.com"),
        get("/events/manage", "Meetup "),
        get("/events/manage/new", "Starts"),
        get(_EVENT, "Entry"),
        get(f"{_EVENT}/edit", "Meetup 0"),
        get(f"{_EVENT}/attendees", "Sample "),
        get(f"{_EVENT}/attendees?search=user12@", "Sample 12"),
        get(f"{_EVENT}/attendees?status=checked_in"),
        get(f"{_EVENT}/attendees.csv", "Sample 1", grows=True),
        get(f"{_EVENT}/attendees/new", "Entry"),
        get(f"{_EVENT}/ticket-types/new", "Price"),
        get("/events/manage/ticket-types/$ticket_type", "Entry"),
        get("/events/manage/tickets/$ticket", "Meetup 0"),
        tool("list-all-events", {}, "Meetup "),
        tool("get-event-definition", {"id": "$event"}, "Entry"),
        tool("list-attendees", {"eventId": "$event"}, '"total":$attendee_count'),
        get("/admin/billing", "Dues"),
        get("/admin/billing?refund_due"),
        get("/admin/billing/payments.csv", "Dues", grows=True),
        get("/admin/billing/payments/new", "Sample 1"),
        get("/admin/billing/payments/$payment", "Dues"),
        get("/admin/billing/plans", "Club"),
        get("/admin/billing/plans/new", "Price"),
        get("/admin/billing/plans/$plan", "Club"),
        get("/admin/billing/subscriptions", "Club"),
        get("/admin/billing/subscriptions/new", "Sample 1"),
        get("/admin/billing/subscriptions/$subscription", "Club"),
        get("/admin/billing/settings", "Stripe"),
    ),
]

_NEW_FORM, _NEW_EVENT = "/forms/manage/$new_form", "/events/manage/$new_event"
_FILLED = {"data.name": "Sample", "go": "submit"}
_PRICE = {"price": "10", "currency": "USD"}
_PAID = {"user_id": "$colleague", "description": "Dues", "amount": "10", "currency": "USD"}
STORIES = [
    [
        submit("/forms/$form", _FILLED, shows="Thank"),
        tool("submit-form", {"slug": "survey-0", "answers": ANSWERS}, keep={"sent": r"fsb_\w+"}),
        post(f"{_FORM}/submissions/erase", {"id": "$sent"}, shows="erased", who="admin"),
    ],
    as_admin(
        submit("/forms/manage/new", {"name": "Poll $n"}, keep={"new_form": r"frm_\w+"}),
        tool("update-form", {"id": "$new_form", "steps": STEPS}, "desks"),
        submit(_NEW_FORM, shows="saved"),
        post(f"{_NEW_FORM}/preview", {"builder": "row=a&a.label=Name&a.type=text"}, shows="Name"),
        submit(f"{_NEW_FORM}/try", _FILLED),
        submit(
            f"{_NEW_FORM}/settings",
            {"access": "password", "password": "a long password"},
            note=HASHES,
        ),
        post(f"{_NEW_FORM}/status", {"status": "published"}, shows="Published"),
        post(
            "/forms/poll-$n/unlock",
            {"password": "a long password"},
            shows="/forms/poll-$n",
            note=HASHES,
        ),
        post(f"{_NEW_FORM}/replace-link", shows="no longer"),
        post(f"{_NEW_FORM}/delivery", {"name": "Poll $n"}),
        submit(f"{_NEW_FORM}/delivery/model?model=poll-$n", shows="saved"),
        post("/forms/manage/destinations/$destination/retry", shows="again"),
        post(f"{_NEW_FORM}/delete", shows="deleted"),
        tool("create-form", {"name": "Quiz $n", "steps": STEPS}, "frm_"),
    ),
    as_admin(
        submit(
            "/events/manage/new",
            {"name": "Fair $n", "starts_at": "2099-01-01T10:00"},
            keep={"new_event": r"evt_\w+"},
        ),
        submit(f"{_NEW_EVENT}/ticket-types/new", {"name": "Stall", **_PRICE}),
        tool("update-event", {"id": "$new_event", "location": "Hall"}, keep={"kind": r"tty_\w+"}),
        tool("update-ticket-type", {"id": "$kind", "capacity": 5}, "Stall"),
        submit("/events/manage/ticket-types/$kind", {"capacity": "6"}, shows="saved"),
        submit(f"{_NEW_EVENT}/edit", {"location": "Yard"}, shows="saved"),
        post(f"{_NEW_EVENT}/status", {"status": "published"}),
        submit("/events/fair-$n", {"ticket_type_id": "$kind"}, keep={"held": r"tkt_\w+"}),
        post("/events/tickets/$held/cancel", shows="cancelled"),
        submit(
            f"{_NEW_EVENT}/attendees/new", {"email": "user1@example.com"}, keep={"held": r"tkt_\w+"}
        ),
        submit("/events/manage/tickets/$held", shows="recorded"),
        post(f"{_NEW_EVENT}/call-off", shows="cancelled"),
    ),
    as_admin(
        tool(
            "create-event",
            {"name": "Talk $n", "startsAt": "2099-01-01", "ticketTypes": [{"name": "Seat"}]},
            keep={"new_event": r"evt_\w+", "kind": r"tty_\w+"},
        ),
        post("/events/manage/ticket-types/$kind/delete"),
        post(f"{_NEW_EVENT}/delete", shows="deleted"),
    ),
    as_admin(
        submit(
            f"{_EVENT}/attendees/new", {"email": "user2@example.com"}, keep={"seat": r"tkt_\w+"}
        ),
        post("/events/manage/tickets/$seat/check-in", shows="Checked in"),
    ),
    as_admin(
        submit("/admin/billing/payments/new", _PAID, shows="recorded"),
        submit("/admin/billing/payments/$payment", {"amount": "1"}, shows="$payment"),
        post("/admin/billing/payments/$payment/keep"),
        post("/admin/billing/settings", {"text": "Pay at desk $n."}, shows="Saved"),
        post("/admin/billing/settings/disconnect", shows="disconnected"),
    ),
    as_admin(
        submit("/admin/billing/plans/new", {"name": "Season $n", **_PRICE}, shows="saved"),
        get("/account/subscriptions", keep={"new_plan": r"pln_\w+"}, note="with an offer"),
        post("/account/subscriptions", {"plan_id": "$new_plan"}),
        submit("/admin/billing/plans/$new_plan", {"price": "12"}, shows="saved"),
        submit(
            "/admin/billing/subscriptions/new",
            {"user_id": "$colleague", "plan_id": "$new_plan", "free_until": "2099-01-01"},
            keep={"granted": r"sbs_\w+"},
        ),
        post("/admin/billing/subscriptions/$granted", {"method": "cash"}, shows="recorded"),
        post("/account/subscriptions/$granted/cancel"),
        post("/admin/billing/subscriptions/$granted/end"),
    ),
]
