import re

from myapp.accounts.operations.tokens import list_tokens
from tests.support.deals import make_model

READ = ["data-models.read-schema", "data-models.record-read"]


def create(browser, *scopes, **changes):
    data = {"name": "Sync", "days": "30", "access": "scopes", "scopes": list(scopes)} | changes
    return browser.post("/account/tokens/new", data=data, follow_redirects=True)


def secret_in(response):
    return re.search(r"mrk_[\w-]{43}", response.text)[0]


def status(ws, secret, method="GET", path="/api/v1/me", **options):
    headers = {"Authorization": f"Bearer {secret}"}
    return ws.app.test_client().open(path, method=method, headers=headers, **options).status_code


def tokens_of(ws, user):
    with ws.acting_as(user) as actor:
        return list_tokens(actor, user.id)


def test_a_token_is_shown_once_scoped_and_expires(ws, advance_clock):
    make_model(ws)
    browser, records = ws.web(ws.member), "/api/v1/models/deals/records"
    secret = secret_in(create(browser, *READ, days="7"))
    assert "Never used" in browser.get("/account/tokens").text
    assert status(ws, secret, "GET", records) == 200
    assert status(ws, secret, "POST", records, json={"data": {"name": "A"}}) == 403
    page = browser.get("/account/tokens").text
    assert "Last used" in page
    assert secret not in page + str(
        [vars(row) for row in [*ws.activity(), *tokens_of(ws, ws.member)]]
    )
    advance_clock(days=7)
    assert status(ws, secret) == 401
    assert "Expired" in browser.get("/account/tokens").text


def test_no_ticks_is_an_error_and_never_full_access(ws):
    browser = ws.web(ws.member)
    assert "Tick at least one." in create(browser).text
    assert not tokens_of(ws, ws.member)
    create(browser, *READ, access="roles", days="0")
    [token] = tokens_of(ws, ws.member)
    assert (token.scopes, token.expires_at) == (None, None)


def test_a_token_cannot_have_what_its_owner_lacks(ws):
    assert create(ws.web(ws.viewer), "data-models.record-write").status_code == 403
    assert create(ws.web(ws.viewer), "no.such").status_code == 400
    assert create(ws.web(ws.outsider), access="roles").status_code == 403
    assert not tokens_of(ws, ws.viewer)


def test_a_token_is_revoked_by_its_owner_or_an_admin_and_nobody_else(ws):
    for revoker in (ws.member, ws.admin):
        secret = ws.token(ws.member)
        path = f"/account/tokens/{tokens_of(ws, ws.member)[0].id}/revoke"
        assert ws.web(ws.teammate).post(path).status_code == 404
        assert status(ws, secret) == 200
        assert ws.web(revoker).post(path).status_code == 302
        assert status(ws, secret) == 401


def test_a_token_opens_no_page(ws):
    assert ws.with_token(ws.admin).get("/admin/users").location.startswith("/login")
