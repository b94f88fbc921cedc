import re

import pytest

from tests.support.accounts import is_signed_in, link_in, sign_in


def test_a_user_is_added_with_a_password_from_standard_input(ws):
    arguments = ["Ana@example.com", "--name", "Ana", "--role", "admin", "--role", "viewer"]
    result = ws.command("user", "add", *arguments, "--password-stdin", stdin=" pass word \r\n")
    assert result.stdout == "Added ana@example.com as admin, viewer.\n"
    assert is_signed_in(sign_in(ws, "ana@example.com", " pass word ")[0])


def test_without_a_password_a_link_is_printed(ws):
    result = ws.command("user", "add", "ana@example.com")
    assert "as member." in result.stdout
    assert "Join Monark" in ws.web().get(link_in(result.stdout)).text
    reset = ws.command("user", "link", ws.admin.email, "--reset")
    assert "Choose a new password" in ws.web().get(link_in(reset.stdout)).text


def test_a_token_follows_a_role_as_it_is_set(ws):
    printed = ws.command("token", "create", ws.viewer.email).stdout
    assert re.fullmatch(r"mrk_[\w-]+\n", printed)
    client, headers = ws.app.test_client(), {"Authorization": f"Bearer {printed.strip()}"}
    assert client.get("/api/v1/models", headers=headers).status_code == 200
    ws.command("role", "set", "viewer", "--permission", "profile:read")
    assert client.get("/api/v1/models", headers=headers).status_code == 403


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("user add MEMBER@example.com", "exists already"),
        ("user add not-an-email", "is not an email address"),
        ("user add a@example.com --role boss", "Valid: admin, member, viewer"),
        ("user add a@example.com --password-stdin", "Use 8 to"),
        ("user link nobody@example.com", "There is no user"),
        ("role set admin", "always holds everything"),
        ("role set Sales!", "starting with a letter"),
        ("role set sales --permission wiki.fly", "data-models.read-schema"),
        ("token create member@example.com --scope fly", "There is no “fly”"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(ws, arguments, cause):
    before = len(ws.activity())
    result = ws.command(*arguments.split(), stdin="")
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert len(ws.activity()) == before


@pytest.mark.one_database
def test_an_email_in_another_encoding_is_refused_in_one_line(ws):
    result = ws.command("user", "link", "j\udcfcrgen@example.com")
    assert (result.exit_code, "broken Unicode" in result.stderr) == (1, True)
