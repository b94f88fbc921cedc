"""All the cases, and the reason for each route or command that has none."""

from benchmarks.wide.cases import (
    agents,
    analysis,
    commands,
    comments,
    grid,
    live,
    people,
    records,
    schema,
    selling,
    wiki,
)
from benchmarks.wide.cases.records import addresses

__all__ = ["COMMANDS", "READS", "STORIES", "UNTIMED", "addresses"]

_AREAS = (records, grid, comments, analysis, schema, wiki, selling, agents, people)
READS = [case for area in _AREAS for case in area.READS]
STORIES = [story for area in (*_AREAS, live) for story in area.STORIES]
COMMANDS = commands.COMMANDS

_REASONS = {
    "It waits on a model. benchmarks.assistant times our share of a turn.": (
        "POST assistant.send",
        "POST assistant.retry",
        "POST assistant.try_model",
        "POST assistant.list_models",
    ),
    "It needs another MCP server.": (
        "POST assistant.new_server",
        "POST assistant.server",
        "POST assistant.check_server",
        "POST assistant.set_server_use",
        "POST assistant.remove_server",
        "POST assistant.begin_sign_in",
        "GET assistant.finish_sign_in",
        "POST assistant.sign_out",
        "monark tool-server add",
    ),
    "It needs Stripe.": (
        "GET billing.back_from_checkout",
        "POST billing.pay_subscription",
        "POST billing.stripe_webhook",
        "POST events.pay_ticket",
    ),
    "It needs an identity provider.": (
        "POST account.sign_in_policy",
        "GET account.start_single_sign_on",
        "GET account.finish_single_sign_on",
    ),
    "It needs a mail server.": ("POST admin.mail_link", "POST account.forgot_password"),
    "It works only in an empty workspace.": ("GET account.setup", "POST account.setup"),
    "It answers only under a path prefix.": ("GET oauth.openid_metadata", "GET oauth.keys"),
    "It is always refused.": ("GET mcp.endpoint", "DELETE mcp.endpoint"),
    "It serves, or is a part of serving.": (
        "monark serve",
        "monark worker",
        "monark web",
        "monark prepare",
    ),
}
UNTIMED = {name: reason for reason, names in _REASONS.items() for name in names}
